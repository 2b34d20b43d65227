//! Turns the references of each outline into edges, for each place where its module is called.

use craton_config::{Import, ModuleId, ProviderName, RemovedSubject, ResolvedProvider};
use craton_model::addr::{ConfigResource, InstanceKey, ModulePath, Selector};
use craton_syntax::{Diagnostic, Diagnostics, Span};
use rustc_hash::FxHashMap;

use super::uses::{Use, Used};
use super::{Edge, Graph, Kind, Link, NodeId};

/// The `import` blocks that name each resource: the module that holds one, and its place there.
pub type Imports = FxHashMap<NodeId, Vec<(ModuleId, usize)>>;

struct Connector<'g, 'c> {
    graph: &'g Graph<'c>,
    edges: Vec<Edge>,
    providers: FxHashMap<NodeId, ResolvedProvider<'c>>,
    diagnostics: &'g mut Diagnostics,
}

impl<'c> Graph<'c> {
    pub(super) fn connect(&mut self, diagnostics: &mut Diagnostics) {
        self.imports = self.find_imports(diagnostics);
        self.check_removals(diagnostics);
        let mut connector = Connector { graph: self, edges: Vec::new(), providers: FxHashMap::default(), diagnostics };
        let mut starts = vec![0];
        for (module, _) in self.config.iter() {
            let call = self.call_node(module);
            for node in self.nodes_in(module) {
                connector.node(node, module, call);
                starts.push(connector.edges.len());
            }
        }
        (self.edges, self.providers, self.starts) = (connector.edges, connector.providers, starts);
    }

    fn check_removals(&self, diagnostics: &mut Diagnostics) {
        let config = self.config;
        for (module, holder) in config.iter() {
            for removed in &holder.module.removed {
                let declared = match &removed.from {
                    RemovedSubject::Module(path) => config.descendant(module, path).map(|_| path.to_string()),
                    RemovedSubject::Resource(it) => (config.descendant(module, &it.module))
                        .filter(|&inner| config.module(inner).resources.contains_key(&it.resource))
                        .map(|_| it.to_string()),
                };
                diagnostics.extend(declared.map(|name| {
                    let detail = format!("{name} is removed here, and the configuration still declares it.");
                    Diagnostic::error("Removed object is still declared", detail).at(removed.span)
                }));
            }
        }
    }

    fn find_imports(&self, diagnostics: &mut Diagnostics) -> Imports {
        let mut imports = Imports::default();
        for (module, holder) in self.config.iter() {
            for (position, import) in holder.module.imports.iter().enumerate() {
                match self.find_resource(&destination(&holder.path, import)) {
                    Some(node) => imports.entry(node).or_default().push((module, position)),
                    // A block that could be generated is missed only by a plan. OpenTofu leaves them all to it.
                    None if import.to.module.is_empty() && import.to.key.is_none() => {}
                    None if !self.config.dialect.is_terraform() => {}
                    None => diagnostics.push(no_block(&destination(&holder.path, import), import)),
                }
            }
        }
        imports
    }

    /// An error for each `import` block whose resource is not declared. Terraform passes over those not targeted.
    pub fn imports_without_block(&self, targets: &[Selector]) -> Diagnostics {
        let matters = |addr: &ConfigResource| {
            targets.is_empty() || !self.config.dialect.is_terraform() || targets.iter().any(|it| it.overlaps(addr))
        };
        let holders = self.config.nodes().iter();
        let imports = holders.flat_map(|it| it.module.imports.iter().map(|one| (destination(&it.path, one), one)));
        let missing = imports.filter(|(addr, _)| self.find_resource(addr).is_none() && matters(addr));
        missing.map(|(addr, import)| no_block(&addr, import)).collect()
    }
}

fn destination(holder: &ModulePath, import: &Import) -> ConfigResource {
    let ConfigResource { module, resource } = import.to.config();
    ConfigResource { module: holder.names().iter().chain(module.names()).cloned().collect(), resource }
}

fn no_block(addr: &ConfigResource, import: &Import) -> Diagnostic {
    let detail = format!(
        "There is no block for {addr}. Write one for the object to go into, or plan with -generate-config-out=FILE."
    );
    Diagnostic::error("Import has no resource", detail).at(import.span)
}

impl<'c> Connector<'_, 'c> {
    fn node(&mut self, node: NodeId, module: ModuleId, call: Option<NodeId>) {
        let (graph, decl) = (self.graph, self.graph.decl(node));
        self.uses(module, &decl.uses);
        call.into_iter().for_each(|call| self.add(call, Link::Within, None));
        match (&decl.kind, call) {
            (Kind::Variable(variable), Some(call)) => {
                if let Some(uses) = graph.decl(call).argument_uses.get(&*variable.name) {
                    self.uses(graph.module(call), uses);
                }
            }
            (Kind::Close(call), _) => {
                self.add(node - 1, Link::Contains, Some(call.span));
                let inside = graph.config.child(module, &call.name).into_iter().flat_map(|child| graph.nodes_in(child));
                for inner in inside.filter(|&inner| !graph.decl(inner).is_in_check()) {
                    self.add(inner, Link::Contains, None);
                }
            }
            (Kind::Resource(decl), _) => {
                let wanted = &decl.block.provider;
                match graph.config.resolve_provider_ref(module, wanted) {
                    Some(resolved) => {
                        self.provider(&resolved, wanted.span);
                        self.providers.insert(node, resolved);
                    }
                    None => self.missing_provider(&wanted.name, wanted.span.unwrap_or(decl.block.span)),
                }
                for &(holder, position) in graph.imports_of(node) {
                    graph.call_node(holder).into_iter().for_each(|call| self.add(call, Link::Import, None));
                    self.uses(holder, &graph.outline(holder).import_uses[position]);
                }
            }
            _ => {}
        }
    }

    fn uses(&mut self, module: ModuleId, uses: &[Use]) {
        let graph = self.graph;
        for Use { target, link, span } in uses {
            match target {
                Used::Slot(slot, key) => {
                    let to = graph.node(module, *slot);
                    self.edges.push(Edge { to, link: *link, span: Some(*span), key: key.clone() });
                }
                Used::Output { call, name } => {
                    let Some(child) = graph.config.child(module, call) else { continue };
                    // An output that does not exist is an error of evaluation, which `try` can catch.
                    let output = graph.outline(child).outputs.get(&**name).map(|&slot| graph.node(child, slot));
                    output.or(graph.call_node(child)).into_iter().for_each(|to| self.add(to, *link, Some(*span)));
                    if let Some(declared) = graph.config.module(child).outputs.get(name)
                        && let Some(advice) = &declared.deprecated
                    {
                        let detail = format!("The output {name:?} of module.{call} is deprecated: {advice}");
                        let related = vec![(declared.span, "declared here".to_owned())];
                        let warning = Diagnostic::warning("Deprecated output", detail).at(*span);
                        self.diagnostics.push(Diagnostic { related, ..warning });
                    }
                }
                // Terraform calls functions on a provider that it has not configured.
                Used::Function(_) if graph.config.dialect.is_terraform() => {}
                Used::Function(name) => match graph.config.resolve_provider(module, name) {
                    Some(resolved) => self.provider(&resolved, Some(*span)),
                    None => self.missing_provider(name, *span),
                },
            }
        }
    }

    fn provider(&mut self, resolved: &ResolvedProvider<'c>, span: Option<Span>) {
        let slot = resolved.block.and_then(|block| self.graph.outline(resolved.module).providers.get(&block.name));
        if let Some(&slot) = slot {
            self.add(self.graph.node(resolved.module, slot), Link::Provider, span);
        }
    }

    fn missing_provider(&mut self, name: &ProviderName, span: Span) {
        let detail = format!("No `provider` block of this module, and none passed to it, is called {name}.");
        self.diagnostics.push(Diagnostic::error("Unknown provider configuration", detail).at(span));
    }

    fn add(&mut self, to: NodeId, link: Link, span: Option<Span>) {
        self.edges.push(Edge { to, link, span, key: InstanceKey::None });
    }
}
