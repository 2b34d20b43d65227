//! A rollout. Each wave makes its new objects and updates their dependents, and only then, if it passes, destroys.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use craton_model::addr::AbsInstance;
use craton_model::event::Event;
use craton_model::plan::{Action, Plan, ResourceChange, some_of};
use craton_model::state::{Object, State};
use craton_model::store::Journal;
use craton_syntax::{Diagnostic, Diagnostics};
use craton_value::Value;
use rustc_hash::FxHashSet;

use super::collisions::Olds;
use super::steps::Steps;
use super::{Applier, carry_out};
use crate::graph::{Graph, Upstream};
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
    pub members: FxHashSet<&'a AbsInstance>,
    pub olds: &'a Olds<'a>,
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
    let (waves, olds) = (approved.staging.waves.len(), &Olds::new(approved));
    for (number, members) in (1..).zip(&approved.staging.waves) {
        let gatehouse = Gatehouse {
            gate,
            number,
            waves,
            members: members.iter().collect(),
            olds,
            has_passed: AtomicBool::new(false),
        };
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
            untangle(&engine.graph, approved, &mut after);
            return (after, diagnostics);
        }
        state = after;
    }
    (state, diagnostics)
}

/// A deposed object goes last, so it makes a cycle with anything it lists that a plain apply would destroy first. A
/// rollback does that to what an earlier wave has replaced, so the deposed objects no longer list those blocks.
fn untangle(graph: &Graph<'_>, approved: &Plan, state: &mut State) {
    let (upstream, then) = (Upstream::as_configured(graph), &approved.prior_state);
    let is_done = |change: &&ResourceChange| {
        let [then, now] = [then, &*state].map(|it| it.object(&change.addr, None).map(|object| &object.attributes));
        change.action.is_replace() && then != now
    };
    let mut blocks: FxHashSet<_> = approved.changes.iter().filter(is_done).map(|change| change.addr.config()).collect();
    blocks.retain(|block| graph.find_resource(block).is_some_and(|node| upstream.creates_first(node).is_none()));
    for addr in approved.changes.iter().filter(|change| change.action != Action::NoOp).map(|change| &change.addr) {
        let instance = state.resources.get_mut(&addr.abs_resource()).and_then(|it| it.instances.get_mut(&addr.key));
        for object in instance.into_iter().flat_map(|instance| instance.deposed.values_mut()) {
            let dependencies = object.dependencies.iter().filter(|it| !blocks.contains(&***it)).cloned().collect();
            *object = Arc::new(Object { dependencies, ..Object::clone(object) });
        }
    }
}

impl Gatehouse<'_> {
    fn stop_notice(&self, members: &[AbsInstance], before: &State, after: &State) -> Diagnostic {
        let deposed = |state: &State, addr| state.instance(addr).map_or(0, |instance| instance.deposed.len());
        let doubled: Vec<_> = members.iter().filter(|it| deposed(after, it) > deposed(before, it)).collect();
        let standing = match self.has_passed.load(Ordering::SeqCst) {
            true => "The wave had passed, so its new objects are current.".into(),
            false if doubled.is_empty() => "The wave has destroyed none of the objects that it was to replace.".into(),
            false => format!(
                "The new objects of {} are deposed, and any old ones are current again. A dependent that was updated \
                 refers to the deposed until the next apply.",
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
}
