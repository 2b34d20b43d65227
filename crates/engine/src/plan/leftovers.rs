//! Plans the end of stored objects that the configuration no longer asks for: orphans and deposed objects.

use craton_config::Repetition;
use craton_model::addr::{AbsInstance, DeposedKey, InstanceKey, Mode, ProviderInstance};
use craton_model::plan::{Action, Reason};
use craton_model::provider::Remote;
use craton_model::state::Object;
use craton_syntax::Diagnostic;

use super::inventory::{Stored, removal};
use super::managed::guard;
use super::planner::Planner;
use crate::graph::NodeId;
use crate::object::{Site, Standing};
use crate::report::Outcome;
use crate::schedule::Job;

impl Planner<'_> {
    /// `node` is the resource's block, if it still has one.
    pub fn leftovers<'s>(&'s self, node: Option<NodeId>, (resource, stored): Stored<'s>) -> Vec<Job<'s>> {
        let served = node.and_then(|node| self.walk.graph.provider_of(node));
        let config = served.map_or(&stored.provider, |served| &served.config);
        let mut jobs = Vec::<Job<'s>>::new();
        for (key, instance) in &stored.instances {
            let addr = resource.instance(key.clone());
            let declared = node.is_some_and(|node| self.walk.member(node, &addr).is_some());
            if (declared && instance.deposed.is_empty()) || !self.selection.covers(node, &addr) {
                continue;
            }
            for (deposed, object) in instance.objects().filter(|(deposed, _)| deposed.is_some() || !declared) {
                let key = if served.is_none_or(|it| it.key.is_some()) {
                    instance.provider_key.clone()
                } else {
                    InstanceKey::None
                };
                let (addr, provider) = (addr.clone(), ProviderInstance { config: config.clone(), key });
                if resource.resource.mode == Mode::Managed {
                    jobs.push(Job::new(addr.clone(), move || self.leftover(node, &addr, deposed, provider, object)));
                } else {
                    self.findings.lock().objects.push((addr, deposed.cloned(), provider, None));
                }
            }
        }
        jobs
    }

    fn leftover(
        &self,
        node: Option<NodeId>,
        addr: &AbsInstance,
        deposed: Option<&DeposedKey>,
        provider: ProviderInstance,
        object: &Object,
    ) -> Outcome {
        let decl = node.and_then(|node| self.walk.graph.resource(node));
        let site = self.walk.site(addr, deposed, provider, decl)?;
        let prior = self.load(&site, object)?;
        self.store(&site, site.encode(&prior, Standing::of(object))?);
        if self.only_looks() || (prior.value.is_null() && deposed.is_none()) {
            return Ok(());
        }
        let (action, private) = match prior.value.is_null() {
            true => (Action::NoOp, Vec::new()),
            false if node.is_none() && self.is_forgotten(&site)? => (Action::Forget, Vec::new()),
            false => (Action::Delete, site.plan_destroy(&prior)?),
        };
        let mut change = self.change(&site, action, &prior, Remote { private, ..site.absent() });
        change.cause.reason = deposed.is_none().then(|| self.reason_to_delete(node, addr));
        self.add_change(node, change);
        match decl {
            Some(decl) if deposed.is_none() && self.heeds_prevent_destroy() => guard(&site, decl),
            _ => Ok(()),
        }
    }

    fn is_forgotten(&self, site: &Site<'_>) -> Outcome<bool> {
        let Some(removal) = removal(self.walk.graph, &site.addr) else { return Ok(false) };
        if removal.block.destroy.is_none() && self.options.dialect_is_guess {
            let detail = format!(
                "For a `removed` block that does not set `destroy`, Terraform destroys {} and OpenTofu only forgets it, \
                 and it is not clear which of them this folder is for. Set `destroy` in a `lifecycle` block, or set \
                 CRATON_DIALECT to opentofu or terraform.",
                site.addr
            );
            return Err(site.report.fail(Diagnostic::error("Dialect is unclear", detail).at(removal.block.span)));
        }
        Ok(!removal.block.destroy.unwrap_or(site.dialect.is_terraform()))
    }

    fn reason_to_delete(&self, node: Option<NodeId>, addr: &AbsInstance) -> Reason {
        let graph = self.walk.graph;
        let Some((node, decl)) = node.and_then(|node| Some((node, graph.resource(node)?))) else {
            return match self.moves.origin(addr) {
                Some(_) => Reason::DeleteBecauseNoMoveTarget,
                None => Reason::DeleteBecauseNoResourceConfig,
            };
        };
        match (&decl.block.repetition, &addr.key) {
            _ if self.walk.frame(graph.module(node), &addr.module).is_none() => Reason::DeleteBecauseNoModule,
            (Repetition::Count(_), InstanceKey::Int(_)) => Reason::DeleteBecauseCountIndex,
            (Repetition::ForEach(_), InstanceKey::Str(_)) => Reason::DeleteBecauseEachKey,
            (Repetition::Enabled(_), InstanceKey::None) => Reason::DeleteBecauseEnabledFalse,
            _ => Reason::DeleteBecauseWrongRepetition,
        }
    }
}
