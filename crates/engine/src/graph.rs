//! The static graph: one node for each declaration in each module of the tree, and what each one waits for.
//!
//! Edges come from references as they are written, so one in a branch that is not taken counts.

mod compile;
mod edges;
mod outline;
mod select;
mod shape;
mod upstream;
mod uses;

use std::ops::Range;
use std::sync::Arc;

use craton_config::{Config, ModuleId, ResolvedProvider};
use craton_model::addr::{ConfigResource, InstanceKey, ProviderConfig};
use craton_syntax::{Diagnostic, Diagnostics, Span};
use rustc_hash::FxHashMap;

pub use compile::{CompiledProvisioner, ProviderDecl, ResourceDecl};
pub use outline::{Decl, Kind, Outline};
pub use select::Selection;
pub use shape::path_of;
pub use upstream::Upstream;
pub use uses::provider_function;

use crate::Context;
use crate::dag::Dag;

/// The nodes of a module are contiguous, and in the order of its [`Outline`].
pub type NodeId = usize;

pub struct Graph<'c> {
    pub config: &'c Config,
    /// By module. The calls of one folder share one.
    outlines: Vec<Arc<Outline<'c>>>,
    /// By module: its first node.
    firsts: Vec<NodeId>,
    /// By node.
    modules: Vec<ModuleId>,
    /// By node, and one more: where its edges start.
    starts: Vec<usize>,
    edges: Vec<Edge>,
    /// By the node of a resource.
    providers: FxHashMap<NodeId, ResolvedProvider<'c>>,
    imports: edges::Imports,
    /// Every node, after all that it waits for.
    pub order: Vec<NodeId>,
}

/// Leads from a node to one that it waits for.
#[derive(Clone, Debug)]
pub struct Edge {
    pub to: NodeId,
    pub link: Link,
    pub span: Option<Span>,
    /// The one instance of a resource that the reference names, if it has a literal key.
    pub key: InstanceKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Reference,
    DependsOn,
    /// An entry of `depends_on` that has a key.
    DependsOnInstance,
    Provider,
    Import,
    /// From what is in a module to its call.
    Within,
    /// From a whole module to what is in it.
    Contains,
}

impl<'c> Graph<'c> {
    /// `None` if there is a cycle. After any other error the declaration at fault is marked as broken.
    pub fn new(context: Context<'c>, diagnostics: &mut Diagnostics) -> Option<Graph<'c>> {
        let config = context.config;
        let mut graph = Graph {
            config,
            outlines: Vec::new(),
            firsts: Vec::new(),
            modules: Vec::new(),
            starts: Vec::new(),
            edges: Vec::new(),
            providers: FxHashMap::default(),
            imports: FxHashMap::default(),
            order: Vec::new(),
        };
        let mut shared = FxHashMap::default();
        for (id, node) in config.iter() {
            let outline = shared
                .entry(Arc::as_ptr(&node.module))
                .or_insert_with(|| Arc::new(Outline::new(context, &node.module, diagnostics)));
            graph.firsts.push(graph.modules.len());
            graph.modules.extend(std::iter::repeat_n(id, outline.decls.len()));
            graph.outlines.push(outline.clone());
        }
        graph.connect(diagnostics);
        let dag = graph.dag(0, &[]);
        graph.order = dag.order();
        if graph.order.len() < graph.len() {
            diagnostics.extend(dag.cycles().iter().map(|nodes| graph.cycle_error(nodes)));
            return None;
        }
        Some(graph)
    }

    pub fn len(&self) -> usize {
        self.modules.len()
    }

    pub fn outline(&self, module: ModuleId) -> &Outline<'c> {
        &self.outlines[module.index()]
    }

    pub fn module(&self, node: NodeId) -> ModuleId {
        self.modules[node]
    }

    /// The node's place in its module's outline and frames.
    pub fn slot(&self, node: NodeId) -> usize {
        node - self.firsts[self.module(node).index()]
    }

    pub fn node(&self, module: ModuleId, slot: usize) -> NodeId {
        self.firsts[module.index()] + slot
    }

    pub fn nodes_in(&self, module: ModuleId) -> Range<NodeId> {
        self.node(module, 0)..self.node(module, self.outline(module).decls.len())
    }

    pub fn decl(&self, node: NodeId) -> &Decl<'c> {
        &self.outline(self.module(node)).decls[self.slot(node)]
    }

    pub fn resource(&self, node: NodeId) -> Option<&ResourceDecl<'c>> {
        self.decl(node).resource()
    }

    pub fn edges(&self, node: NodeId) -> &[Edge] {
        &self.edges[self.starts[node]..self.starts[node + 1]]
    }

    /// The configuration that serves a resource.
    pub fn provider_of(&self, node: NodeId) -> Option<&ResolvedProvider<'c>> {
        self.providers.get(&node)
    }

    /// The `import` blocks that name a resource: the module that holds each, and its place there.
    pub fn imports_of(&self, node: NodeId) -> &[(ModuleId, usize)] {
        self.imports.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn find_resource(&self, addr: &ConfigResource) -> Option<NodeId> {
        let module = self.config.find(&addr.module)?;
        Some(self.node(module, *self.outline(module).resources.get(&addr.resource)?))
    }

    pub fn find_provider(&self, addr: &ProviderConfig) -> Option<NodeId> {
        let module = self.config.find(&addr.module)?;
        Some(self.node(module, *self.outline(module).providers.get(&self.config.provider_block(addr)?.name)?))
    }

    pub fn resource_addr(&self, node: NodeId) -> Option<ConfigResource> {
        let resource = self.resource(node)?.block.addr.clone();
        Some(ConfigResource { module: self.config[self.module(node)].path.clone(), resource })
    }

    /// The node that makes the instances of a module. The root has none.
    pub fn call_node(&self, module: ModuleId) -> Option<NodeId> {
        let (parent, call) = self.config.call(module)?;
        Some(self.node(parent, *self.outline(parent).calls.get(&*call.name)?))
    }

    /// The address of a declaration, without instance keys.
    pub fn name(&self, node: NodeId) -> String {
        let (path, own) = (&self.config[self.module(node)].path, self.decl(node));
        if path.is_root() { own.to_string() } else { format!("{path}.{own}") }
    }

    /// The order of the nodes, with `extra` more after them and the edges `(earlier, later)` that those need.
    pub fn dag(&self, extra: usize, extra_edges: &[(usize, usize)]) -> Dag {
        let edges = (0..self.len()).flat_map(|node| self.edges(node).iter().map(move |edge| (edge.to, node)));
        Dag::new(self.len() + extra, edges.chain(extra_edges.iter().copied()))
    }

    /// Adds to `marked` everything that a marked node waits for.
    pub fn mark_upstream(&self, marked: &mut [bool]) {
        for &node in self.order.iter().rev() {
            if marked[node] {
                self.edges(node).iter().for_each(|edge| marked[edge.to] = true);
            }
        }
    }

    /// Adds to `marked` everything that waits for a marked node.
    pub fn mark_downstream(&self, marked: &mut [bool]) {
        for &node in &self.order {
            marked[node] |= self.edges(node).iter().any(|edge| marked[edge.to]);
        }
    }

    /// By node: the most nodes that count on any way to it, itself left out.
    pub fn depths(&self, counts: impl Fn(NodeId) -> bool) -> Vec<usize> {
        let mut depths = vec![0; self.len()];
        for &node in &self.order {
            depths[node] =
                self.edges(node).iter().map(|it| depths[it.to] + usize::from(counts(it.to))).max().unwrap_or(0);
        }
        depths
    }

    fn cycle_error(&self, nodes: &[NodeId]) -> Diagnostic {
        let mut error = Diagnostic::error("Cycle", "");
        let mut lines = Vec::new();
        let waiting = nodes.iter().take(1).chain(nodes.iter().skip(1).rev());
        for (&from, &to) in waiting.zip(nodes.iter().rev()) {
            let Some(edge) = self.edges(from).iter().find(|edge| edge.to == to) else { continue };
            let verb = match edge.link {
                Link::Reference => "refers to",
                Link::DependsOn | Link::DependsOnInstance => "depends on",
                Link::Provider => "uses",
                Link::Import => "is imported with",
                Link::Within => "is in",
                Link::Contains => "contains",
            };
            let place = edge.span.map(|span| format!(" (on {})", self.config.sources.locate(span)));
            lines.push(format!("  {} {verb} {}{}", self.name(from), self.name(to), place.unwrap_or_default()));
            error.span = error.span.or(edge.span);
        }
        error.detail = format!("These wait for each other, so none of them can come first:\n{}", lines.join("\n"));
        error
    }
}
