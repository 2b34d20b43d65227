//! The causes of a change to one attribute: drift, the provider, or the expression that sets it.

use craton_config::body::Setter;
use craton_eval::describe;
use craton_model::addr::Mode;
use craton_model::explanation::Kind;
use craton_model::plan::{Action, ResourceChange};
use craton_value::{Marks, Path, Value};

use super::expressions::{At, Operand};
use super::values::{Wanted, part, search};
use super::{FactId, Lead, Tracer, Weight, path_text};
use crate::graph::ResourceDecl;
use crate::object::{is_blank, is_same};

/// How many of an update's attributes are traced.
const MOST_ATTRIBUTES: usize = 16;

pub struct Part {
    path: Path,
    is_hidden: bool,
    /// It is asked about for the sake of another instance, so what the provider computes follows from the change.
    is_referenced: bool,
}

/// An object before and after, at one path.
struct Sides {
    /// It ends where it enters a secret.
    name: String,
    before: Value,
    after: Value,
    is_secret: bool,
}

impl Sides {
    fn text(&self, is_hidden: bool) -> [String; 2] {
        let hides = |side: &Value| (is_hidden || self.is_secret) && side.is_known() && !side.is_null();
        [&self.before, &self.after]
            .map(|it| describe(&it.clone().with_marks(if hides(it) { Marks::SENSITIVE } else { Marks::NONE })))
    }
}

/// Whether a refresh has only copied a value that the state had under the same key of another attribute. When a
/// default tag changes, the AWS provider reads the old one from `tags_all` into `tags`.
fn is_echo(drift: &ResourceChange, path: &Path) -> bool {
    let ([_, tail @ ..], now) = (path.steps(), part(&drift.after, path.steps())) else { return false };
    let had_it = |(_, other): (_, &Value)| is_same(&part(other, tail), &now);
    !tail.is_empty()
        && !now.is_null()
        && part(&drift.before, path.steps()).is_null()
        && drift.before.entries().any(had_it)
}

impl<'a> Tracer<'a> {
    pub(super) fn decl(&self, change: &ResourceChange) -> Option<&'a ResourceDecl<'a>> {
        self.walk.graph.resource(self.walk.graph.find_resource(&change.addr.config())?)
    }

    fn sides(&self, change: &ResourceChange, path: &Path) -> Sides {
        let block = self.decl(change).map(|decl| &decl.schema.block);
        let wholes =
            [&change.before, &change.after].map(|it| block.map_or(it.clone(), |block| block.mark_sensitive(it)));
        let is_open = |length: &usize| wholes.iter().all(|whole| !part(whole, &path.steps()[..*length]).is_sensitive());
        let shown = (1..path.len()).find(|length| !is_open(length)).unwrap_or(path.len());
        let [before, after] = wholes.each_ref().map(|whole| part(whole, path.steps()));
        let is_write_only = block.and_then(|block| block.attribute_at(path)).is_some_and(|it| it.write_only);
        let is_secret = is_write_only || !(before.deep_marks() | after.deep_marks()).is_empty();
        Sides { name: path_text(&Path(path.steps()[..shown].to_vec())), before, after, is_secret }
    }

    /// The lead that another instance's value has changed, if it has.
    pub(super) fn referenced(&mut self, change: &'a ResourceChange, wanted: &Wanted) -> Option<Lead> {
        let Sides { before, after, .. } = self.sides(change, &wanted.path);
        if is_same(&before, &after) {
            return self
                .drift(change, &wanted.path, wanted.is_hidden)
                .map(|(fact, _)| Lead { fact, weight: Weight::Certain });
        }
        Some(match wanted.path.is_empty() {
            // The whole object is handed on, and what is taken from it may be the same.
            true => Lead {
                fact: self.change(change),
                weight: if after.is_wholly_known() { Weight::Given } else { Weight::Certain },
            },
            false => Lead {
                fact: self.part(
                    change,
                    Part { path: wanted.path.clone(), is_hidden: wanted.is_hidden, is_referenced: true },
                    "",
                ),
                weight: Weight::Certain,
            },
        })
    }

    pub(super) fn attribute(&mut self, change: &'a ResourceChange, path: &Path, forces_replacement: bool) -> FactId {
        let effect = if forces_replacement { ", which needs a new object" } else { "" };
        self.part(change, Part { path: path.clone(), is_hidden: false, is_referenced: false }, effect)
    }

    fn part(&mut self, change: &'a ResourceChange, part: Part, effect: &str) -> FactId {
        let sides = self.sides(change, &part.path);
        let subject = format!("{}.{}", change.addr, sides.name);
        let name = if part.is_referenced { subject.clone() } else { format!("`{}`", sides.name) };
        let [before, after] = sides.text(part.is_hidden);
        let is_plain = [&sides.before, &sides.after].iter().all(|side| side.children().is_empty());
        let brief = format!("{name} {}", if sides.after.is_known() { "changes" } else { "is not known until apply" });
        let text = match sides.after.is_known() && is_plain && before != after {
            true if change.action == Action::Create => format!("{name} will be {after}"),
            true => format!("{name} changes from {before} to {after}{effect}"),
            false => format!("{brief}{effect}"),
        };
        let fact =
            self.add(Kind::Attribute, subject, text, self.decl(change).map(|decl| decl.body.span_of(&part.path)));
        self.open.push((fact, change, Some(part)));
        self.briefly(fact, brief)
    }

    /// The facts for those of an update's differences that do not just follow from the others.
    pub(super) fn arguments(&mut self, change: &'a ResourceChange, mut paths: Vec<Path>) -> Vec<FactId> {
        let Some(decl) = self.decl(change) else { return Vec::new() };
        paths.retain(|path| !self.plan.drift_of(&change.addr).is_some_and(|drift| is_echo(drift, path)));
        let is_set = |path: &Path| !matches!(decl.body.setter(path), Setter::Nothing);
        let set: Vec<_> = paths.iter().filter(|path| is_set(path)).take(MOST_ATTRIBUTES).cloned().collect();
        let follows = |path: &Path| {
            let [before, after] = [&change.before, &change.after].map(|side| part(side, path.steps()));
            let top = path.steps().first().and_then(|step| decl.schema.block.attributes.get(step.name()?));
            // As `tags_all` does with `tags`.
            let mirrors = |other: &Path| path.len() > 1 && other.steps().get(1..) == path.steps().get(1..);
            !after.is_known()
                || (is_blank(&before) && is_blank(&after))
                || top.is_some_and(|it| it.computed && (!it.optional || set.iter().any(mirrors)))
        };
        if decl.mode() == Mode::Data {
            paths.retain(|path| is_set(path) && !change.before.is_null());
            return paths.iter().take(MOST_ATTRIBUTES).map(|path| self.attribute(change, path, false)).collect();
        }
        if paths.iter().any(|path| is_set(path) || !follows(path)) {
            paths.retain(|path| is_set(path) || !follows(path));
        }
        if paths.is_empty() {
            let text = "only which of its values are sensitive changes".into();
            return vec![self.add(Kind::Argument, &change.addr, text, Some(decl.block.span))];
        }
        paths.iter().take(MOST_ATTRIBUTES).map(|path| self.attribute(change, path, false)).collect()
    }

    /// The fact that a part has changed outside, and what the state had there.
    fn drift(&mut self, change: &ResourceChange, path: &Path, is_hidden: bool) -> Option<(FactId, Value)> {
        let drift =
            self.plan.drift_of(&change.addr).filter(|drift| drift.action == Action::Update && !is_echo(drift, path))?;
        let sides = self.sides(drift, path);
        if is_same(&sides.before, &sides.after)
            || (is_blank(&sides.before) && sides.before.is_null() && is_blank(&sides.after))
        {
            return None;
        }
        let subject = format!("{}.{}", change.addr, sides.name).trim_end_matches('.').to_owned();
        let (brief, [before, after]) = (
            format!("{subject} has been changed outside"),
            sides.text(is_hidden || self.sides(change, path).is_secret),
        );
        let values = if sides.after.children().is_empty() && before != after {
            format!(", from {before} to {after}")
        } else {
            String::new()
        };
        let fact = self.add(
            Kind::Drift,
            subject,
            format!("{brief}{values}"),
            self.decl(change).map(|it| it.body.span_of(path)),
        );
        Some((self.briefly(fact, brief), sides.before))
    }

    pub(super) fn causes_of_part(
        &mut self,
        change: &'a ResourceChange,
        Part { path, is_hidden, is_referenced }: &Part,
    ) -> Vec<FactId> {
        let Some(member) = self.member(&change.addr) else { return Vec::new() };
        let (sides, setter) = (self.sides(change, path), member.decl.body.setter(path));
        if *is_referenced
            && (matches!(setter, Setter::Nothing) || matches!(change.action, Action::Create | Action::Read))
        {
            return vec![self.change(change)];
        }
        let (drift, was) =
            self.drift(change, path, *is_hidden).map_or((None, sides.before.clone()), |(fact, was)| (Some(fact), was));
        if drift.is_some() && (is_same(&was, &sides.after) || (is_blank(&was) && is_blank(&sides.after))) {
            return Vec::from_iter(drift);
        }
        let at = At { scope: member.scope(), for_each: member.decl.block.repetition.expr() };
        let owner = format!("the argument `{}` of {}", sides.name, member.addr.config());
        let was = Some(was).filter(|was| !is_same(was, &sides.after));
        let mut wanted = Wanted::new(&owner, was, *is_hidden || sides.is_secret);
        wanted.note_texts(&sides.after);
        let (mut leads, span) = match setter {
            Setter::Argument(expr, rest) if is_blank(&sides.after) || !self.value(at, expr).is_null() => {
                (self.trace(at, expr, wanted.at(Path(rest.to_vec()))), expr.span)
            }
            Setter::Blocks(span) => {
                let operands: Vec<_> =
                    member.decl.body.traversals_at(path).into_iter().map(Operand::Reference).collect();
                // Blocks cannot be told apart in a set, so all that goes into them is weighed.
                let mut leads = self.among(at, &operands, &Value::DYNAMIC, &wanted.whole());
                leads.extend(self.each_of(at, operands.into_iter(), &wanted));
                (self.or_written(leads, at, span, &wanted), span)
            }
            _ if *is_referenced => return vec![self.change(change)],
            _ => return drift.into_iter().chain([self.unset(change, member.decl, &sides, wanted.is_hidden)]).collect(),
        };
        leads.extend(leads.is_empty().then(|| self.written(at, span, &wanted)));
        leads.iter().map(|lead| lead.fact).chain(drift).collect()
    }

    fn unset(&mut self, change: &ResourceChange, decl: &ResourceDecl<'_>, sides: &Sides, is_hidden: bool) -> FactId {
        let (name, addr, span) = (&sides.name, change.addr.config(), Some(decl.block.span));
        if sides.after.is_null() {
            return self.add(
                Kind::Argument,
                format_args!("{addr}.{name}"),
                format!("{addr} no longer sets `{name}`"),
                span,
            );
        }
        let (provider, [_, after]) = (&change.provider.config.source.type_name, sides.text(is_hidden));
        let text = format!("`{name}` is not set, so it gets the default of the provider {provider}, which is {after}");
        let fact = self.add(Kind::ProviderDefault, format_args!("{addr}.{name}"), text, span);
        let configured = self.in_provider_block(change, sides, is_hidden);
        self.caused(fact, configured.iter().flatten().map(|lead| lead.fact));
        self.briefly(fact, format!("the provider's default for `{name}`"))
    }

    /// A default may come from the provider's own block, as `default_tags` do.
    fn in_provider_block(&mut self, change: &ResourceChange, sides: &Sides, is_hidden: bool) -> Option<Vec<Lead>> {
        let (was, value) = (Some(sides.before.clone()), &sides.after);
        let node = self.walk.graph.find_provider(&change.provider.config).filter(|_| value.as_str().is_some())?;
        let crate::graph::Kind::Provider(decl) = &self.walk.graph.decl(node).kind else { return None };
        let at = At { scope: self.walk.scope(self.walk.frames_of(node).first()?), for_each: None };
        let holds_it = |reference| Some((reference, search(&at.scope.peek_at(reference)?, value)?));
        let (reference, path) = decl.body.traversals().into_iter().find_map(holds_it)?;
        Some(self.reference(at, reference, Wanted::new(&self.walk.graph.name(node), was, is_hidden).at(path)))
    }
}
