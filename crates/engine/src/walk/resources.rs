//! What every walk does with a resource block: expand it, and evaluate one instance's arguments and conditions.

use craton_config::Condition;
use craton_model::addr::{AbsInstance, AbsResource, DeposedKey, Mode, ProviderInstance};
use craton_model::check::CheckStatus;
use craton_model::plan::{Action, Plan};
use craton_syntax::{Diagnostic, Severity};
use craton_value::{Marks, Value};

use super::{Each, Expansion, Frame, Instances, Scope, Slot, Walk};
use crate::graph::{NodeId, ResourceDecl};
use crate::object::Site;
use crate::report::{self, Failed, Outcome, Report, for_all};

/// One instance of a resource block.
pub struct Member<'a> {
    pub walk: &'a Walk<'a>,
    pub node: NodeId,
    pub decl: &'a ResourceDecl<'a>,
    pub frame: &'a Frame,
    pub instances: &'a Instances,
    pub position: usize,
    pub each: Each,
    pub addr: AbsInstance,
}

impl<'e> Walk<'e> {
    /// Works out the instances of a resource in every frame of its module.
    pub fn expand_resource(&self, node: NodeId, decl: &ResourceDecl<'_>) -> Outcome {
        for_all(self.frames_of(node), |frame| {
            let expansion = self.scope(frame).expand(&decl.block.repetition)?;
            frame.set(self.graph.slot(node), Slot::Resource(Instances::new(expansion).into()));
            Ok(())
        })
    }

    /// Whether the walk has found out which instances a resource has.
    pub fn has_expanded(&self, node: NodeId) -> bool {
        let has_slot = |frame: &Frame| frame.instances(self.graph.slot(node)).is_some();
        self.is_expanded(self.graph.module(node)) && self.frames_of(node).iter().all(has_slot)
    }

    /// Takes the instances of a resource from the state, for when the configuration no longer has a say.
    pub fn expand_from_state(&self, node: NodeId, decl: &ResourceDecl<'_>) {
        for frame in self.frames_of(node) {
            let addr = AbsResource { module: frame.addr.clone(), resource: decl.block.addr.clone() };
            let keys = self.setup.state.resources.get(&addr).into_iter().flat_map(|stored| stored.instances.keys());
            let expansion = Expansion::covering(&decl.block.repetition, keys);
            frame.set(self.graph.slot(node), Slot::Resource(Instances::new(expansion).into()));
        }
    }

    pub fn members(&self, node: NodeId) -> impl Iterator<Item = Member<'_>> {
        self.frames_of(node).iter().flat_map(move |frame| (0..).map_while(move |i| self.member_at(node, frame, i)))
    }

    pub fn member_at<'a>(&'a self, node: NodeId, frame: &'a Frame, position: usize) -> Option<Member<'a>> {
        let (decl, instances) = (self.graph.resource(node)?, frame.instances(self.graph.slot(node))?);
        let each = (position < instances.expansion.len()).then(|| instances.expansion.each(position))?;
        let addr = AbsInstance { module: frame.addr.clone(), resource: decl.block.addr.clone(), key: each.key.clone() };
        Some(Member { walk: self, node, decl, frame, instances, position, each, addr })
    }

    /// The instance at an address, if the configuration declares it.
    pub fn member(&self, node: NodeId, addr: &AbsInstance) -> Option<Member<'_>> {
        let frame = self.frame(self.graph.module(node), &addr.module)?;
        self.member_at(node, frame, frame.instances(self.graph.slot(node))?.expansion.position(&addr.key)?)
    }

    pub fn frame(&self, module: craton_config::ModuleId, addr: &craton_model::addr::ModuleInstance) -> Option<&Frame> {
        let frames = self.frames(module);
        frames.binary_search_by(|frame| frame.addr.cmp(addr)).ok().map(|position| &frames[position])
    }

    /// The site of any object, whether or not the configuration still declares it.
    pub fn site(
        &self,
        addr: &AbsInstance,
        deposed: Option<&DeposedKey>,
        provider_addr: ProviderInstance,
        decl: Option<&'e ResourceDecl<'e>>,
    ) -> Outcome<Site<'_>> {
        let written = decl.map(|decl| (&decl.body, decl.block.span));
        let span = decl.map(|decl| decl.block.provider.span.unwrap_or(decl.block.span));
        let provider = self.provider(&provider_addr, addr, span)?;
        let provider = self.context.providers.stand_in(addr, &provider_addr.config, &provider).unwrap_or(provider);
        let source = &provider_addr.config.source;
        let schema = match decl.filter(|decl| decl.block.source == *source) {
            Some(decl) => decl.schema.clone(),
            None => (self.context.providers.resource(source, &addr.resource))
                .map_err(|problem| self.report.fail(report::diagnostic(problem).with_address(addr)))?,
        };
        Ok(Site {
            addr: addr.clone(),
            deposed: deposed.cloned(),
            schema,
            provider,
            throttle: self.throttles.of(source),
            interrupt: self.context.interrupt,
            meta: self.provider_meta(addr, &provider_addr)?,
            provider_addr,
            written,
            dialect: self.context.config.dialect,
            report: &self.report,
            observer: self.context.observer,
        })
    }

    fn provider_meta(&self, addr: &AbsInstance, provider: &ProviderInstance) -> Outcome<Option<Value>> {
        let config = self.context.config;
        let module =
            addr.module.steps().iter().try_fold(craton_config::ModuleId::ROOT, |id, it| config.child(id, &it.name));
        let meta = module.and_then(|module| self.graph.outline(module).provider_metas.get(&provider.config.source));
        let Some((schema, body)) = meta else { return Ok(None) };
        let constants = craton_eval::Variables::new::<&str>([], &self.library);
        self.report.capture(|diagnostics| Some(body.evaluate(&schema.block, &constants, diagnostics).unmark_deep()))
    }
}

impl<'a> Member<'a> {
    pub fn scope(&self) -> Scope<'_> {
        let memo = self.instances.expansion.sharing(&self.instances.memo);
        Scope { memo, ..self.walk.scope(self.frame) }.with_each(&self.each)
    }

    /// The scope of conditions and provisioners.
    pub fn scope_with_self<'s>(&'s self, value: &'s Value) -> Scope<'s> {
        let (scope, graph) = (self.scope(), self.walk.graph);
        // A block's own address means something different to each of its instances.
        let memo = scope.memo.filter(|_| !graph.decl(self.node).names_itself);
        Scope { memo, ..scope }.with_own(graph.slot(self.node), value)
    }

    pub fn site(&self) -> Outcome<Site<'a>> {
        let resolved = self.walk.graph.provider_of(self.node).ok_or(Failed)?;
        self.walk.site(&self.addr, None, self.scope().provider_instance(resolved)?, Some(self.decl))
    }

    /// The arguments. Those of a block whose result is stored may be ephemeral only where they are write-only.
    pub fn config(&self) -> Outcome<Value> {
        let (body, block) = (&self.decl.body, &self.decl.schema.block);
        let config = self.scope().evaluate_body(body, block)?;
        if self.decl.mode() == Mode::Ephemeral || !config.deep_marks().contains(Marks::EPHEMERAL) {
            return Ok(config);
        }
        self.walk.report.absorb(block.without_write_only(&config).marked_paths(Marks::EPHEMERAL).iter().map(
            |path| {
                let detail = "This argument is stored in plans and state. Only a write-only one can be ephemeral.";
                Diagnostic::error("Ephemeral value not allowed", detail).at(body.span_of(path)).with_address(&self.addr)
            },
        ))?;
        Ok(config.without_marks_deep(Marks::EPHEMERAL))
    }

    pub fn set(&self, value: Value) {
        self.instances.values[self.position].get_or_init(|| value);
    }

    /// Gives it the value that a plan has for it, if any.
    pub fn take_planned(&self, plan: &Plan) {
        let change = plan.change(&self.addr).filter(|change| !matches!(change.action, Action::Open | Action::Delete));
        change.into_iter().for_each(|change| self.set(self.decl.schema.block.mark_sensitive(&change.after)));
    }

    pub fn preconditions(&self) -> Outcome {
        self.test("Precondition failed", &self.decl.block.preconditions, &Value::DYNAMIC)
    }

    pub fn postconditions(&self, value: &Value) -> Outcome {
        self.test("Postcondition failed", &self.decl.block.postconditions, value)
    }

    fn test(&self, title: &str, conditions: &[Condition], value: &Value) -> Outcome {
        if conditions.is_empty() {
            return Ok(());
        }
        let checked = self.walk.checked(self.node, self.addr.to_string(), self.walk.severity());
        checked.test(title, conditions, self.scope_with_self(value))
    }

    /// Reads a data source. One in a `check` block fails only that check, and then gives `None`.
    pub fn read(&self, site: &Site<'_>, config: &Value) -> Outcome<Option<Value>> {
        let Some(check) = &self.decl.block.check else { return site.read_data(config).map(Some) };
        let (graph, report) = (self.walk.graph, Report::default());
        let value = Site { report: &report, ..site.clone() }.read_data(config).ok();
        let diagnostics = report.take();
        let message = diagnostics.iter().find(|it| it.is_error()).map(|it| format!("{}: {}", it.title, it.detail));
        if let Some(&slot) = graph.outline(self.frame.module).checks.get(&**check) {
            let status = if value.is_some() { CheckStatus::Pass } else { CheckStatus::Fail };
            let object = self.frame.qualify(format_args!("check.{check}"));
            self.walk.checks.record(graph.node(self.frame.module, slot), &object, status, message);
        }
        self.walk.report.absorb(diagnostics.into_iter().map(|it| Diagnostic { severity: Severity::Warning, ..it }))?;
        Ok(value)
    }
}
