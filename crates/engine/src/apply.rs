//! Carries out a plan.

mod clues;
mod collisions;
mod ledger;
mod order;
mod provision;
mod steps;
mod targeted;
mod waves;
mod write;

use craton_config::ModuleId;
use craton_model::addr::{AbsResource, Mode};
use craton_model::event::{Event, Task, Work};
use craton_model::plan::{Action, Importing, Plan, PlanMode};
use craton_model::state::{ResourceState, State};
use craton_model::store::Journal;
use craton_syntax::{Diagnostic, Diagnostics};
use craton_value::{Value, msgpack};
use rustc_hash::FxHashSet;

use crate::graph::{Kind, NodeId, Selection, Upstream};
use crate::plan::{as_stored, deferred_nodes, is_storable, store_output};
use crate::schedule::Jobs;
use crate::walk::{Course, Phase, Setup, Walk};
use crate::{Engine, Inputs, saved_inputs};
use ledger::Ledger;
use steps::{Step, Steps};
use waves::Gatehouse;
pub use waves::{Gate, Trial};

struct Applier<'a> {
    walk: &'a Walk<'a>,
    plan: &'a Plan,
    steps: &'a Steps,
    selection: Selection<'a>,
    upstream: Upstream,
    ledger: Ledger<'a>,
    /// Set if the plan is a wave of a rollout.
    gatehouse: Option<&'a Gatehouse<'a>>,
}

/// Fails if the plan's changes cannot be put in an order.
pub fn check_order(engine: &Engine<'_>, plan: &Plan) -> Result<(), Diagnostics> {
    // What only creates follows the static graph, which has no cycle.
    let creates = |action| matches!(action, Action::NoOp | Action::Create | Action::Read | Action::Open);
    match plan.changes.iter().all(|change| creates(change.action)) && plan.invocations.is_empty() {
        true => Ok(()),
        false => Steps::new(&engine.graph, plan).map(drop),
    }
}

pub fn run(
    engine: &Engine<'_>,
    plan: &Plan,
    ephemeral: &Inputs,
    journal: &dyn Journal,
    gate: &Gate<'_>,
) -> (State, Diagnostics) {
    let changing = plan.changes.iter().filter(|change| change.action != Action::NoOp);
    let sources: FxHashSet<_> = changing.map(|change| &change.provider.config.source).collect();
    sources.into_iter().for_each(|source| engine.context.providers.prepare(source));
    let prepared = inputs(engine, plan, ephemeral).and_then(|inputs| {
        let steps = Steps::new(&engine.graph, plan)?;
        journal.begin(&plan.prior_state).map_err(|error| Diagnostic::error(error.title, error.detail))?;
        Ok((inputs, steps))
    });
    let (inputs, steps) = match prepared {
        Ok(prepared) => prepared,
        Err(diagnostics) => return (plan.prior_state.clone(), diagnostics),
    };
    announce_imports(engine, plan);
    match plan.staging.waves.is_empty() {
        true => carry_out(engine, plan, &steps, &inputs, journal, None),
        false => waves::run(engine, plan, &inputs, journal, gate),
    }
}

/// The journal has been begun.
fn carry_out(
    engine: &Engine<'_>,
    plan: &Plan,
    steps: &Steps,
    inputs: &Inputs,
    journal: &dyn Journal,
    gatehouse: Option<&Gatehouse<'_>>,
) -> (State, Diagnostics) {
    let (graph, state, timestamp) = (&engine.graph, &plan.prior_state, Some(&*plan.timestamp));
    let lenient = plan.mode != PlanMode::Normal;
    let walk = Walk::new(
        engine,
        Setup {
            phase: Phase::Apply,
            inputs,
            state,
            timestamp,
            lenient,
            keeps_leftovers: plan.mode == PlanMode::RefreshOnly,
        },
    );
    walk.checks.expect_planned(graph, &plan.checks);
    let mut selection = Selection::new(graph, &plan.targets, &plan.excludes);
    selection
        .included
        .iter_mut()
        .zip(deferred_nodes(graph, plan))
        .for_each(|(included, deferred)| *included &= !deferred);
    let targeted::Reach { taken, outputs } = targeted::reach(graph, plan, steps, &selection);
    let (upstream, ledger) = (Upstream::for_apply(graph, plan), Ledger::new(plan, journal));
    let applier = Applier { walk: &walk, plan, steps, selection, upstream, ledger, gatehouse };

    let needed = applier.needed(&outputs);
    let start = |index: usize| match index.checked_sub(graph.len()) {
        _ if !taken[index] => Ok(Vec::new()),
        Some(step) => applier.step(&steps.list[step]).map(|()| Vec::new()),
        None if needed[index] => applier.node(index),
        None => Ok(Vec::new()),
    };
    let may_block = |index: usize| index.checked_sub(graph.len()).is_some_and(|step| steps.list[step] != Step::Join);
    let subject = &|step: usize| steps.list[step].subject(plan).cloned();
    let provider = &|step: usize| steps.list[step].provider(plan);
    walk.follow(Course { subject, provider, ..Course::new(&steps.dag, &may_block, &start) });
    if !plan.dialect.is_terraform() {
        let expanded = targeted::expanded(graph, steps);
        let is_inner_output =
            |node| graph.module(node) != ModuleId::ROOT && matches!(graph.decl(node).kind, Kind::Output(_));
        (0..graph.len())
            .filter(|&node| is_inner_output(node) && !expanded[node])
            .for_each(|node| walk.checks.forget(node));
    }
    let (mut state, diagnostics) = (applier.finish(), walk.diagnostics());
    if diagnostics.has_errors() && plan.mode == PlanMode::Normal {
        applier.list_uncreated(steps, &mut state);
    }
    (state, diagnostics)
}

fn inputs(engine: &Engine<'_>, plan: &Plan, ephemeral: &Inputs) -> Result<Inputs, Diagnostics> {
    if plan.errored {
        return Err(
            Diagnostic::error("Plan is incomplete", "Planning ended in an error, so this cannot be applied.").into()
        );
    }
    let declared = &engine.context.config.root().variables;
    let missing = plan.ephemeral_variables.iter().filter(|name| !ephemeral.contains_key(*name)).map(|name| {
        let detail = format!("var.{name} is ephemeral, so the plan does not hold its value. Give it again.");
        Diagnostic::error("Variable has no value", detail).at(declared.get(name).map(|variable| variable.span))
    });
    let missing: Diagnostics = missing.collect();
    let given = ephemeral.clone().into_iter().filter(|(name, _)| declared.get(name).is_some_and(|it| it.ephemeral));
    if missing.is_empty() { Ok(saved_inputs(plan).into_iter().chain(given).collect()) } else { Err(missing) }
}

/// The objects are in the state that the apply starts from, so nothing is left to do but say so.
fn announce_imports(engine: &Engine<'_>, plan: &Plan) {
    for change in plan.changes.iter().filter(|change| change.importing.is_some()) {
        let value = &match &change.importing {
            Some(Importing::Id(id)) => Value::string(id.as_str()),
            _ => Value::NULL,
        };
        let (task, observer) =
            (Task { work: Work::Import, addr: &change.addr, deposed: None }, engine.context.observer);
        observer.observe(Event::Started { task, value });
        observer.observe(Event::Finished { task, value, elapsed: Default::default() });
    }
}

/// A value as a saved plan gives it back, which for one makes 0 of -0. A plan acts the same whether it was saved or not.
fn as_saved(value: &Value) -> Value {
    let saved = msgpack::encode(value, value.ty()).and_then(|bytes| msgpack::decode(&bytes, value.ty()));
    saved.unwrap_or_else(|_| value.clone())
}

impl Applier<'_> {
    /// The static nodes that some result of the apply needs. No provider starts for the sake of the others.
    fn needed(&self, outputs: &[NodeId]) -> Vec<bool> {
        let (graph, plan, included) = (self.walk.graph, self.plan, &self.selection.included);
        let mut footed = vec![false; graph.len()];
        self.steps.footing.iter().chain(outputs).for_each(|&node| footed[node] = true);
        graph.mark_upstream(&mut footed);
        let is_result = |node: NodeId| match &graph.decl(node).kind {
            Kind::Output(_) if graph.module(node) == ModuleId::ROOT => false,
            _ if plan.mode != PlanMode::Normal => false,
            Kind::Output(output) => plan.dialect.is_terraform() && !output.preconditions.is_empty(),
            Kind::Variable(variable) => !variable.validations.is_empty(),
            Kind::Resource(decl) => decl.mode() == Mode::Ephemeral,
            Kind::Check(_) => !self.selection.is_partial() || graph.is_closed_among(node, &footed),
            _ => false,
        };
        let destroying = plan.mode == PlanMode::Destroy;
        let mut needed: Vec<_> = (0..graph.len()).map(|it| !destroying && included[it] && is_result(it)).collect();
        self.steps.footing.iter().for_each(|&node| needed[node] = true);
        graph.mark_upstream(&mut needed);
        outputs.iter().for_each(|&node| needed[node] = true);
        for &node in graph.order.iter().rev() {
            // A resource that the plan left out is read from the state, and needs only its module.
            let is_left_out = !included[node] && graph.resource(node).is_some();
            for edge in graph.edges(node) {
                needed[edge.to] |=
                    needed[node] && (!is_left_out || matches!(graph.decl(edge.to).kind, Kind::Expand(_)));
            }
        }
        needed
    }

    fn node(&self, node: NodeId) -> Jobs<'_> {
        match self.walk.graph.resource(node) {
            Some(decl) if !self.selection.included[node] && decl.mode() != Mode::Ephemeral => {
                as_stored(self.walk, node)
            }
            Some(decl) if self.plan.mode != PlanMode::Destroy && decl.mode() != Mode::Ephemeral => {
                self.walk.expand_resource(node, decl).map(|()| Vec::new())
            }
            _ => as_stored(self.walk, node),
        }
    }

    fn step(&self, step: &Step) -> crate::report::Outcome {
        match *step {
            Step::Join => Ok(()),
            Step::Gate => self.pass_gate(),
            Step::Write { change, node } => self.write(node, &self.plan.changes[change]),
            Step::Destroy { change, ref object } => self.destroy(&self.plan.changes[change], object.as_ref()),
            Step::Invoke { invocation, node } => self.invoke(node, &self.plan.invocations[invocation]),
        }
    }

    /// After a failure the other engines list, without instances, each resource that they expanded and did not store.
    fn list_uncreated(&self, steps: &Steps, state: &mut State) {
        let graph = self.walk.graph;
        let expanded = targeted::expanded(graph, steps);
        let touched = self.ledger.touched();
        for node in (0..graph.len()).filter(|&node| expanded[node]) {
            let stored = graph.resource(node).filter(|decl| matches!(decl.mode(), Mode::Managed | Mode::Data));
            let Some((decl, served)) = stored.zip(graph.provider_of(node)) else { continue };
            for frame in self.walk.frames_of(node).iter().filter(|frame| frame.instances(graph.slot(node)).is_some()) {
                let addr = AbsResource { module: frame.addr.clone(), resource: decl.block.addr.clone() };
                if !touched.contains(&addr) {
                    let empty = || ResourceState { provider: served.config.clone(), instances: Default::default() };
                    state.resources.entry(addr).or_insert_with(empty);
                }
            }
        }
    }

    fn finish(&self) -> State {
        let (walk, plan) = (self.walk, self.plan);
        let mut state = self.ledger.state(&plan.prior_state);
        let outline = walk.graph.outline(ModuleId::ROOT);
        state.outputs.retain(|name, _| plan.outputs.get(name).is_none_or(|change| change.action != Action::Delete));
        for (name, output) in &outline.module.outputs {
            let slot = outline.outputs.get(&**name);
            let Some(value) = slot.and_then(|&slot| walk.frames(ModuleId::ROOT).first()?.value(slot)) else { continue };
            match plan.outputs.get(name) {
                None if plan.dialect.is_terraform() => {}
                _ if !is_storable(value) => {
                    let detail = format!("The output {name:?} holds an infinite number, which a state cannot hold.");
                    walk.report.add(Diagnostic::error("Cannot store an output", detail).at(output.value.span));
                }
                Some(change) if change.after.is_wholly_known() => {
                    store_output(&mut state, output, &as_saved(&change.after))
                }
                _ => store_output(&mut state, output, &value.unknown_as_null()),
            }
        }
        state.checks =
            if plan.mode == PlanMode::RefreshOnly { plan.checks.clone() } else { walk.checks.results(walk.graph) };
        state
    }
}
