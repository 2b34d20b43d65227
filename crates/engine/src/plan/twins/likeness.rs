//! Whether a stored object is already what a block asks for. Its provider is asked only where the values leave a doubt.

use std::fmt::Write;
use std::rc::Rc;

use craton_config::IgnoreChanges;
use craton_model::Name;
use craton_model::addr::{Mode, ProviderInstance};
use craton_model::plan::{Action, Plan, ResourceChange};
use craton_model::provider::Remote;
use craton_value::{Kind, Value, json};
use rustc_hash::FxHashMap;

use super::Index;
use crate::object::{Wishes, is_blank, is_same, with_ignored};
use crate::walk::Member;

/// Twins have the same type, and the same provider configuration.
type Sort<'p> = (&'p Name, &'p ProviderInstance);

fn sort_of(change: &ResourceChange) -> Sort<'_> {
    (&change.addr.resource.type_name, &change.provider)
}

/// How many doubtful candidates one block's instance is tried with.
const MOST_DOUBTFUL: usize = 8;

/// How often a plan asks about an object that differs in one argument, which its provider may spell in two ways.
const NEAR_MISSES: usize = 100;

/// The objects that a plan destroys, indexed so that a search need not compare with each.
pub struct Doomed<'p> {
    plan: &'p Plan,
    all: FxHashMap<Sort<'p>, Vec<Index>>,
    /// By the attributes that went into the fingerprints.
    indexes: FxHashMap<(Sort<'p>, Vec<Name>), FxHashMap<String, Vec<Index>>>,
    /// The last search with each fingerprint, as instances that are all alike make the same one.
    searches: FxHashMap<(Sort<'p>, String), Search>,
    near_misses: usize,
}

/// The configured and the planned value, and what fits them.
type Search = ([Value; 2], Rc<[Index]>);

pub struct Wanted<'w> {
    member: &'w Member<'w>,
    change: &'w ResourceChange,
    /// With the twins that have been found in the place of what is created.
    config: Value,
    ignore: IgnoreChanges,
}

impl<'p> Doomed<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let mut all = FxHashMap::<_, Vec<_>>::default();
        for (index, change) in plan.changes.iter().enumerate() {
            let is_sound = || plan.prior_state.object(&change.addr, None).is_some_and(|object| !object.tainted);
            if (change.action, change.addr.resource.mode, &change.deposed) == (Action::Delete, Mode::Managed, &None)
                && is_sound()
            {
                all.entry(sort_of(change)).or_default().push(index);
            }
        }
        Doomed { plan, all, indexes: FxHashMap::default(), searches: FxHashMap::default(), near_misses: 0 }
    }

    pub fn has_kind_of(&self, change: &ResourceChange) -> bool {
        !self.all.is_empty() && self.all.contains_key(&sort_of(change))
    }

    pub fn fitting(&mut self, wanted: &Wanted<'_>) -> Rc<[Index]> {
        let (plan, sorts) = (self.plan, self.all.iter().find(|(sort, _)| **sort == sort_of(wanted.change)));
        let Some((&sort, all)) = sorts.filter(|_| wanted.config.is_wholly_known() || wanted.ignores_some()) else {
            return Rc::default();
        };
        let (names, values): (Vec<_>, Vec<_>) = wanted.telling().unzip();
        let print = fingerprint(values.into_iter());
        let search = [wanted.config.clone(), wanted.change.after.clone()];
        if let Some((_, found)) = self.searches.get(&(sort, print.clone())).filter(|(earlier, _)| *earlier == search) {
            return found.clone();
        }
        let index = self.indexes.entry((sort, names)).or_insert_with_key(|(_, names)| {
            let mut index = FxHashMap::<_, Vec<_>>::default();
            for &old in all {
                let values = names.iter().filter_map(|name| plan.changes[old].before.get(name));
                index.entry(fingerprint(values)).or_default().push(old);
            }
            index
        });
        let alike = index.get(&print).map_or(&[][..], Vec::as_slice);
        let is_twin = |&old: &Index| {
            wanted.fits(&plan.changes[old].before)
                || (alike.len() <= MOST_DOUBTFUL && wanted.is_unchanged_from(plan, old))
        };
        let mut found: Rc<[_]> = alike.iter().copied().filter(is_twin).collect();
        if found.is_empty() && self.near_misses < NEAR_MISSES {
            let is_near = |&old: &Index| wanted.misses(&plan.changes[old].before) == 1;
            let near: Vec<_> = all.iter().copied().filter(is_near).take(MOST_DOUBTFUL + 1).collect();
            self.near_misses += near.len().max(1);
            let askable = near.iter().copied().filter(|_| near.len() <= MOST_DOUBTFUL);
            found = askable.filter(|&old| wanted.is_unchanged_from(plan, old)).collect();
        }
        self.searches.insert((sort, print), (search, found.clone()));
        found
    }
}

impl<'w> Wanted<'w> {
    pub fn new(member: &'w Member<'w>, change: &'w ResourceChange) -> Option<Self> {
        let ignore = match &member.decl.block.ignore_changes {
            // Anything would fit, and so nothing would be known to be the twin.
            IgnoreChanges::All => IgnoreChanges::Paths(Vec::new()),
            some => some.clone(),
        };
        Some(Wanted { member, change, config: member.config().ok()?, ignore })
    }

    fn ignores_some(&self) -> bool {
        !matches!(&self.ignore, IgnoreChanges::Paths(paths) if paths.is_empty())
    }

    /// The arguments that are set and count, but for those with places that the provider fills in.
    fn telling(&self) -> impl Iterator<Item = (Name, &Value)> {
        let is_ignored = |name: &str| match &self.ignore {
            IgnoreChanges::Paths(paths) => {
                paths.iter().any(|(it, _)| it.steps().first().and_then(|it| it.name()) == Some(name))
            }
            IgnoreChanges::All => false,
        };
        let attributes = &self.member.decl.schema.block.attributes;
        self.config.entries().filter(move |(name, value)| !is_blank(value) && !is_ignored(name)).filter_map(
            |(name, configured)| {
                let attribute = attributes.get(name).filter(|it| !it.write_only)?;
                // The plan has it as the provider spells it.
                let value =
                    self.change.after.get(name).filter(|planned| planned.is_wholly_known()).unwrap_or(configured);
                (attribute.ty.is_dynamic() || is_plain(configured)).then(|| (name.clone(), value))
            },
        )
    }

    /// Whether a text among the arguments could tell it from another object.
    pub fn has_a_name(&self) -> bool {
        fn has_text(value: &Value) -> bool {
            value.as_str().is_some_and(|text| !text.is_empty()) || value.children().iter().any(has_text)
        }
        has_text(&self.config)
    }

    fn misses(&self, old: &Value) -> usize {
        self.telling()
            .filter(|(name, value)| old.get(name).is_none_or(|old| !fits(value, old, &Value::is_null)))
            .count()
    }

    pub fn fits(&self, old: &Value) -> bool {
        let [planned, config] = [&self.change.after, &self.config].map(|value| with_ignored(&self.ignore, old, value));
        let attribute_fits = |(name, planned): (&Name, &Value)| {
            let (Some(old), Some(configured)) = (old.get(name), config.get(name)) else { return false };
            let is_left_open = planned.is_wholly_known() || is_blank(configured);
            fits(planned, old, &|it| !it.is_known()) && (is_left_open || fits(configured, old, &Value::is_null))
        };
        !old.is_null() && !planned.is_null() && planned.entries().all(attribute_fits)
    }

    /// Whether the provider would leave the old object as it is, were it moved here.
    fn is_unchanged_from(&self, plan: &Plan, old: Index) -> bool {
        let ResourceChange { addr, before, before_identity, .. } = &plan.changes[old];
        let private = plan.prior_state.object(addr, None).map(|object| object.private.clone()).unwrap_or_default();
        let prior = Remote { value: before.clone(), private, identity: before_identity.clone() };
        let (config, ignore) = (&self.config, &self.ignore);
        let wishes = Wishes { config, ignore, force_replace: false, is_immutable: false, create_before_destroy: false };
        self.member.site().and_then(|site| site.plan(&prior, false, &wishes)).is_ok_and(|it| it.action == Action::NoOp)
    }
}

/// Whether it has no place for an attribute that the provider fills in.
fn is_plain(value: &Value) -> bool {
    !value.is_null() && value.children().iter().all(is_plain)
}

/// `is_open` tells the parts of `wanted` that take any value.
fn fits(wanted: &Value, old: &Value, is_open: &dyn Fn(&Value) -> bool) -> bool {
    let same_shape = || wanted.len() == old.len() && wanted.entries().map(|it| it.0).eq(old.entries().map(|it| it.0));
    match wanted.kind() {
        _ if is_open(wanted) || is_same(wanted, old) => true,
        Kind::Null(_) => is_blank(old),
        Kind::Unknown(..) | Kind::Bool(_) | Kind::Number(_) => false,
        Kind::String(_) => document(wanted).zip(document(old)).is_some_and(|(a, b)| is_same(&a, &b)),
        _ if wanted.is_empty() => old.is_null(),
        Kind::Set(_) => {
            let (wanted, old) = (wanted.children(), old.children());
            same_shape() && old.iter().all(|old| wanted.iter().any(|it| fits(it, old, is_open)))
        }
        _ => same_shape() && wanted.children().iter().zip(old.children()).all(|(it, old)| fits(it, old, is_open)),
    }
}

/// Services give JSON back in a form of their own.
fn document(text: &Value) -> Option<Value> {
    json::decode_plain(text.as_str().filter(|text| text.trim_start().starts_with(['{', '[']))?.as_bytes()).ok()
}

/// The same for values that fit, and seldom for others.
fn fingerprint<'v>(values: impl Iterator<Item = &'v Value>) -> String {
    values.map(|value| outline(value) + ";").collect()
}

fn outline(value: &Value) -> String {
    let mut text = String::new();
    match value.kind() {
        _ if is_blank(value) => {}
        Kind::String(string) => text = document(value).map_or_else(|| string.to_string(), |it| outline(&it)),
        Kind::Number(number) => _ = write!(text, "{number}"),
        Kind::Bool(_) => text.push_str("true"),
        _ => {
            let mut parts: Vec<_> = value.children().iter().map(outline).filter(|part| !part.is_empty()).collect();
            parts.sort_unstable();
            text = parts.join(",");
        }
    }
    text
}
