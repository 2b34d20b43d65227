//! The causes of what happens to an instance.

use craton_config::Repetition;
use craton_model::addr::{AbsInstance, InstanceKey, Mode, ModuleInstance, Resource};
use craton_model::explanation::Kind;
use craton_model::plan::{Action, PlanMode, Reason, ResourceChange};
use craton_value::Value;

use super::expressions::{At, Operand};
use super::values::Wanted;
use super::{FactId, Tracer, Weight};
use crate::object::differences;
use crate::walk::{Frame, Member, repetition_argument};

impl<'a> Tracer<'a> {
    pub(super) fn member(&self, addr: &AbsInstance) -> Option<Member<'a>> {
        self.walk.member(self.walk.graph.find_resource(&addr.config())?, addr)
    }

    pub(super) fn changes_of(
        &self,
        module: &ModuleInstance,
        resource: &Resource,
    ) -> impl Iterator<Item = &'a ResourceChange> + use<'a> {
        let first = AbsInstance { module: module.clone(), resource: resource.clone(), key: InstanceKey::None };
        let from = &self.plan.changes[self.plan.changes.partition_point(|change| change.addr < first)..];
        from.iter().take_while(move |it| it.addr.resource == first.resource && it.addr.module == first.module)
    }

    pub(super) fn change(&mut self, change: &'a ResourceChange) -> FactId {
        if let Some(&known) = self.changes.get(&(&change.addr, &change.deposed)) {
            return known;
        }
        let (addr, graph) = (&change.addr, self.walk.graph);
        let (kind, verb) = match change.action {
            Action::Create => (Kind::Change, "is created"),
            Action::Read => (Kind::Change, "is read during the apply"),
            Action::Update if addr.resource.mode == Mode::Data => (Kind::DataSource, "reads something new"),
            Action::Update => (Kind::Change, "is updated"),
            Action::DeleteThenCreate | Action::CreateThenDelete => (Kind::Change, "is replaced"),
            Action::Delete if change.deposed.is_some() => (Kind::Change, "has a deposed object destroyed"),
            Action::Delete => (Kind::Change, "is destroyed"),
            Action::Forget => (Kind::Change, "is forgotten"),
            _ if change.importing.is_some() => (Kind::Block, "is imported, by an `import` block"),
            _ if change.previous_addr.is_some() => (Kind::Block, "only moves in the state"),
            Action::NoOp | Action::Open => (Kind::Unchanged, "does not change"),
        };
        let span = graph.find_resource(&addr.config()).and_then(|node| graph.resource(node)).map(|it| it.block.span);
        let fact = self.add(kind, addr, format!("{addr} {verb}"), span);
        self.changes.insert((addr, &change.deposed), fact);
        self.open.push((fact, change, None));
        fact
    }

    pub(super) fn causes_of_change(&mut self, change: &'a ResourceChange) -> Vec<FactId> {
        let (addr, cause) = (&change.addr, &change.cause);
        let only = |this: &mut Self, kind, text: &str| vec![this.add(kind, addr, text.into(), None)];
        let mut causes = match (change.action, cause.reason) {
            (Action::NoOp | Action::Open, ..) => Vec::new(),
            _ if self.plan.mode == PlanMode::Destroy => only(self, Kind::Request, "the plan is to destroy"),
            _ if change.deposed.is_some() => only(self, Kind::Tainted, "an earlier replacement has left it behind"),
            (Action::Forget, ..) => only(self, Kind::Block, "a `removed` block names it"),
            (Action::Create, ..) => self.causes_of_creation(change),
            (Action::Delete, ..) => self.causes_of_deletion(change),
            (Action::Read, ..) => self.causes_of_delay(change),
            (Action::Update, ..) => self.arguments(change, differences(&change.before, &change.after)),
            (_, Some(Reason::ReplaceBecauseTainted)) => only(self, Kind::Tainted, "it is tainted"),
            (_, Some(Reason::ReplaceByTriggers)) => self.trigger(change).into_iter().collect(),
            (_, Some(Reason::ReplaceByRequest)) if cause.immutable_paths.is_empty() => {
                only(self, Kind::Request, "-replace names it")
            }
            (_, Some(Reason::ReplaceByRequest)) => {
                let arguments = self.arguments(change, cause.immutable_paths.clone());
                [arguments, only(self, Kind::Request, "-immutable allows it no update")].concat()
            }
            _ => cause.replace_paths.iter().map(|path| self.attribute(change, path, true)).collect(),
        };
        if let Some(twin) = cause.why.as_ref().filter(|_| !change.action.is_replace()) {
            // That a block has come or gone says nothing more.
            causes.retain(|&fact| self.facts[fact].kind != Kind::Block);
            causes.extend(only(self, Kind::Rename, twin));
        }
        causes.extend(self.inherited_order(change));
        causes
    }

    fn inherited_order(&mut self, change: &ResourceChange) -> Option<FactId> {
        let (origin, graph) = (change.cause.ordered_by.as_ref()?, self.walk.graph);
        let node = graph.find_resource(origin);
        let how = match node.is_some_and(|node| graph.asks_to_create_first(node)) {
            true => "has create_before_destroy",
            false => "keeps its old objects until the new ones exist",
        };
        let text = format!("{origin} depends on it and {how}, so it is created first");
        Some(self.add(
            Kind::CreateBeforeDestroy,
            origin,
            text,
            node.and_then(|it| graph.resource(it)).map(|it| it.block.span),
        ))
    }

    fn trigger(&mut self, change: &ResourceChange) -> Option<FactId> {
        let (named, member) = (change.cause.trigger.as_ref()?, self.member(&change.addr)?);
        let entry = member.decl.block.replace_triggered_by.iter().find(|entry| entry.resource == named.resource)?;
        let has_fired = |it: &&ResourceChange| it.action == Action::Update || it.action.is_replace();
        let keyed = member
            .scope()
            .key(entry.key.as_ref())
            .ok()
            .flatten()
            .and_then(|key| self.plan.change(&named.instance(key)));
        let fired = keyed.filter(has_fired).or_else(|| self.changes_of(&named.module, &named.resource).find(has_fired));
        let fact =
            self.add(Kind::Flow, named, format!("its replace_triggered_by names {named}"), Some(entry.expr.span));
        let cause = fired.map(|fired| self.change(fired));
        Some(self.caused(fact, cause))
    }

    fn causes_of_creation(&mut self, change: &ResourceChange) -> Vec<FactId> {
        let (addr, state) = (&change.addr, &self.plan.prior_state);
        if self.plan.drift_of(addr).is_some_and(|drift| drift.action == Action::Delete) {
            return vec![self.add(Kind::Drift, addr, format!("{addr} has been deleted outside"), None)];
        }
        let Some(member) = self.member(addr) else { return Vec::new() };
        let has_siblings = state.resources.contains_key(&addr.abs_resource());
        let is_module_new = !addr.module.is_root()
            && state.resources_from(&addr.module).next().is_none_or(|it| it.0.module != addr.module);
        let expansion = match is_module_new {
            _ if state.is_empty() => None,
            true => self.expansion_of_call(&addr.module, "gives"),
            false => self.expansion(member.frame, &member.decl.block.repetition, addr, "gives"),
        };
        match expansion {
            Some((fact, weight)) if has_siblings || weight >= Weight::Given => vec![fact],
            _ => vec![self.add(
                Kind::Block,
                addr,
                "it is in the configuration, and not in the state".into(),
                Some(member.decl.block.span),
            )],
        }
    }

    fn causes_of_deletion(&mut self, change: &ResourceChange) -> Vec<FactId> {
        let (addr, graph) = (&change.addr, self.walk.graph);
        let expansion = graph.find_resource(&addr.config()).and_then(|node| {
            match self.walk.frame(graph.module(node), &addr.module) {
                Some(frame) => self.expansion(frame, &graph.resource(node)?.block.repetition, addr, "no longer gives"),
                None => self.expansion_of_call(&addr.module, "no longer gives"),
            }
        });
        let gone = |this: &mut Self| this.add(Kind::Block, addr, "it is no longer in the configuration".into(), None);
        vec![expansion.map_or_else(|| gone(self), |(fact, _)| fact)]
    }

    /// Of the innermost call around `module` that has an argument for it, and whose caller exists.
    fn expansion_of_call(&mut self, module: &ModuleInstance, verb: &str) -> Option<(FactId, Weight)> {
        let (walk, config) = (self.walk, self.walk.context.config);
        std::iter::successors(Some(module.clone()), ModuleInstance::parent).find_map(|instance| {
            let (parent, call) = config.call(config.find(&instance.path())?)?;
            self.expansion(walk.frame(parent, &instance.parent()?)?, &call.repetition, &instance, verb)
        })
    }

    fn expansion(
        &mut self,
        frame: &Frame,
        repetition: &Repetition,
        instance: &dyn ToString,
        verb: &str,
    ) -> Option<(FactId, Weight)> {
        let ((name, expr, _), instance) = (repetition_argument(repetition)?, instance.to_string());
        let at = At { scope: self.walk.scope(frame), for_each: None };
        let wanted = Wanted::new(&format!("`{name}`"), None, false);
        let leads = self.remembered(format!("{} {:?}", frame.addr, expr.span), |this| {
            let leads = this.trace(at, expr, wanted.clone());
            if leads.is_empty() { vec![this.written(at, expr.span, &wanted)] } else { leads }
        });
        let fact = self.add(Kind::Flow, &instance, format!("`{name}` {verb} {instance}"), Some(expr.span));
        Some((self.caused(fact, leads.iter().map(|lead| lead.fact)), leads.first()?.weight))
    }

    fn causes_of_delay(&mut self, change: &ResourceChange) -> Vec<FactId> {
        let (addr, Some(member)) = (&change.addr, self.member(&change.addr)) else { return Vec::new() };
        if change.cause.reason == Some(Reason::ReadBecauseConfigUnknown) {
            let at = At { scope: member.scope(), for_each: member.decl.block.repetition.expr() };
            let operands: Vec<_> = member.decl.body.traversals().into_iter().map(Operand::Reference).collect();
            let is_hidden = !change.after.deep_marks().is_empty();
            let wanted = Wanted::new(&addr.to_string(), None, is_hidden);
            return self.among(at, &operands, &Value::DYNAMIC, &wanted).iter().map(|lead| lead.fact).collect();
        }
        let Some(awaited) = &change.cause.waits_for else {
            return vec![self.add(Kind::Block, addr, "it is in a `check` block".into(), None)];
        };
        let frames = self.walk.context.config.find(&awaited.module).map_or(&[][..], |module| self.walk.frames(module));
        let modules = [&addr.module].into_iter().chain(frames.iter().map(|frame| &frame.addr));
        let pending =
            modules.flat_map(|module| self.changes_of(module, &awaited.resource)).find(|it| it.action != Action::NoOp);
        pending.map(|pending| self.change(pending)).into_iter().collect()
    }
}
