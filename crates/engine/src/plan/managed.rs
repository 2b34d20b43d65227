//! Plans one instance of a managed resource that the configuration declares.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use craton_config::{ReplaceTrigger, TriggerStep};
use craton_model::addr::{AbsResource, InstanceKey};
use craton_model::plan::{Action, Importing, PlanMode, Reason};
use craton_model::provider::Remote;
use craton_model::state::{Dependencies, Object};
use craton_syntax::Diagnostic;
use craton_value::Value;

use super::planner::Planner;
use crate::graph::ResourceDecl;
use crate::object::{Site, Standing, Wishes};
use crate::report::Outcome;
use crate::walk::{Member, Walk};

impl Planner<'_> {
    pub fn managed(&self, member: &Member<'_>, importing: Option<Importing>) -> Outcome {
        let (site, node) = (member.site()?, member.node);
        let stored = self.walk.setup.state.object(&member.addr, None);
        let importing = importing.filter(|_| stored.is_none());
        let prior = match (stored, &importing) {
            (Some(object), _) => self.load(&site, object)?,
            (None, Some(importing)) => site.import(importing, &member.config()?)?,
            (None, None) => site.absent(),
        };
        let configured = || self.upstream.dependencies(node);
        let mut standing = stored.map(|object| Standing::of(object)).unwrap_or_default();
        standing.create_before_destroy = self.upstream.creates_first(node).is_some();
        if self.refreshes(&member.addr) && stored.is_some() {
            standing.dependencies = merged(&standing.dependencies, &configured());
        }
        let planned = match self.only_looks() {
            true => member.preconditions().map(|()| (None, prior.value.clone())),
            false => self.decide(member, &site, &prior, &standing, importing.clone()),
        };
        // An object that changes gets its dependencies when that is applied.
        if let Ok((Some(Action::NoOp), _)) = planned {
            standing.dependencies = configured();
        }
        if stored.is_some() || importing.is_some() {
            self.store(&site, site.encode(&prior, standing)?);
        }
        let (_, value) = planned?;
        member.set(value.clone());
        member.postconditions(if value.is_null() { &Value::DYNAMIC } else { &value })
    }

    /// Upgrades and refreshes a stored object, and notes any drift.
    pub fn load(&self, site: &Site<'_>, object: &Object) -> Outcome<Remote> {
        let origin = self.moves.origin(&site.addr);
        let was = self.walk.setup.state.resources.get(&site.addr.abs_resource()).map(|stored| &stored.provider.source);
        let stored = match origin.map(|origin| &origin.resource.type_name).zip(was) {
            Some((type_name, source)) if **type_name != *site.type_name() => site.convert(object, source, type_name)?,
            _ => site.upgrade(object)?,
        };
        let real = match self.refreshes(&site.addr) {
            true => self.pass.read_once(site, &stored.value, || site.refresh(&stored))?,
            false => stored.clone(),
        };
        let drift = match real.value.is_null() {
            true => Some(Action::Delete),
            false if real.value.unmark_deep() != stored.value.unmark_deep() => Some(Action::Update),
            // Other plans show a move among their changes.
            false => (origin.is_some() && self.options.mode == PlanMode::RefreshOnly).then_some(Action::NoOp),
        };
        if let Some(action) = drift.filter(|_| site.deposed.is_none()) {
            let change = self.change(site, action, &stored, real.clone());
            self.findings.lock().drift.push(change);
        }
        Ok(real)
    }

    fn decide(
        &self,
        member: &Member<'_>,
        site: &Site<'_>,
        prior: &Remote,
        standing: &Standing,
        importing: Option<Importing>,
    ) -> Outcome<(Option<Action>, Value)> {
        let (block, graph) = (member.decl.block, self.walk.graph);
        let trigger = self.fired_trigger(member)?;
        member.preconditions()?;
        let wishes = Wishes {
            config: &member.config()?,
            ignore: &block.ignore_changes,
            force_replace: trigger.is_some() || self.replace.contains(&member.addr),
            is_immutable: self.options.immutable.iter().any(|selector| selector.contains(&member.addr)),
            create_before_destroy: standing.create_before_destroy,
        };
        let proposal = site.plan(prior, standing.tainted, &wishes)?;
        let (action, after) = (proposal.action, site.schema.block.mark_sensitive(&proposal.after.value));
        let mut change = self.change(site, action, prior, proposal.after);
        change.importing = importing;
        change.cause.reason = if trigger.is_some() { Some(Reason::ReplaceByTriggers) } else { proposal.reason };
        change.cause.replace_paths = proposal.replace_paths;
        change.cause.immutable_paths = proposal.immutable_paths;
        change.cause.trigger = trigger;
        let origin = self.upstream.creates_first(member.node).filter(|&it| action.is_replace() && it != member.node);
        change.cause.ordered_by = origin.and_then(|origin| graph.resource_addr(origin));
        self.add_change(Some(member.node), change);
        if action == Action::Update || action.is_replace() {
            member.instances.updated_from[member.position].get_or_init(|| prior.value.clone());
            member.instances.has_updated.store(true, Ordering::SeqCst);
        }
        if action.is_replace() && self.heeds_prevent_destroy() {
            guard(site, member.decl)?;
        }
        Ok((Some(action), after))
    }

    fn fired_trigger(&self, member: &Member<'_>) -> Outcome<Option<AbsResource>> {
        for trigger in &member.decl.block.replace_triggered_by {
            if has_fired(self.walk, member, trigger)? {
                return Ok(Some(AbsResource {
                    module: member.addr.module.clone(),
                    resource: trigger.resource.clone(),
                }));
            }
        }
        Ok(None)
    }
}

/// Fails if the block forbids the destruction of its objects.
pub fn guard(site: &Site<'_>, decl: &ResourceDecl<'_>) -> Outcome {
    if !decl.block.prevent_destroy {
        return Ok(());
    }
    let detail = format!(
        "The plan would destroy {}, whose block has `prevent_destroy`. Change what leads to that, leave the object \
         out with -exclude, or turn `prevent_destroy` off.",
        site.addr
    );
    Err(site.error("Object may not be destroyed", detail))
}

/// Only an update or a replacement counts, and if the entry names an attribute, only one that changes that.
fn has_fired(walk: &Walk<'_>, member: &Member<'_>, trigger: &ReplaceTrigger) -> Outcome<bool> {
    let slot = walk.graph.outline(member.frame.module).resources.get(&trigger.resource);
    let Some(instances) = slot.and_then(|&slot| member.frame.instances(slot)) else { return Ok(false) };
    let key = member.scope().known_key(trigger.key.as_ref())?;
    if key == InstanceKey::None && trigger.path.is_empty() && instances.expansion.len() > 0 {
        return Ok(instances.has_updated.load(Ordering::SeqCst));
    }
    let Some(position) = instances.expansion.position(&key) else {
        let resource = AbsResource { module: member.addr.module.clone(), resource: trigger.resource.clone() };
        let leaving = match key {
            InstanceKey::None => instances.pending.load(Ordering::SeqCst),
            _ => walk.setup.state.instance(&resource.instance(key.clone())).is_some(),
        };
        let detail = format!("{resource}{key} has no instance in this plan.");
        let error = Diagnostic::error("Invalid replace_triggered_by", detail).at(trigger.expr.span);
        return if leaving { Ok(false) } else { Err(walk.report.fail(error)) };
    };
    let (mut before, mut after) =
        (instances.updated_from[position].get().cloned(), instances.values[position].get().cloned());
    if before.is_none() || trigger.path.is_empty() {
        return Ok(before.is_some());
    }
    for step in &trigger.path {
        let key = match step {
            TriggerStep::Attr(name) => Value::string(name.clone()),
            TriggerStep::Index(key) => member.scope().evaluate(key)?,
        };
        let inside = |value: Option<Value>| craton_eval::index(&value?, &key).ok();
        (before, after) = (inside(before), inside(after));
    }
    Ok(before.map(|value| value.unmark_deep()) != after.map(|value| value.unmark_deep()))
}

fn merged(stored: &Dependencies, configured: &Dependencies) -> Dependencies {
    if stored == configured || stored.is_empty() {
        return configured.clone();
    }
    let by_text: BTreeMap<_, _> = stored.iter().chain(configured.iter()).map(|addr| (addr.to_string(), addr)).collect();
    by_text.into_values().cloned().collect()
}
