//! The part of the graph that `-target` or `-exclude` leaves.

use craton_config::ModuleId;
use craton_model::addr::{AbsInstance, Selector};

use super::{Graph, Kind, NodeId};

pub struct Selection<'a> {
    targets: &'a [Selector],
    excludes: &'a [Selector],
    /// By node.
    pub included: Vec<bool>,
    /// By node: a target names it, so only the instances that are named count.
    named: Vec<bool>,
}

impl<'a> Selection<'a> {
    pub fn new(graph: &Graph<'_>, targets: &'a [Selector], excludes: &'a [Selector]) -> Self {
        let mut selection =
            Selection { targets, excludes, included: vec![true; graph.len()], named: vec![false; graph.len()] };
        if selection.is_partial() {
            selection.named = overlapping(graph, targets);
            selection.included =
                if targets.is_empty() { not_excluded(graph, excludes) } else { selection.named.clone() };
            graph.mark_upstream(&mut selection.included);
            add_results(graph, &mut selection.included);
            add_checks(graph, &mut selection.included);
        }
        selection
    }

    pub fn is_partial(&self) -> bool {
        !self.targets.is_empty() || !self.excludes.is_empty()
    }

    /// Whether to plan an instance of an included resource. `node` is `None` if the resource has no block.
    pub fn covers(&self, node: Option<NodeId>, addr: &AbsInstance) -> bool {
        let whole = self.targets.is_empty() || node.is_some_and(|node| !self.named[node]);
        (whole || self.targets.iter().any(|target| target.contains(addr)))
            && !self.excludes.iter().any(|exclude| exclude.contains(addr))
    }
}

fn overlapping(graph: &Graph<'_>, targets: &[Selector]) -> Vec<bool> {
    let named =
        |node| graph.resource_addr(node).is_some_and(|addr| targets.iter().any(|target| target.overlaps(&addr)));
    (0..graph.len()).map(named).collect()
}

/// The resources that wait for nothing that is excluded, even in part.
fn not_excluded(graph: &Graph<'_>, excludes: &[Selector]) -> Vec<bool> {
    let wholly = overlapping(graph, &excludes.iter().filter(|it| !it.has_keys()).cloned().collect::<Vec<_>>());
    let partly = overlapping(graph, excludes);
    let mut after = vec![false; graph.len()];
    for &node in &graph.order {
        after[node] = graph.edges(node).iter().any(|edge| partly[edge.to] || after[edge.to]);
    }
    (0..graph.len()).map(|node| graph.resource(node).is_some() && !wholly[node] && !after[node]).collect()
}

/// Adds the root outputs, validated variables and triggers that come from included resources and from no others.
fn add_results(graph: &Graph<'_>, included: &mut [bool]) {
    let (mut some_in, mut some_out) = (vec![false; graph.len()], vec![false; graph.len()]);
    for &node in &graph.order {
        let (is_resource, edges) = (graph.resource(node).is_some(), graph.edges(node));
        some_in[node] = (is_resource && included[node]) || edges.iter().any(|edge| some_in[edge.to]);
        some_out[node] = (is_resource && !included[node]) || edges.iter().any(|edge| some_out[edge.to]);
    }
    for node in 0..graph.len() {
        let follows = some_in[node] && !some_out[node];
        included[node] |= match graph.decl(node).kind {
            Kind::Output(_) => follows && graph.module(node) == ModuleId::ROOT,
            Kind::Variable(variable) => follows && !variable.validations.is_empty(),
            // Its resource is in the slot before it.
            Kind::Triggers(_) => included[node - 1],
            _ => false,
        };
    }
    graph.mark_upstream(included);
}

/// What waits for a whole module brings the module's `check` blocks along, though it does not wait for them.
fn add_checks(graph: &Graph<'_>, included: &mut [bool]) {
    for node in (0..graph.len()).filter(|&node| graph.decl(node).is_in_check()) {
        included[node] |= graph.is_closed_among(node, included);
    }
    graph.mark_upstream(included);
}

impl Graph<'_> {
    /// Whether the node that closes the module of `node` is marked. That is the one after its call.
    pub fn is_closed_among(&self, node: NodeId, marked: &[bool]) -> bool {
        self.call_node(self.module(node)).is_some_and(|call| marked[call + 1])
    }
}
