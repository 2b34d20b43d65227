//! What follows from a resource's place in the graph: its stored dependencies, and an inherited order of replacement.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use craton_model::addr::{ConfigResource, Mode};
use craton_model::plan::{Action, Plan};
use craton_model::state::Dependencies;
use rustc_hash::FxHashMap;

use super::{Graph, Link, NodeId};

/// Ranks of resources, sorted. A node that adds nothing to what it was handed shares the list.
type Set = Arc<[u32]>;

pub struct Upstream {
    /// Every resource, in the order of its address as text. An orphan has the node that closes its module.
    ranked: Vec<(Arc<ConfigResource>, NodeId)>,
    /// By node: the resources that it waits for, and itself if it is one.
    reached: Vec<Set>,
    dependencies: FxHashMap<NodeId, OnceLock<Dependencies>>,
    /// By node: the resource at or after it whose block says `create_before_destroy`.
    creates_first: Vec<Option<NodeId>>,
}

impl Graph<'_> {
    pub fn asks_to_create_first(&self, node: NodeId) -> bool {
        self.resource(node).is_some_and(|decl| decl.block.create_before_destroy == Some(true))
    }
}

impl Upstream {
    /// Only for dependencies: in an apply, the steps know which objects create first.
    /// A whole module includes what the plan forgets in it, and not what it destroys.
    pub fn for_apply(graph: &Graph<'_>, plan: &Plan) -> Upstream {
        let forgotten = plan.changes.iter().filter(|change| change.action == Action::Forget);
        Upstream::new(graph, &vec![false; graph.len()], false, forgotten.map(|change| change.addr.config()).collect())
    }

    /// `create_before_destroy` spreads from the `origins`. What `import` blocks refer to counts too, and a whole
    /// module includes the `orphans` that are still in it.
    pub fn for_plan(graph: &Graph<'_>, origins: &[bool], orphans: BTreeSet<ConfigResource>) -> Upstream {
        Upstream::new(graph, origins, true, orphans)
    }

    /// Only for the order of replacements that the whole configuration asks for.
    pub fn as_configured(graph: &Graph<'_>) -> Upstream {
        Upstream::new(
            graph,
            &Vec::from_iter((0..graph.len()).map(|it| graph.asks_to_create_first(it))),
            true,
            BTreeSet::new(),
        )
    }

    fn new(graph: &Graph<'_>, origins: &[bool], with_imports: bool, orphans: BTreeSet<ConfigResource>) -> Upstream {
        let stored = |node| graph.resource_addr(node).filter(|addr| addr.resource.mode != Mode::Action);
        let mut ranked: Vec<_> = (0..graph.len()).filter_map(|node| Some((Arc::new(stored(node)?), node))).collect();
        let close = |addr: &ConfigResource| Some(graph.call_node(graph.config.find(&addr.module)?)? + 1);
        ranked.extend(orphans.into_iter().filter_map(|addr| close(&addr).map(|node| (Arc::new(addr), node))));
        ranked.sort_by_cached_key(|(addr, _)| addr.to_string());
        let mut ranks = FxHashMap::<NodeId, Vec<u32>>::default();
        ranked.iter().enumerate().for_each(|(rank, (_, node))| ranks.entry(*node).or_default().push(rank as u32));

        let mut reached = vec![Set::default(); graph.len()];
        for &node in &graph.order {
            let sets =
                graph.edges(node).iter().filter(|it| with_imports || it.link != Link::Import).map(|it| &reached[it.to]);
            if let Some(set) = union(sets, ranks.get(&node).map_or(&[], Vec::as_slice)) {
                reached[node] = set;
            }
        }
        let mut creates_first = vec![None; graph.len()];
        for &node in graph.order.iter().rev() {
            if origins[node] {
                creates_first[node] = Some(node);
            }
            if let Some(origin) = creates_first[node] {
                graph.edges(node).iter().for_each(|edge| _ = creates_first[edge.to].get_or_insert(origin));
            }
        }
        let dependencies = ranks.keys().map(|&node| (node, OnceLock::new())).collect();
        Upstream { ranked, reached, dependencies, creates_first }
    }

    /// The resources that a node waits for, however indirectly.
    pub fn resources(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.reached[node].iter().map(|&rank| self.ranked[rank as usize].1).filter(move |&other| other != node)
    }

    /// What the objects of a resource store as their `dependencies`.
    pub fn dependencies(&self, node: NodeId) -> Dependencies {
        let list = || {
            let entries = self.reached[node].iter().map(|&rank| &self.ranked[rank as usize]);
            entries.filter(|(_, other)| *other != node).map(|(addr, _)| addr.clone()).collect()
        };
        self.dependencies.get(&node).map(|cached| cached.get_or_init(list).clone()).unwrap_or_default()
    }

    /// The resource that makes this one create before it destroys, which may be itself.
    pub fn creates_first(&self, node: NodeId) -> Option<NodeId> {
        self.creates_first[node]
    }
}

/// `None` if it is empty.
fn union<'a>(sets: impl Iterator<Item = &'a Set>, own: &[u32]) -> Option<Set> {
    let mut sets: Vec<_> = sets.filter(|set| !set.is_empty()).collect();
    sets.sort_unstable_by_key(|set| (set.len(), set.as_ptr()));
    sets.dedup_by(|a, b| Arc::ptr_eq(a, b));
    if sets.len() <= 1 && own.is_empty() {
        return sets.pop().cloned();
    }
    let mut all: Vec<u32> = sets.iter().flat_map(|set| set.iter().copied()).chain(own.iter().copied()).collect();
    // The stable sort merges runs that are sorted already.
    all.sort();
    all.dedup();
    Some(sets.pop().filter(|largest| largest.len() == all.len()).cloned().unwrap_or_else(|| all.into()))
}
