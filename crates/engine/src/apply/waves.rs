//! A rollout. Each wave makes its new objects and updates their dependents, and only then, if it passes, destroys.

use std::sync::atomic::{AtomicBool, Ordering};

use craton_model::addr::AbsInstance;
use craton_model::event::Event;
use craton_model::plan::{Plan, ResourceChange, some_of};
use craton_model::state::State;
use craton_model::store::Journal;
use craton_syntax::{Diagnostic, Diagnostics};
use craton_value::Value;

use super::steps::Steps;
use super::write::existing;
use super::{Applier, carry_out};
use crate::object::{Aftermath, Site, shared_name};
use crate::report::Outcome;
use crate::{Engine, Inputs, plan};

/// Decides whether a wave's old objects may go. The error is a sentence.
pub type Gate<'a> = dyn Fn(&Trial<'_>) -> Result<(), String> + Sync + 'a;

/// A wave whose new objects exist and meet their postconditions.
pub struct Trial<'a> {
    /// From one.
    pub number: usize,
    pub waves: usize,
    /// The new objects, with their marks.
    pub objects: Vec<(&'a AbsInstance, Value)>,
}

pub struct Gatehouse<'a> {
    gate: &'a Gate<'a>,
    number: usize,
    waves: usize,
    has_passed: AtomicBool,
}

pub fn run(
    engine: &Engine<'_>,
    approved: &Plan,
    inputs: &Inputs,
    journal: &dyn Journal,
    gate: &Gate<'_>,
) -> (State, Diagnostics) {
    let (mut state, mut diagnostics) = (approved.prior_state.clone(), Diagnostics::new());
    let waves = approved.staging.waves.len();
    for (number, members) in (1..).zip(&approved.staging.waves) {
        let gatehouse = Gatehouse { gate, number, waves, has_passed: AtomicBool::new(false) };
        let own = (waves > 1).then(|| plan::wave(engine, approved, number - 1, &state, inputs)).transpose();
        let applied = own.and_then(|own| {
            let plan = own.as_ref().unwrap_or(approved);
            let steps = Steps::new(&engine.graph, plan)?;
            engine.context.observer.observe(Event::Wave { number, waves, instances: members.len() });
            Ok(carry_out(engine, plan, &steps, inputs, journal, Some(&gatehouse)))
        });
        let (mut after, found) = applied.unwrap_or_else(|errors| (state.clone(), errors));
        engine.pool.end_all();
        diagnostics.extend(found);
        if !gatehouse.has_passed.load(Ordering::SeqCst) {
            after.outputs = std::mem::take(&mut state.outputs);
        }
        if diagnostics.has_errors() {
            diagnostics.push(gatehouse.stop_notice(members, &state, &after));
            return (after, diagnostics);
        }
        state = after;
    }
    (state, diagnostics)
}

impl Gatehouse<'_> {
    fn stop_notice(&self, members: &[AbsInstance], before: &State, after: &State) -> Diagnostic {
        let deposed = |state: &State, addr| state.instance(addr).map_or(0, |instance| instance.deposed.len());
        let doubled: Vec<_> = members.iter().filter(|it| deposed(after, it) > deposed(before, it)).collect();
        let standing = match self.has_passed.load(Ordering::SeqCst) {
            true => "The wave had passed, so its new objects are current.".into(),
            false if doubled.is_empty() => "The wave has destroyed none of the objects that it was to replace.".into(),
            false => format!(
                "The old objects of {} are current again, and the new ones are deposed. A dependent that was updated \
                 refers to those until the next apply.",
                some_of(&doubled)
            ),
        };
        let detail = format!("{standing} Run it again to resume, or apply the earlier configuration to roll back.");
        Diagnostic::error(format!("Rollout stopped in wave {} of {}", self.number, self.waves), detail)
    }
}

impl Applier<'_> {
    pub fn pass_gate(&self) -> Outcome {
        let (Some(house), walk) = (self.gatehouse, self.walk) else { return Ok(()) };
        let made = |addr| {
            let member = walk.member(walk.graph.find_resource(&AbsInstance::config(addr))?, addr)?;
            Some((addr, member.instances.values[member.position].get()?.clone()))
        };
        let objects = self.plan.staging.waves.iter().flatten().filter_map(made).collect();
        let verdict = (house.gate)(&Trial { number: house.number, waves: house.waves, objects });
        verdict.map_err(|reason| walk.report.fail(Diagnostic::error("Wave did not pass", reason)))?;
        house.has_passed.store(true, Ordering::SeqCst);
        self.ledger.end_trial().map_err(|error| self.store_failed(error))
    }

    /// In a rollout, fails a creation that has given the old object again. Gives whether it has, in which case the
    /// state must hold the two as one: whoever destroyed a deposed copy would delete the only object.
    pub fn check_distinct(
        &self,
        site: &Site<'_>,
        change: &ResourceChange,
        config: &Value,
        made: &mut Aftermath,
    ) -> bool {
        let old = self.ledger.get(&change.addr).current.map(|object| existing(change, object.private.clone()));
        let (Some(old), Some(new)) = (old, made.object.clone()) else { return false };
        let finding = match shared_name((&old.value, &old.identity), (&new.value, &new.identity)) {
            Some(what) => format!("has the old one's {what}"),
            None => match site.is_overwritten(&old, &new, config) {
                Ok(true) => "has taken the old one's place".into(),
                distinct => {
                    made.outcome = made.outcome.and(distinct.map(drop));
                    return false;
                }
            },
        };
        let kept = if made.outcome.is_ok() { "new" } else { "old" };
        made.object.take_if(|_| made.outcome.is_err());
        let detail = format!(
            "The new object of {} {finding}, so destroying the old one would delete it. Nothing was destroyed, and \
             the state holds it once, as the {kept} one. An object with a fixed name cannot be created first.",
            change.addr
        );
        made.outcome = Err(site.error("New object is the old one", detail));
        true
    }
}
