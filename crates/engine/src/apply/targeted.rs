//! What the other engines leave out of an apply, where that shows in its result.
//!
//! With `-target` they take the steps of the targets, and those that must come before them. A plan also lists the
//! changes that a target only refers to: if the target itself has nothing to do, those stay undone.
//! With `-exclude` of one instance, so does a destroy that has to wait for the other instances of that resource.

use craton_config::ModuleId;
use craton_model::plan::{Plan, PlanMode};

use super::steps::{Step, Steps};
use crate::graph::{Graph, Kind, Link, NodeId, Selection};

/// By static node: whether the other engines evaluate it in an apply.
pub fn expanded(graph: &Graph<'_>, steps: &Steps) -> Vec<bool> {
    let mut expanded = vec![false; graph.len()];
    steps.footing.iter().for_each(|&node| expanded[node] = true);
    for &node in graph.order.iter().rev() {
        let kind = &graph.decl(node).kind;
        let is_root_output = graph.module(node) == ModuleId::ROOT && matches!(kind, Kind::Output(_));
        if !(expanded[node] || is_root_output || matches!(kind, Kind::Check(_))) {
            continue;
        }
        for edge in graph.edges(node) {
            // A root output does not keep a resource, and a reference to a whole module keeps only its outputs.
            expanded[edge.to] |= match graph.decl(edge.to).kind {
                Kind::Resource(_) if is_root_output => false,
                Kind::Output(_) | Kind::Expand(_) => true,
                _ => edge.link != Link::Contains,
            };
        }
    }
    expanded
}

pub struct Reach {
    /// By node of the steps' graph: whether it runs.
    pub taken: Vec<bool>,
    /// The root outputs that are evaluated.
    pub outputs: Vec<NodeId>,
}

pub fn reach(graph: &Graph<'_>, plan: &Plan, steps: &Steps, selection: &Selection<'_>) -> Reach {
    let outputs = graph.outline(ModuleId::ROOT).outputs.iter();
    let all = vec![true; steps.dag.len()];
    // No other engine makes a plan in rounds or waves, so there all that was shown is done.
    let is_staged = !plan.staging.deferred.is_empty() || !plan.staging.waves.is_empty();
    if !selection.is_partial() || plan.mode != PlanMode::Normal || is_staged {
        let planned = outputs.filter(|(name, _)| plan.mode != PlanMode::Destroy && plan.outputs.contains_key(**name));
        return Reach { taken: all, outputs: planned.map(|(_, &node)| node).collect() };
    }
    let (expanded, order) = (expanded(graph, steps), steps.dag.order());
    let targeted = match plan.targets.is_empty() {
        true => selection.included.clone(),
        false => targeted(graph, plan, steps, &expanded, &order),
    };
    let follows = follows(graph, &expanded, &targeted);
    let outputs = outputs.map(|(_, &node)| node).filter(|&node| follows[node]).collect();
    let taken = if plan.targets.is_empty() { not_excluded(graph, plan, steps, &expanded, &order) } else { targeted };
    Reach { taken: unstranded(graph, steps, taken, &order), outputs }
}

/// By static node: whether it comes from targeted resources and no others. The outputs are chosen anew by this, and
/// only expanded resources count. So one that the plan lists may be left alone, and one that it does not be evaluated.
fn follows(graph: &Graph<'_>, expanded: &[bool], targeted: &[bool]) -> Vec<bool> {
    let (mut some_in, mut some_out) = (vec![false; graph.len()], vec![false; graph.len()]);
    for &node in &graph.order {
        let is_resource = graph.resource(node).is_some();
        let before = || graph.edges(node).iter().map(|edge| edge.to).filter(|&earlier| expanded[earlier]);
        some_in[node] = (is_resource && targeted[node]) || before().any(|earlier| some_in[earlier]);
        some_out[node] = (is_resource && !targeted[node]) || before().any(|earlier| some_out[earlier]);
    }
    some_in.into_iter().zip(some_out).map(|(some_in, some_out)| some_in && !some_out).collect()
}

/// By node of the steps' graph: whether it is a target's, or must come before one.
fn targeted(graph: &Graph<'_>, plan: &Plan, steps: &Steps, expanded: &[bool], order: &[usize]) -> Vec<bool> {
    let mut taken = vec![false; steps.dag.len()];
    let step = |node: usize| node.checked_sub(graph.len()).map(|step| &steps.list[step]);
    for &node in order.iter().rev() {
        let is_target = match step(node) {
            None => {
                let addr = graph.resource_addr(node).filter(|_| expanded[node]);
                addr.is_some_and(|addr| plan.targets.iter().any(|target| target.overlaps(&addr)))
            }
            Some(Step::Write { change, .. } | Step::Destroy { change, .. }) => {
                plan.targets.iter().any(|target| target.contains(&plan.changes[*change].addr))
            }
            Some(Step::Invoke { .. }) => true,
            Some(Step::Join | Step::Gate) => false,
        };
        taken[node] = is_target || steps.dag.successors(node).any(|later| taken[later]);
    }
    taken
}

/// By node of the steps' graph: whether it waits for no other resource that is excluded in part, or must come before
/// a step that does not.
fn not_excluded(graph: &Graph<'_>, plan: &Plan, steps: &Steps, expanded: &[bool], order: &[usize]) -> Vec<bool> {
    let subject = |node: usize| steps.list[node.checked_sub(graph.len())?].subject(plan);
    let mut is_excluded = vec![false; steps.dag.len()];
    for start in (0..graph.len()).filter(|&node| expanded[node]) {
        let Some(addr) = graph.resource_addr(start).filter(|addr| plan.excludes.iter().any(|it| it.overlaps(addr)))
        else {
            continue;
        };
        let (mut stack, mut seen) = (vec![start], vec![false; steps.dag.len()]);
        while let Some(node) = stack.pop() {
            is_excluded[node] |= subject(node).is_some_and(|it| it.config() != addr);
            stack.extend(steps.dag.successors(node).filter(|&later| !std::mem::replace(&mut seen[later], true)));
        }
    }
    let mut taken = vec![false; steps.dag.len()];
    for &node in order.iter().rev() {
        let is_kept = subject(node).is_some() && !is_excluded[node];
        taken[node] = is_kept || steps.dag.successors(node).any(|later| taken[later]);
    }
    taken
}

/// A static node runs unless it waits for a step that does not.
fn unstranded(graph: &Graph<'_>, steps: &Steps, mut taken: Vec<bool>, order: &[usize]) -> Vec<bool> {
    let step = |node: usize| node.checked_sub(graph.len()).map(|step| &steps.list[step]);
    let mut stranded = vec![false; taken.len()];
    for &node in order {
        if stranded[node] || (!taken[node] && matches!(step(node), Some(Step::Write { .. }))) {
            steps.dag.successors(node).for_each(|later| stranded[later] = true);
        }
        taken[node] |= node < graph.len() && !stranded[node];
    }
    taken
}
