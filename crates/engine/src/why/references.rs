//! Follows a part of a value across a reference: into a local, out through a module's border, or to an instance.

use std::hash::BuildHasher;

use craton_config::{Reference, Subject, Variable};
use craton_model::addr::{AbsInstance, InstanceKey, Resource};
use craton_model::explanation::Kind;
use craton_model::plan::Action;
use craton_syntax::{Expr, Span, Traversal};
use craton_value::{Path, Step, Value};
use rustc_hash::FxBuildHasher;

use super::expressions::At;
use super::values::{Wanted, part};
use super::{Lead, Tracer, Weight, likeliest};
use crate::graph::path_of;
use crate::object::is_same;
use crate::walk::{Expansion, Frame};

impl<'a> Tracer<'a> {
    pub(super) fn reference(&mut self, at: At<'_>, traversal: &Traversal, mut wanted: Wanted) -> Vec<Lead> {
        let Ok(Reference { subject, consumed, .. }) = Reference::parse(traversal) else { return Vec::new() };
        let Some(now) = wanted.changed_in(&at.scope.peek_at(traversal).unwrap_or(Value::NULL)) else {
            return Vec::new();
        };
        let wanted = wanted.under(path_of(&traversal.steps[consumed..]).steps());
        if subject == Subject::EachValue {
            let (Some(for_each), InstanceKey::Str(key)) = (at.for_each, &at.scope.each.key) else { return Vec::new() };
            let is_map = self.value(at, for_each).as_entries().is_some();
            return if is_map { self.trace(at, for_each, wanted.under(&[Step::key(key.clone())])) } else { Vec::new() };
        }
        let Some(frame) = self.walk.frame(at.scope.frame.module, &at.scope.frame.addr) else { return Vec::new() };
        // A long old value says little, and would be spelled out once for each instance.
        let was =
            wanted.was.as_ref().map(|was| if was.children().len() > 16 { "many".into() } else { format!("{was:?}") });
        let texts = FxBuildHasher.hash_one(&wanted.texts);
        let question = format!("{} {subject} {:?} {was:?} {} {texts}", frame.addr, wanted.path, wanted.is_hidden);
        let leads = self.remembered(question, |this| this.follow(frame, &subject, &now, wanted.clone()));
        if !leads.is_empty() || wanted.was.is_none() || !matches!(subject, Subject::Resource(_)) {
            return leads;
        }
        let text =
            format!("{} has been edited, or an earlier apply changed {traversal} and left this behind", wanted.owner);
        vec![Lead {
            fact: self.add(Kind::Argument, &wanted.owner, text, Some(traversal.span())),
            weight: Weight::Written,
        }]
    }

    fn follow(&mut self, frame: &'a Frame, subject: &Subject, now: &Value, wanted: Wanted) -> Vec<Lead> {
        let (walk, name) = (self.walk, frame.qualify(subject));
        let (module, here) =
            (walk.context.config.module(frame.module), At { scope: walk.scope(frame), for_each: None });
        let leads = match subject {
            Subject::Local(local) => module.locals.get(local).map(|local| {
                self.through(
                    here,
                    &local.expr,
                    (&name, local.span),
                    now,
                    Wanted { owner: name.as_str().into(), ..wanted },
                )
            }),
            Subject::Variable(variable) => {
                module.variables.get(variable).map(|it| self.variable(frame, it, now, wanted))
            }
            Subject::Call(call) => self.outputs(frame, call, now, &wanted),
            Subject::Resource(resource) => self.instances(frame, resource, now, &wanted),
            _ => None,
        };
        leads.unwrap_or_default()
    }

    /// The fact that a value passes through a name, with the leads of the expression behind it.
    fn through(
        &mut self,
        at: At<'_>,
        expr: &Expr,
        (name, span): (&str, Span),
        now: &Value,
        wanted: Wanted,
    ) -> Vec<Lead> {
        let mut leads = self.trace(at, expr, wanted.clone());
        if leads.is_empty() && wanted.was.is_some() {
            leads.push(self.written(at, expr.span, &wanted));
        }
        let Some(weight) = leads.first().map(|lead| lead.weight) else { return leads };
        let fact =
            self.add(Kind::Flow, name, format!("{} is {}", wanted.name(name), self.describe(&wanted, now)), Some(span));
        self.briefly(fact, format!("it passes through {}", wanted.name(name)));
        vec![Lead { fact: self.caused(fact, leads.iter().map(|lead| lead.fact)), weight }]
    }

    fn variable(&mut self, frame: &'a Frame, variable: &Variable, now: &Value, mut wanted: Wanted) -> Vec<Lead> {
        let (walk, name) = (self.walk, frame.qualify(format_args!("var.{}", variable.name)));
        let Some((parent, call)) = walk.context.config.call(frame.module) else {
            let mut now = now.clone();
            if let [only] = &wanted.narrowed(&now)[..] {
                (now, wanted) = (part(&now, &only.path.steps()[wanted.path.len()..]), only.clone());
            }
            return vec![self.root_variable(variable, &now, &wanted)];
        };
        let Some(argument) = call.arguments.get(&variable.name) else {
            let text = format!("{} has its default, {}", wanted.name(&name), self.describe(&wanted, now));
            let fact = self.add(Kind::Argument, &name, text, Some(variable.span));
            self.briefly(fact, format!("the default of {name}"));
            return vec![self.end_at(fact, wanted.weigh(now, Weight::Borrowed))];
        };
        let scope = walk.scope(&walk.frames(parent)[frame.parent]).with_each(&frame.each);
        wanted.owner = format!("the argument `{}` of {}", variable.name, frame.addr).into();
        self.through(
            At { scope, for_each: call.repetition.expr() },
            &argument.expr,
            (&name, argument.expr.span),
            now,
            wanted,
        )
    }

    fn root_variable(&mut self, variable: &Variable, now: &Value, wanted: &Wanted) -> Lead {
        let subject = format!("var.{}", variable.name);
        let saved = self.plan.variables.get(&variable.name);
        let is_default = saved.zip(variable.default.as_ref()).is_some_and(|(saved, default)| is_same(saved, default));
        let (name, source) = (wanted.name(&subject), if is_default { ", by its default" } else { "" });
        let span = self.given.get(&variable.name).and_then(|input| input.span).unwrap_or(variable.span);
        let text = format!("{name} is {}{source}", self.describe(wanted, now));
        let weight = match wanted.was {
            Some(_) => Weight::Proven,
            None => wanted.weigh(now, if self.is_steady(&variable.name) { Weight::Steady } else { Weight::Given }),
        };
        let answer = |this: &mut Self| {
            let fact = this.add(Kind::Variable, subject, text.clone(), Some(span));
            vec![Lead { fact: this.briefly(fact, name), weight }]
        };
        let fact = self.remembered(text.clone(), answer)[0].fact;
        self.end_at(fact, weight)
    }

    fn outputs(&mut self, frame: &'a Frame, call: &str, now: &Value, wanted: &Wanted) -> Option<Vec<Lead>> {
        let walk = self.walk;
        let children = frame.children(*walk.graph.outline(frame.module).calls.get(call)?)?;
        let (positions, rest) = picked(&children.expansion, wanted.path.steps());
        let (module, mut leads) = (walk.context.config.module(children.module), Vec::new());
        for child in positions.filter_map(|position| walk.frames(children.module).get(children.first + position)) {
            let at = At { scope: walk.scope(child), for_each: None };
            for output in
                module.outputs.values().filter(|it| rest.first().is_none_or(|step| step.name() == Some(&it.name)))
            {
                let name = format!("{}.{}", child.addr, output.name);
                let (now, mut inner) = match rest {
                    [] => (self.value(at, &output.value), wanted.whole()),
                    [_, rest @ ..] => (now.clone(), wanted.at(Path(rest.to_vec()))),
                };
                (inner.owner, inner.is_hidden) =
                    (format!("the output {name}").into(), inner.is_hidden || output.sensitive);
                leads.extend(self.through(at, &output.value, (&name, output.value.span), &now, inner));
            }
        }
        Some(likeliest(leads))
    }

    fn instances(&mut self, frame: &'a Frame, resource: &Resource, now: &Value, wanted: &Wanted) -> Option<Vec<Lead>> {
        let (graph, plan) = (self.walk.graph, self.plan);
        let slot = *graph.outline(frame.module).resources.get(resource)?;
        let expansion = &frame.instances(slot)?.expansion;
        let (positions, rest) = picked(expansion, wanted.path.steps());
        let (wanted, mut leads) = (wanted.at(Path(rest.to_vec())), Vec::new());
        for position in positions {
            let addr = AbsInstance {
                module: frame.addr.clone(),
                resource: resource.clone(),
                key: expansion.each(position).key,
            };
            match plan.change(&addr).filter(|change| change.action != Action::Open).or(plan.reread(&addr)) {
                Some(change) if now.is_wholly_known() || !part(&change.after, rest).is_wholly_known() => {
                    leads.extend(self.referenced(change, &wanted));
                }
                _ => {}
            }
            if leads.len() >= super::values::MOST_PARTS {
                break;
            }
        }
        if leads.is_empty() && rest.is_empty() {
            let gone = self.changes_of(&frame.addr, resource).find(|change| change.action == Action::Delete);
            leads.extend(gone.map(|change| Lead { fact: self.change(change), weight: Weight::Certain }));
        }
        Some(likeliest(leads))
    }
}

/// The positions that a path leads to, and what is left of it.
fn picked<'p>(expansion: &Expansion, steps: &'p [Step]) -> (std::ops::Range<usize>, &'p [Step]) {
    let (Expansion::Count(_) | Expansion::Keys(_), [first, rest @ ..]) = (expansion, steps) else {
        return (0..expansion.len(), steps);
    };
    let key = match first {
        Step::Attr(name) => Some(InstanceKey::Str(name.clone())),
        Step::Index(key) => InstanceKey::from_value(key),
    };
    (key.and_then(|key| expansion.position(&key)).map_or(0..0, |position| position..position + 1), rest)
}
