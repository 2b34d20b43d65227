//! What the steps of an apply do.

use std::sync::Arc;

use craton_config::When;
use craton_model::addr::{DeposedKey, Mode};
use craton_model::event::{Event, Work};
use craton_model::plan::{Action, Invocation, ResourceChange};
use craton_model::provider::Remote;
use craton_model::state::{InstanceState, Object};
use craton_model::store::{Intent, StoreError};
use craton_syntax::Diagnostic;
use craton_value::Value;

use super::Applier;
use super::clues::clues;
use super::steps::deposed_key;
use crate::graph::NodeId;
use crate::object::{Site, Standing, Wishes};
use crate::report::{Failed, Outcome};
use crate::walk::Member;

impl Applier<'_> {
    pub fn write(&self, node: NodeId, change: &ResourceChange) -> Outcome {
        let member = self.member(node, &change.addr)?;
        member.preconditions()?;
        let value = match change.action {
            Action::NoOp => change.after.clone(),
            Action::Read => self.read(&member, change)?,
            _ => self.make(&member, change)?,
        };
        member.set(value.clone());
        member.postconditions(&value)
    }

    fn member(&self, node: NodeId, addr: &craton_model::addr::AbsInstance) -> Outcome<Member<'_>> {
        self.walk.member(node, addr).ok_or_else(|| {
            let detail =
                format!("The plan has {addr}, and `count`, `for_each` or `enabled` now gives no such instance.");
            let span = self.walk.graph.resource(node).map(|decl| decl.block.span);
            self.walk.report.fail(Diagnostic::error("Plan no longer holds", detail).at(span))
        })
    }

    /// Everything upstream is done, so an unknown here is something that -target or -exclude left out.
    fn known_config(&self, member: &Member<'_>, site: &Site<'_>) -> Outcome<Value> {
        let config = member.config()?;
        if config.is_wholly_known() {
            return Ok(config);
        }
        Err(site
            .error("Argument is still unknown", "It refers to something that does not exist and is not in the plan."))
    }

    fn read(&self, member: &Member<'_>, change: &ResourceChange) -> Outcome<Value> {
        let site = self.walk.site(&change.addr, None, change.provider.clone(), Some(member.decl))?;
        let config = self.known_config(member, &site)?;
        let Some(value) = member.read(&site, &config)? else { return Ok(site.placeholder(&config)) };
        let object = site.encode(&Remote { value: value.clone(), ..site.absent() }, Standing::default())?;
        self.edit(change, None, |instance| instance.current = object).map(|()| value)
    }

    /// Plans again with everything known, and if that agrees with the saved plan, creates or updates.
    fn make(&self, member: &Member<'_>, change: &ResourceChange) -> Outcome<Value> {
        let site = self.walk.site(&change.addr, None, change.provider.clone(), Some(member.decl))?;
        let (action, prior) = match self.ledger.get(&change.addr).current.filter(|_| change.action == Action::Update) {
            Some(object) => (Action::Update, existing(change, object.private.clone())),
            None => (Action::Create, site.absent()),
        };
        let create_before_destroy = self.steps.creating_first.contains(&change.addr);
        let (config, ignore) = (&self.known_config(member, &site)?, &member.decl.block.ignore_changes);
        let wishes = Wishes { config, ignore, force_replace: false, is_immutable: false, create_before_destroy };
        let now = site.plan(&prior, false, &wishes)?;
        site.confirm(action, &change.after, &now)?;
        if now.action == Action::NoOp {
            return Ok(prior.value);
        }
        let work = if action == Action::Create { Work::Create } else { Work::Update };
        let carry_out = || self.carry_out(member, &site, change, &prior.value, &now.after, config);
        site.observed(work, &site.schema.block.mark_sensitive(&prior.value), carry_out, |value| value)
    }

    fn carry_out(
        &self,
        member: &Member<'_>,
        site: &Site<'_>,
        change: &ResourceChange,
        before: &Value,
        planned: &Remote,
        config: &Value,
    ) -> Outcome<Value> {
        let action = if before.is_null() { Action::Create } else { Action::Update };
        let create_before_destroy = self.steps.creating_first.contains(&change.addr);
        let intent = self.intend(site, action, config, !member.decl.provisioners.is_empty())?;
        let mut aftermath = site.apply(before, planned, config);
        let sets_aside = change.action == Action::CreateThenDelete;
        let is_old = action == Action::Create && self.is_old_again(site, change, config, &mut aftermath);
        let provisioners = || member.decl.provisioners.iter().filter(|it| it.block.when == When::Create);
        let provisioning = action == Action::Create && provisioners().next().is_some();
        // Until its provisioners have run, a new object is not to be trusted, should this process die.
        let tainted = if aftermath.outcome.is_ok() { provisioning } else { action == Action::Create && !is_old };
        let standing =
            Standing { tainted, dependencies: self.upstream.dependencies(member.node), create_before_destroy };
        let object = aftermath.object.as_ref().map(|object| site.encode(object, standing)).transpose()?.flatten();
        self.edit(change, intent, |instance| {
            let displaced = object.clone().and_then(|object| instance.current.replace(object));
            if sets_aside && !is_old {
                instance.deposed.extend(displaced.map(|old| (deposed_key(self.plan, &change.addr), old)));
            }
        })?;
        aftermath.outcome?;
        let value = aftermath.object.ok_or(Failed)?.value;
        if provisioning {
            // The object exists, so its conditions are tested even if a provisioner fails.
            self.provision(&change.addr, provisioners(), member.scope_with_self(&value))
                .inspect_err(|_| _ = member.postconditions(&value))?;
            let sound = object.map(|object| Arc::new(Object { tainted: false, ..Object::clone(&object) }));
            self.edit(change, None, |instance| instance.current = sound)?;
        }
        Ok(value)
    }

    pub fn destroy(&self, change: &ResourceChange, deposed: Option<&DeposedKey>) -> Outcome {
        let instance = self.ledger.get(&change.addr);
        let Some((_, object)) = instance.objects().find(|(key, _)| *key == deposed) else { return Ok(()) };
        if change.action == Action::Forget {
            self.walk.context.observer.observe(Event::Forgot { addr: &change.addr });
        }
        if change.action == Action::Forget || change.addr.resource.mode != Mode::Managed {
            return self.edit(change, None, |instance| put(instance, deposed, None));
        }
        let graph = self.walk.graph;
        let node = graph.find_resource(&change.addr.config());
        let site =
            self.walk.site(&change.addr, deposed, change.provider.clone(), node.and_then(|it| graph.resource(it)))?;
        let before = site.schema.block.mark_sensitive(&change.before);
        let delete = || self.delete(&site, change, node, object).map(|()| site.null());
        site.observed(Work::Delete, &before, delete, |value| value).map(drop)
    }

    fn delete(&self, site: &Site<'_>, change: &ResourceChange, node: Option<NodeId>, object: &Object) -> Outcome {
        let deposed = site.deposed.as_ref();
        if self.has_vanished(site, change, object)? {
            return self.edit(change, None, |instance| put(instance, deposed, None));
        }
        let provisioned = deposed.is_none_or(|key| self.is_set_aside_unasked(site, key, object))
            && !object.tainted
            && self.provision_before_destroy(site, change, node)?;
        // What a replacement saved is the provider's note for the new object.
        let private = match change.action.is_replace() {
            true => site.plan_destroy(&existing(change, object.private.clone()))?,
            false => change.private.clone(),
        };
        let intent = self.intend(site, Action::Delete, &site.null(), provisioned)?;
        let planned = Remote { private, identity: change.before_identity.clone(), ..site.absent() };
        let aftermath = site.apply(&change.before, &planned, &site.null());
        let left = aftermath.object.as_ref().map(|left| site.encode(left, Standing::of(object))).transpose()?;
        self.edit(change, intent, |instance| left.into_iter().for_each(|left| put(instance, deposed, left)))?;
        aftermath.outcome
    }

    pub fn invoke(&self, node: NodeId, invocation: &Invocation) -> Outcome {
        let (member, observer) = (self.member(node, &invocation.addr)?, self.walk.context.observer);
        let site = self.walk.site(&invocation.addr, None, invocation.provider.clone(), Some(member.decl))?;
        let config = self.known_config(&member, &site)?.unmark_deep();
        self.ledger.may_start().map_err(|error| self.store_failed(error))?;
        observer.observe(Event::InvokeStarted { invocation });
        let progress = |message: &str| observer.observe(Event::InvokeOutput { invocation, message });
        let outcome = site.problems(site.provider.invoke_action(site.type_name(), &config, &progress));
        observer.observe(Event::InvokeEnded { invocation, ok: outcome.is_ok() });
        outcome
    }

    /// Provisioners act on the world even where the provider does not, so their object has to reach the disk too.
    fn intend(&self, site: &Site<'_>, action: Action, config: &Value, provisioned: bool) -> Outcome<Option<Intent>> {
        if self.walk.context.interrupt.is_set() {
            return Err(Failed);
        }
        let intent = || {
            let clues = if action == Action::Create { clues(&site.schema.block, config) } else { Vec::new() };
            Intent { addr: site.addr.clone(), deposed: site.deposed.clone(), action, clues }
        };
        let intent = (provisioned || site.provider.has_effects()).then(intent);
        let allowed = intent.as_ref().map_or_else(|| self.ledger.may_start(), |intent| self.ledger.intend(intent));
        allowed.map(|()| intent).map_err(|error| self.store_failed(error))
    }

    fn edit(&self, change: &ResourceChange, settles: Option<Intent>, edit: impl FnOnce(&mut InstanceState)) -> Outcome {
        self.ledger.edit(&change.addr, &change.provider, settles, edit).map_err(|error| self.store_failed(error))
    }

    pub fn store_failed(&self, error: StoreError) -> Failed {
        self.walk.report.fail(Diagnostic::error(error.title, error.detail))
    }
}

pub fn existing(change: &ResourceChange, private: Vec<u8>) -> Remote {
    Remote { value: change.before.clone(), private, identity: change.before_identity.clone() }
}

fn put(instance: &mut InstanceState, deposed: Option<&DeposedKey>, object: Option<Arc<Object>>) {
    match (deposed, object) {
        (None, object) => instance.current = object,
        (Some(key), Some(object)) => _ = instance.deposed.insert(key.clone(), object),
        (Some(key), None) => _ = instance.deposed.remove(key),
    }
}
