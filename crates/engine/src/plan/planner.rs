//! The walk of a plan: hands each instance to the code for its kind, and collects what that finds.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use craton_model::addr::{AbsInstance, DeposedKey, InstanceKey, Mode, ProviderInstance};
use craton_model::plan::{Action, Cause, Invocation, Plan, PlanMode, ResourceChange};
use craton_model::provider::Remote;
use craton_model::state::{Object, State};
use craton_syntax::Diagnostic;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::inventory::Inventory;
use super::moves::Moves;
use super::passes::Pass;
use super::selectors::to_replace;
use super::turns::Turns;
use crate::PlanOptions;
use crate::graph::{Kind, NodeId, ResourceDecl, Selection, Upstream};
use crate::object::Site;
use crate::schedule::{Job, Jobs};
use crate::walk::{Course, Member, Walk};

pub struct Planner<'a> {
    pub walk: &'a Walk<'a>,
    pub options: &'a PlanOptions,
    pub pass: &'a Pass<'a>,
    pub replace: FxHashSet<AbsInstance>,
    pub selection: &'a Selection<'a>,
    pub moves: &'a Moves,
    pub upstream: Upstream,
    pub inventory: Inventory<'a>,
    /// By node: whether the plan does anything to one of the resource's objects.
    pub pending: Vec<AtomicBool>,
    pub findings: Mutex<Findings>,
}

/// An object at its place, or `None` to empty that place.
pub type Placed = (AbsInstance, Option<DeposedKey>, ProviderInstance, Option<Arc<Object>>);

#[derive(Default)]
pub struct Findings {
    pub changes: Vec<ResourceChange>,
    pub drift: Vec<ResourceChange>,
    pub rereads: Vec<ResourceChange>,
    pub invocations: Vec<Invocation>,
    /// What the state is to hold before the apply starts.
    pub objects: Vec<Placed>,
    /// The nodes that cannot be planned yet, with the reasons.
    pub deferred: Vec<(NodeId, String)>,
}

impl Findings {
    pub fn enter(self, plan: &mut Plan) {
        for (addr, deposed, provider, object) in self.objects {
            plan.prior_state.set_object(&addr, deposed.as_ref(), &provider, object);
        }
        (plan.changes, plan.drift, plan.invocations) = (self.changes, self.drift, self.invocations);
        plan.rereads = self.rereads;
        for changes in [&mut plan.changes, &mut plan.drift, &mut plan.rereads] {
            changes.sort_unstable_by(|a, b| (&a.addr, &a.deposed).cmp(&(&b.addr, &b.deposed)));
        }
        plan.invocations.sort_by_cached_key(|invocation| {
            let trigger = invocation.trigger.clone();
            (trigger.map(|it| (it.resource, it.event, it.block_index, it.action_index)), invocation.addr.clone())
        });
    }
}

impl<'a> Planner<'a> {
    pub fn new(
        walk: &'a Walk<'a>,
        options: &'a PlanOptions,
        pass: &'a Pass<'a>,
        selection: &'a Selection<'a>,
        moves: &'a Moves,
    ) -> Self {
        let is_origin = |node| selection.included[node] && walk.graph.asks_to_create_first(node);
        let origins: Vec<_> = (0..walk.graph.len()).map(is_origin).collect();
        let inventory = Inventory::new(walk.graph, walk.setup.state);
        let orphans = inventory.orphans.iter().map(|(addr, _)| addr.config()).collect();
        Planner {
            walk,
            options,
            pass,
            replace: to_replace(walk.setup.state, options),
            selection,
            moves,
            upstream: Upstream::for_plan(walk.graph, &origins, orphans),
            inventory,
            pending: (0..walk.graph.len()).map(|_| AtomicBool::new(false)).collect(),
            findings: Mutex::default(),
        }
    }

    pub fn run(self) -> Findings {
        let (graph, orphans) = (self.walk.graph, &self.inventory.orphans);
        // Each resource that has left the configuration is one more node, after the provider that the state names.
        let after = |(i, &(addr, stored)): (usize, &super::inventory::Stored<'_>)| {
            let covered = stored.instances.keys().any(|key| self.selection.covers(None, &addr.instance(key.clone())));
            Some((graph.find_provider(&stored.provider).filter(|_| covered)?, graph.len() + i))
        };
        let mut edges: Vec<_> = orphans.iter().enumerate().filter_map(after).collect();
        let mut needed = self.selection.included.clone();
        edges.iter().for_each(|&(provider, _)| needed[provider] = true);
        graph.mark_upstream(&mut needed);

        let (turns, first_end) = (self.turns(&needed), graph.len() + orphans.len());
        edges.extend(turns.edges(first_end));
        let start = |node: usize| match node.checked_sub(graph.len()) {
            Some(_) if node >= first_end => {
                self.walk.end_provider(turns.configs[node - first_end]);
                Ok(Vec::new())
            }
            Some(orphan) => Ok(self.leftovers(None, orphans[orphan])),
            None if needed[node] => self.start(node),
            None => Ok(Vec::new()),
        };
        let may_block = |node: usize| node < graph.len() && needed[node] && graph.resource(node).is_some();
        let dag = &graph.dag(orphans.len() + turns.configs.len(), &edges);
        let provider = &|orphan: usize| orphans.get(orphan).map(|(_, stored)| &stored.provider.source);
        self.walk.follow(Course { turn: &|node| turns.of(node), provider, ..Course::new(dag, &may_block, &start) });
        std::mem::take(&mut self.findings.lock())
    }

    fn turns(&self, needed: &[bool]) -> Turns<'_> {
        let graph = self.walk.graph;
        let served = |&node: &NodeId| Some((node, &graph.provider_of(node).filter(|_| needed[node])?.config));
        let orphans = (graph.len()..).zip(self.inventory.orphans.iter().map(|(_, stored)| &stored.provider));
        match self.options.mode {
            // Its second walk needs them all again.
            PlanMode::Destroy => Turns::default(),
            _ => Turns::new(graph.order.iter().filter_map(served).chain(orphans)),
        }
    }

    /// Nothing is to change, so the walk only finds out what is there.
    pub fn only_looks(&self) -> bool {
        self.options.mode == PlanMode::RefreshOnly || !self.options.invoke.is_empty()
    }

    pub fn heeds_prevent_destroy(&self) -> bool {
        self.options.mode != PlanMode::Destroy && !self.options.is_hypothetical
    }

    pub fn refreshes(&self, addr: &AbsInstance) -> bool {
        !self.options.skip_refresh && self.pass.refreshed.as_ref().is_none_or(|some| some.contains(addr))
    }

    pub fn start(&self, node: NodeId) -> Jobs<'_> {
        self.defer_unless_expandable(node)?;
        match &self.walk.graph.decl(node).kind {
            Kind::Resource(decl) => self.resource(node, decl),
            Kind::Triggers(block) => self.triggers(node - 1, block),
            _ => self.walk.evaluate(node).map(|()| Vec::new()),
        }
    }

    fn resource(&self, node: NodeId, decl: &ResourceDecl<'_>) -> Jobs<'_> {
        let walk = self.walk;
        // A mistake in a provider's configuration is one whether or not the block has instances.
        if let Some(resolved) = walk.graph.provider_of(node).filter(|resolved| resolved.key.is_none()) {
            let provider = ProviderInstance { config: resolved.config.clone(), key: InstanceKey::None };
            walk.provider(&provider, &decl.block.addr, Some(decl.block.span))?;
        }
        walk.expand_resource(node, decl)?;
        self.defer_unless_keyed(node)?;
        self.warn_of_unmatched_replacements(node, decl);
        let mut imports = self.imports(node)?;
        let members: Vec<_> = walk.members(node).filter(|it| self.selection.covers(Some(node), &it.addr)).collect();
        if decl.has_conditions() {
            walk.checks.expect(node, walk.members(node).map(|member| member.addr.to_string()));
        }
        let job = |member| -> Job<'_> {
            let member: Member<'_> = member;
            let importing = imports.remove(&member.addr);
            if let Some(wave) = self.pass.wave.filter(|wave| wave.keeps(&member)) {
                return Job::new(member.addr.clone(), move || self.keep(wave, &member));
            }
            Job::new(member.addr.clone(), move || match member.decl.mode() {
                Mode::Managed => self.managed(&member, importing),
                Mode::Data => self.data(&member),
                Mode::Ephemeral => self.ephemeral(&member),
                Mode::Action => self.action(&member),
            })
        };
        self.findings.lock().changes.reserve(members.len());
        let mut jobs: Vec<_> = members.into_iter().map(job).collect();
        jobs.extend(self.inventory.of(node).iter().flat_map(|&stored| self.leftovers(Some(node), stored)));
        Ok(jobs)
    }

    fn warn_of_unmatched_replacements(&self, node: NodeId, decl: &ResourceDecl<'_>) {
        for addr in self.options.replace.iter().filter(|addr| addr.resource == decl.block.addr && addr.key.is_none()) {
            if decl.block.repetition.is_keyed() && self.walk.frame(self.walk.graph.module(node), &addr.module).is_some()
            {
                let detail = format!("-replace takes one instance, and {addr} has many. Add a key in brackets.");
                self.walk.report.add(Diagnostic::warning("Nothing replaced", detail));
            }
        }
    }

    /// A change with no cause, for the caller to add to.
    pub fn change(&self, site: &Site<'_>, action: Action, before: &Remote, after: Remote) -> ResourceChange {
        change(site, self.moves.origin(&site.addr).cloned(), action, before, after)
    }

    pub fn add_change(&self, node: Option<NodeId>, change: ResourceChange) {
        if let Some(node) = node.filter(|_| !matches!(change.action, Action::NoOp | Action::Open)) {
            let graph = self.walk.graph;
            self.pending[node].store(true, Ordering::SeqCst);
            let frame = self.walk.frame(graph.module(node), &change.addr.module);
            if let Some(instances) = frame.and_then(|frame| frame.instances(graph.slot(node))) {
                instances.pending.store(true, Ordering::SeqCst);
            }
        }
        self.findings.lock().changes.push(change);
    }

    pub fn store(&self, site: &Site<'_>, object: Option<Arc<Object>>) {
        if let Some(placed) = placed(self.walk.setup.state, site, object) {
            self.findings.lock().objects.push(placed);
        }
    }
}

/// `None` if the state has just that, as it has for most objects.
pub fn placed(state: &State, site: &Site<'_>, object: Option<Arc<Object>>) -> Option<Placed> {
    let Site { addr, deposed, provider_addr: provider, .. } = site;
    let resource = state.resources.get(&addr.abs_resource()).filter(|it| it.provider == provider.config);
    let instance = resource.and_then(|it| it.instances.get(&addr.key)).filter(|it| it.provider_key == provider.key);
    let is_same = |(key, stored)| key == deposed.as_ref() && Some(stored) == object.as_ref();
    let is_stored = instance.is_some_and(|instance| instance.objects().any(is_same));
    (!is_stored).then(|| (addr.clone(), deposed.clone(), provider.clone(), object))
}

pub fn change(
    site: &Site<'_>,
    previous_addr: Option<AbsInstance>,
    action: Action,
    before: &Remote,
    after: Remote,
) -> ResourceChange {
    ResourceChange {
        addr: site.addr.clone(),
        previous_addr,
        deposed: site.deposed.clone(),
        provider: site.provider_addr.clone(),
        action,
        before: before.value.clone(),
        after: after.value,
        before_identity: before.identity.clone(),
        after_identity: after.identity,
        private: after.private,
        importing: None,
        cause: Cause::default(),
    }
}
