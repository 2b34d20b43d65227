//! What follows from deferring a node: all that waits for it is deferred too, and its objects are left alone.
//!
//! A block is deferred whole, in every instance of its module. What it needs is upstream of it, and so is applied.

use craton_config::{ReplaceTrigger, TriggerStep};
use craton_model::addr::{AbsInstance, InstanceKey, Mode};
use craton_model::plan::{Action, Deferral, Plan, some_of};
use craton_syntax::{Diagnostic, Diagnostics};
use craton_value::{Path, Step, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::hold::Standby;
use crate::graph::{Graph, Kind, NodeId, Selection};
use crate::walk::{Each, Frame, Walk};

/// `origins` are the nodes that are deferred in their own right, with the reasons.
pub fn list(graph: &Graph<'_>, selection: &Selection<'_>, mut origins: Vec<(NodeId, String)>, plan: &mut Plan) {
    if origins.is_empty() {
        return;
    }
    origins.sort();
    let mut blamed = vec![None; graph.len()];
    origins.iter().enumerate().for_each(|(position, (node, _))| blamed[*node] = Some(position));
    let deferral = |(node, reason)| Deferral { address: graph.name(node), reason, dependents: Vec::new() };
    plan.staging.deferred = origins.into_iter().map(deferral).collect();
    for &node in &graph.order {
        let Some(origin) = graph.edges(node).iter().find_map(|edge| blamed[edge.to]) else { continue };
        blamed[node] = Some(origin);
        // A module that is deferred stands for what is in it.
        let is_within = graph.call_node(graph.module(node)).is_some_and(|call| blamed[call].is_some());
        let is_block = matches!(graph.decl(node).kind, Kind::Resource(_) | Kind::Expand(_));
        if is_block && !is_within && selection.included[node] {
            plan.staging.deferred[origin].dependents.push(graph.name(node));
        }
    }
    plan.staging.deferred.iter_mut().for_each(|deferral| deferral.dependents.sort());
}

/// The nodes that a plan has deferred in their own right, with the reasons.
pub fn origins(graph: &Graph<'_>, plan: &Plan) -> FxHashMap<NodeId, String> {
    let reasons: FxHashMap<_, _> = plan.staging.deferred.iter().map(|it| (&it.address, &it.reason)).collect();
    let nodes =
        (0..graph.len()).filter(|&node| !reasons.is_empty() && !matches!(graph.decl(node).kind, Kind::Close(_)));
    nodes.filter_map(|node| Some((node, (*reasons.get(&graph.name(node))?).clone()))).collect()
}

/// By node.
pub fn deferred_nodes(graph: &Graph<'_>, plan: &Plan) -> Vec<bool> {
    let mut deferred = vec![false; graph.len()];
    if !plan.staging.deferred.is_empty() {
        origins(graph, plan).into_keys().for_each(|node| deferred[node] = true);
        graph.mark_downstream(&mut deferred);
    }
    deferred
}

/// The deferred instances that `-replace` names, or whose `replace_triggered_by` fires now and will not later.
pub fn carry_replacements(walk: &Walk<'_>, requested: &FxHashSet<AbsInstance>, plan: &mut Plan) {
    let (graph, deferred) = (walk.graph, deferred_nodes(walk.graph, plan));
    let is_due = |addr: &AbsInstance| {
        let node = graph.find_resource(&addr.config()).filter(|&node| deferred[node]);
        let Some((node, decl)) = node.and_then(|node| Some((node, graph.resource(node)?))) else { return false };
        let mut triggers = decl.block.replace_triggered_by.iter();
        requested.contains(addr) || triggers.any(|trigger| fires(walk, plan, (node, addr), trigger))
    };
    plan.staging.replace_later = plan.prior_state.instances().map(|(addr, ..)| addr).filter(is_due).collect();
}

/// An entry's keys can refer only to the instance's own, so they need none of the module's values.
fn fires(walk: &Walk<'_>, plan: &Plan, (node, addr): (NodeId, &AbsInstance), trigger: &ReplaceTrigger) -> bool {
    let frame = Frame::detached(walk.graph, walk.graph.module(node), addr.module.clone());
    let each = Each::of_key(addr.key.clone());
    let scope = walk.scope(&frame).with_each(&each);
    let key = trigger.key.as_ref().and_then(|key| InstanceKey::from_value(&scope.peek(key)?));
    let first = AbsInstance {
        module: addr.module.clone(),
        resource: trigger.resource.clone(),
        key: key.clone().unwrap_or_default(),
    };
    let step = |step: &TriggerStep| match step {
        TriggerStep::Attr(name) => Some(Step::Attr(name.clone())),
        TriggerStep::Index(key) => scope.peek(key).map(Step::Index),
    };
    let path: Path = trigger.path.iter().map_while(step).collect();
    let from = &plan.changes[plan.changes.partition_point(|change| change.addr < first)..];
    let named = from
        .iter()
        .take_while(|it| it.addr.abs_resource() == first.abs_resource() && (key.is_none() || it.addr == first));
    named.filter(|it| it.action == Action::Update || it.action.is_replace()).any(|change| {
        let [before, after] = [&change.before, &change.after].map(|side| path.apply(side).map(Value::unmark_deep));
        path.is_empty() || before != after
    })
}

/// Holds back the destroys that must follow what is deferred, and fails a plan that would get no further.
pub fn settle(graph: &Graph<'_>, plan: &mut Plan, has_failed: bool) -> Diagnostics {
    let mut diagnostics = Diagnostics::new();
    if plan.staging.deferred.is_empty() || has_failed {
        return diagnostics;
    }
    let standby = standby(graph, plan);
    standby.hold_destroys(plan);
    let doomed = plan.changes.iter().filter(|it| it.action == Action::DeleteThenCreate && standby.needs(&it.addr));
    let doomed: Vec<_> = doomed.map(|change| &change.addr).collect();
    if !doomed.is_empty() {
        let detail = format!(
            "Deferred objects depend on {}, which this round destroys and creates again. They are left as they are \
             until they can be planned. With `create_before_destroy`, the old object would stay until then.",
            some_of(&doomed)
        );
        diagnostics.push(Diagnostic::warning("A replacement goes ahead of its dependents", detail));
    }
    let makes_progress = |action| !matches!(action, Action::NoOp | Action::Open);
    if !plan.changes.iter().any(|change| makes_progress(change.action)) {
        let lines: String =
            plan.staging.deferred.iter().map(|it| format!("\n  {}: {}", it.address, it.reason)).collect();
        let detail = format!("Nothing is left to apply that could make these known, so they stay deferred:{lines}");
        diagnostics.push(Diagnostic::error("Cannot converge", detail));
    }
    diagnostics
}

/// The stored objects that the plan did not get to: those of deferred blocks, and those of deferred providers.
pub fn standby(graph: &Graph<'_>, plan: &Plan) -> Standby {
    let (deferred, mut standby) = (deferred_nodes(graph, plan), Standby::default());
    for (addr, resource, instance) in plan.prior_state.instances().filter(|it| it.0.resource.mode == Mode::Managed) {
        if graph
            .find_resource(&addr.config())
            .or(graph.find_provider(&resource.provider))
            .is_some_and(|it| deferred[it])
        {
            standby.add(&addr, instance);
            standby.will_change(&addr);
        }
    }
    standby
}
