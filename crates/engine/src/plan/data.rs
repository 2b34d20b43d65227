//! Reads data sources and opens ephemeral resources, unless they have to wait for the apply.

use std::sync::atomic::Ordering;

use craton_model::addr::Mode;
use craton_model::plan::{Action, Reason};
use craton_model::provider::Remote;
use craton_model::state::Object;
use craton_value::Value;

use super::planner::Planner;
use crate::graph::{Edge, Link, NodeId};
use crate::object::{Site, Standing};
use crate::report::Outcome;
use crate::walk::Member;

impl Planner<'_> {
    pub fn data(&self, member: &Member<'_>) -> Outcome {
        let site = member.site()?;
        member.preconditions()?;
        let config = member.config()?;
        let awaited = self.awaited(member);
        let (read, reason) = match awaited {
            _ if !config.is_wholly_known() => (None, Some(Reason::ReadBecauseConfigUnknown)),
            Some(_) => (None, Some(Reason::ReadBecauseDependencyPending)),
            None if member.decl.block.check.is_some() => {
                (member.read(&site, &config)?, Some(Reason::ReadBecauseCheckNested))
            }
            None => {
                let read = || Ok(Remote { value: site.read_data(&config)?, ..site.absent() });
                (Some(self.pass.read_once(&site, &config, read)?.value), None)
            }
        };
        let deferred = read.is_none() && reason != Some(Reason::ReadBecauseCheckNested);
        let object = Remote { value: read.unwrap_or_else(|| site.placeholder(&config)), ..site.absent() };
        let encoded = if deferred { None } else { site.encode(&object, Standing::default())? };
        encoded.iter().for_each(|encoded| self.note_reread(&site, encoded, &object));
        self.store(&site, encoded);
        member.set(if deferred && self.only_looks() { Value::NULL } else { object.value.clone() });
        if reason.is_some() && !self.only_looks() {
            let mut change = self.change(&site, Action::Read, &site.absent(), object.clone());
            change.previous_addr.take_if(|_| !deferred);
            change.cause.reason = reason;
            change.cause.waits_for = awaited.and_then(|node| self.walk.graph.resource_addr(node));
            self.add_change(Some(member.node), change);
        }
        member.postconditions(&object.value)
    }

    /// For `why`. With nothing stored yet, there is nothing that it could explain.
    fn note_reread(&self, site: &Site<'_>, encoded: &Object, now: &Remote) {
        let state = self.walk.setup.state;
        let stored = state.object(&site.addr, None);
        if state.resources.is_empty() || stored.is_some_and(|stored| stored.attributes == encoded.attributes) {
            return;
        }
        let then = stored.and_then(|stored| stored.decode(&site.schema).ok()).unwrap_or_else(|| site.null());
        let change = self.change(site, Action::Update, &Remote { value: then, ..site.absent() }, now.clone());
        self.findings.lock().rereads.push(change);
    }

    pub fn ephemeral(&self, member: &Member<'_>) -> Outcome {
        let (site, is_terraform) = (member.site()?, self.walk.context.config.dialect.is_terraform());
        member.open(&site, !is_terraform && self.awaited(member).is_some())?;
        if !is_terraform && !self.only_looks() {
            let nothing = Remote { value: Value::NULL, ..site.absent() };
            self.add_change(None, self.change(&site, Action::Open, &nothing, nothing.clone()));
        }
        Ok(())
    }

    /// A managed resource whose planned change could alter what a read finds.
    fn awaited(&self, member: &Member<'_>) -> Option<NodeId> {
        let graph = self.walk.graph;
        // Within a module, only a change in the same instance of that module counts.
        let is_pending = |&other: &NodeId| match graph.module(other) == member.frame.module {
            _ if graph.resource(other).is_none_or(|decl| decl.mode() != Mode::Managed) => false,
            true => member.frame.instances(graph.slot(other)).is_some_and(|it| it.pending.load(Ordering::SeqCst)),
            false => self.pending[other].load(Ordering::SeqCst),
        };
        // A condition may be about anything upstream.
        if member.decl.has_conditions() {
            return self.upstream.resources(member.node).find(is_pending);
        }
        let calls = graph.config.ancestors(member.frame.module).filter_map(|module| graph.call_node(module));
        // OpenTofu heeds an entry with a key only if the block itself names a resource with it.
        let heeds_key = move |node, to| {
            graph.config.dialect.is_terraform() || (node == member.node && graph.resource(to).is_some())
        };
        let depends_on = |node| {
            let counts = move |edge: &&Edge| {
                edge.link == Link::DependsOn || (edge.link == Link::DependsOnInstance && heeds_key(node, edge.to))
            };
            graph.edges(node).iter().filter(counts).map(|edge| edge.to)
        };
        let or_upstream =
            |named| Some(named).filter(is_pending).or_else(|| self.upstream.resources(named).find(is_pending));
        // What is upstream of a resource counts if a module call names it, and not if the block itself does.
        let own = depends_on(member.node).filter_map(|named| match graph.resource(named) {
            Some(_) => Some(named).filter(is_pending),
            None => or_upstream(named),
        });
        let mut through_depends_on = calls.flat_map(depends_on).filter_map(or_upstream).chain(own);
        let mut referenced =
            graph.edges(member.node).iter().filter(|edge| edge.link == Link::Reference).map(|edge| edge.to);
        referenced.find(is_pending).or_else(|| through_depends_on.next())
    }
}
