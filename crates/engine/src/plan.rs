//! Works out the changes that would make the real objects match the configuration.

mod actions;
mod adopt;
mod data;
mod deferral;
mod destroy;
mod hold;
mod imports;
mod inventory;
mod leftovers;
mod managed;
mod moves;
mod obstacles;
mod outputs;
mod passes;
mod planner;
mod relevant;
mod rollout;
mod selectors;
mod turns;
mod twins;
mod wave;

use std::collections::BTreeSet;

use craton_model::addr::{Mode, Selector};
use craton_model::plan::{Plan, PlanMode};
use craton_model::state::State;
use craton_syntax::{Diagnostic, Diagnostics};

pub use adopt::{Discovered, discover, import};
pub use deferral::deferred_nodes;
pub use destroy::as_stored;
pub use inventory::{Group, removal};
pub use outputs::{is_storable, store as store_output};
pub use rollout::goes_last;
pub use wave::wave;

use crate::graph::Selection;
use crate::walk::{Phase, Setup, Walk};
use crate::{Engine, PlanOptions, apply, why};
use moves::Moves;
use passes::{Pass, Walked};
use planner::Planner;

pub fn run(engine: &Engine<'_>, state: &State, options: &PlanOptions) -> (Plan, Diagnostics) {
    let mut diagnostics = engine.validate();
    if options.mode == PlanMode::Normal && options.invoke.is_empty() {
        diagnostics.extend(engine.graph.imports_without_block(&options.targets));
    }
    let mut plan = blank(engine, state, options);
    if !diagnostics.has_errors() {
        plan = engine.context.timeline.stage("plan", || match options.mode {
            PlanMode::Destroy => destroy::run(engine, state, options, &mut diagnostics),
            _ => passes::run(engine, state, options, &mut diagnostics),
        });
    }
    if options.mode == PlanMode::Normal && !engine.context.interrupt.is_set() {
        diagnostics.extend(rollout::arrange(&engine.graph, options, &mut plan));
        diagnostics.extend(deferral::settle(&engine.graph, &mut plan, diagnostics.has_errors()));
        twins::find(engine, &mut plan);
        why::annotate(engine, &mut plan, &options.variables);
    }
    if !diagnostics.has_errors() {
        diagnostics.extend(apply::check_order(engine, &plan).err().into_iter().flatten());
    }
    if !options.targets.is_empty() || !options.excludes.is_empty() {
        let detail = "With -target or -exclude a plan may leave out changes that the configuration asks for.";
        diagnostics.push(Diagnostic::warning("Only part of the configuration was planned", detail));
    }
    plan.errored = diagnostics.has_errors();
    (plan, diagnostics)
}

/// A plan that does nothing.
fn blank(engine: &Engine<'_>, state: &State, options: &PlanOptions) -> Plan {
    let config = engine.context.config;
    let mut plan = Plan {
        dialect: config.dialect,
        mode: options.mode,
        timestamp: options.timestamp.clone(),
        targets: options.targets.iter().cloned().chain(options.invoke.iter().cloned().map(Selector::Exact)).collect(),
        excludes: options.excludes.clone(),
        prior_state: State { checks: Default::default(), ..state.clone() },
        ..Plan::default()
    };
    for (name, variable) in &config.root().variables {
        let given = options.variables.get(name).map(|given| &given.value);
        let kept = given.filter(|_| !variable.ephemeral).or(variable.default.as_ref());
        plan.variables.extend(kept.map(|value| (name.clone(), value.clone())));
        if variable.ephemeral && given.is_some_and(|value| !value.is_null()) {
            plan.ephemeral_variables.insert(name.clone());
        }
    }
    plan
}

fn setup<'a>(state: &'a State, options: &'a PlanOptions) -> Setup<'a> {
    let lenient = options.mode != PlanMode::Normal;
    Setup {
        phase: Phase::Plan,
        inputs: &options.variables,
        state,
        timestamp: Some(&options.timestamp),
        lenient,
        keeps_leftovers: options.mode == PlanMode::RefreshOnly,
    }
}

/// The three-way comparison of configuration, state and real objects. A destroy starts with it too.
fn compare(
    engine: &Engine<'_>,
    state: &State,
    options: &PlanOptions,
    pass: &Pass<'_>,
    diagnostics: &mut Diagnostics,
) -> Walked {
    let mut plan = blank(engine, state, options);
    let targets = plan.targets.clone();
    let selection = Selection::new(&engine.graph, &targets, &options.excludes);
    let mut moved = std::mem::take(&mut plan.prior_state);
    let moves = Moves::apply(&engine.graph, &mut moved, options, diagnostics);
    if diagnostics.has_errors() {
        return Walked { plan: blank(engine, state, options), ..Walked::default() };
    }
    let walk = Walk::new(engine, setup(&moved, options));
    let mut findings = Planner::new(&walk, options, pass, &selection, &moves).run();
    moves.check_sources_are_gone(&walk);
    diagnostics.extend(walk.diagnostics());
    diagnostics.extend(selectors::unmatched(&engine.graph, Some(&walk), &moved, options));

    let partial = selection.is_partial();
    plan.prior_state = moved.clone();
    deferral::list(&engine.graph, &selection, std::mem::take(&mut findings.deferred), &mut plan);
    findings.enter(&mut plan);
    if !plan.staging.deferred.is_empty() {
        moves.list_unvisited(engine.context.providers, &plan.prior_state, &mut plan.changes);
        deferral::carry_replacements(&walk, &selectors::to_replace(&moved, options), &mut plan);
    }
    if options.mode == PlanMode::Normal {
        drop_drift_of_unused_providers(engine, &mut plan);
    }
    if options.mode == PlanMode::RefreshOnly && partial {
        moves.list_unvisited(engine.context.providers, &plan.prior_state, &mut plan.drift);
    }
    plan.restates_objects = options.mode == PlanMode::RefreshOnly && standing_differs(&moved, &plan.prior_state);
    outputs::plan(&walk, &selection.included, partial || diagnostics.has_errors(), &mut plan);
    plan.checks = walk.checks.results(&engine.graph);
    if options.mode != PlanMode::Destroy {
        relevant::find(&walk, options, &mut plan);
    }
    Walked { plan, narrowed: selectors::narrowed(&walk, options), unsettled: walk.unsettled_providers() }
}

/// An object that is gone and was the last use of its provider bears on nothing, and the other engines do not list it.
fn drop_drift_of_unused_providers(engine: &Engine<'_>, plan: &mut Plan) {
    if !plan.drift.is_empty() {
        let required = engine.context.config.provider_requirements();
        let stored = plan.prior_state.instances().map(|(_, resource, _)| &resource.provider.source);
        let used: BTreeSet<_> = required.keys().chain(stored).collect();
        plan.drift.retain(|change| used.contains(&change.provider.config.source));
    }
}

/// Whether a refresh has changed what the state says about a managed object, beside its attributes.
fn standing_differs(before: &State, after: &State) -> bool {
    before.instances().filter(|(addr, ..)| addr.resource.mode == Mode::Managed).any(|(addr, _, instance)| {
        instance.current.as_ref().zip(after.object(&addr, None)).is_some_and(|(old, new)| {
            old.dependencies != new.dependencies || old.create_before_destroy != new.create_before_destroy
        })
    })
}
