//! Plans one wave of a rollout, within what the approved plan allows.
//!
//! The instances of later waves keep their old values, so each dependent follows just as far as the wave takes it.
//! Nothing is refreshed, and a data source that the approved plan has read is not read again.

use craton_model::addr::{AbsInstance, Mode};
use craton_model::plan::{Action, Plan, Reason, ResourceChange};
use craton_model::provider::Remote;
use craton_model::state::State;
use craton_syntax::{Diagnostic, Diagnostics, Traversal};
use rustc_hash::{FxHashMap, FxHashSet};

use super::passes::Pass;
use super::planner::Planner;
use super::{compare, deferral};
use crate::graph::{Edge, Graph, Kind, NodeId, ResourceDecl};
use crate::object::check_compatible;
use crate::report::Outcome;
use crate::walk::Member;
use crate::{Engine, Inputs, PlanOptions};

pub struct Wave<'a> {
    approved: &'a Plan,
    /// From zero.
    index: usize,
    /// The wave of each instance that has one.
    turns: FxHashMap<&'a AbsInstance, usize>,
    /// By node: the last wave of the rolled instances that it depends on, if there are any.
    releases: Vec<Option<usize>>,
}

/// `state` is what the waves before have left.
pub fn wave(
    engine: &Engine<'_>,
    approved: &Plan,
    index: usize,
    state: &State,
    inputs: &Inputs,
) -> Result<Plan, Diagnostics> {
    let (graph, members) = (&engine.graph, &approved.staging.waves[index]);
    let wave = Wave::new(graph, approved, index);
    let options = PlanOptions {
        variables: inputs.clone(),
        targets: approved.targets.clone(),
        excludes: approved.excludes.clone(),
        replace: members.iter().chain(wave.owed_replacements(graph, state)).cloned().collect(),
        is_later_round: true,
        skip_refresh: true,
        timestamp: approved.timestamp.clone(),
        ..PlanOptions::default()
    };
    let attempt = |waiting: &dyn Fn(NodeId) -> bool| {
        let mut deferred = deferral::origins(graph, approved);
        let is_early =
            |&node: &NodeId| wave.releases[node] > Some(index) && !matches!(graph.decl(node).kind, Kind::Close(_));
        deferred.extend((0..graph.len()).filter(is_early).filter(|&it| waiting(it)).map(|it| (it, String::new())));
        let (pass, mut found) = (Pass { deferred, wave: Some(&wave), ..Pass::default() }, Diagnostics::new());
        let mut plan = compare(engine, state, &options, &pass, &mut found).plan;
        found.extend(plan.changes.iter_mut().filter_map(|change| wave.adopt(graph, change)));
        wave.hold_back(graph, &mut plan);
        plan.staging.waves = vec![members.clone()];
        // The approved plan has shown the warnings.
        if found.has_errors() { Err(found.into_iter().filter(Diagnostic::is_error).collect()) } else { Ok(plan) }
    };
    let once = wave.changing_once(graph);
    // Dependents that cannot be planned for a mix of old and new all wait, and the old objects with them.
    let plan = attempt(&|node| once.contains(&node)).or_else(|_: Diagnostics| attempt(&|_| true));
    engine.pool.end_all();
    plan
}

impl<'a> Wave<'a> {
    fn new(graph: &Graph<'_>, approved: &'a Plan, index: usize) -> Self {
        let numbered = approved.staging.waves.iter().enumerate();
        let turns: FxHashMap<_, _> = numbered.flat_map(|(turn, wave)| wave.iter().map(move |it| (it, turn))).collect();
        let (mut lasts, mut releases) = (vec![None; graph.len()], vec![None; graph.len()]);
        for (node, turn) in turns.iter().filter_map(|(addr, turn)| Some((graph.find_resource(&addr.config())?, *turn)))
        {
            lasts[node] = lasts[node].max(Some(turn));
        }
        for &node in &graph.order {
            releases[node] = graph.edges(node).iter().map(|edge| releases[edge.to].max(lasts[edge.to])).max().flatten();
        }
        Wave { approved, index, turns, releases }
    }

    /// The blocks with an object that is made just once: it is new, or is replaced for a reason of its own. That must
    /// be from the approved values, so such a block waits for all that it depends on.
    fn changing_once(&self, graph: &Graph<'_>) -> FxHashSet<NodeId> {
        let rolled: FxHashSet<_> = self.turns.keys().filter_map(|addr| graph.find_resource(&addr.config())).collect();
        let is_once = |(node, change): &(NodeId, &ResourceChange)| {
            let body = graph.resource(*node).map(|decl| &decl.body);
            let mut forcing = change
                .cause
                .replace_paths
                .iter()
                .flat_map(|it| body.into_iter().flat_map(|body| body.traversals_at(it)));
            let follows = |edge: &&Edge| self.releases[edge.to].is_some() || rolled.contains(&edge.to);
            let is_carried = |it: &Traversal| {
                &*it.root == "each"
                    || graph.edges(*node).iter().filter(follows).any(|edge| edge.span == Some(it.span()))
            };
            let is_own = change.cause.reason != Some(Reason::ReplaceByTriggers) && !forcing.any(is_carried);
            change.action == Action::Create || (change.action.is_replace() && is_own)
        };
        let located = self.approved.changes.iter().filter_map(|it| Some((graph.find_resource(&it.addr.config())?, it)));
        located.filter(is_once).map(|(node, _)| node).collect()
    }

    /// Those that only a flag or a trigger asks for, and that are still to be made now that their block is released.
    fn owed_replacements(&self, graph: &Graph<'_>, state: &State) -> impl Iterator<Item = &'a AbsInstance> {
        let is_owed = |change: &&ResourceChange| {
            let [then, now] =
                [&self.approved.prior_state, state].map(|it| it.object(&change.addr, None).map(|it| &it.attributes));
            let release = graph.find_resource(&change.addr.config()).and_then(|node| self.releases[node]);
            matches!(change.cause.reason, Some(Reason::ReplaceByRequest | Reason::ReplaceByTriggers))
                && (release.unwrap_or(0), then) == (self.index, now)
        };
        Vec::from_iter(self.approved.changes.iter().filter(is_owed).map(|change| &change.addr)).into_iter()
    }

    /// Whether the wave leaves an instance as the state has it.
    pub fn keeps(&self, member: &Member<'_>) -> bool {
        let is_stored = member.walk.setup.state.object(&member.addr, None).is_some();
        let has_work = |change: &ResourceChange| !matches!(change.action, Action::NoOp | Action::Delete);
        let is_due = self.index == 0 || self.releases[member.node].is_some() || member.decl.block.check.is_some();
        match self.turns.get(&member.addr) {
            Some(&turn) => turn != self.index,
            None => is_stored && !(is_due && self.approved.change(&member.addr).is_some_and(has_work)),
        }
    }

    fn waits(&self, addr: &AbsInstance) -> bool {
        self.turns.get(addr).is_some_and(|&turn| turn > self.index)
    }

    /// What the old objects of later waves depend on stays, and so do their siblings that are only to be destroyed.
    fn hold_back(&self, graph: &Graph<'_>, plan: &mut Plan) {
        let (mut standby, mut blocks) = (deferral::standby(graph, plan), FxHashSet::default());
        for addr in self.turns.keys().filter(|addr| self.waits(addr)) {
            plan.prior_state.instance(addr).into_iter().for_each(|instance| standby.add(addr, instance));
            blocks.insert(addr.config());
        }
        standby.hold_destroys(plan);
        plan.changes
            .retain(|it| it.action != Action::Delete || it.deposed.is_some() || !blocks.contains(&it.addr.config()));
    }

    /// Gives a replacement its approved order, or says why the change is not one that was approved.
    fn adopt(&self, graph: &Graph<'_>, change: &mut ResourceChange) -> Option<Diagnostic> {
        if change.addr.resource.mode != Mode::Managed || change.action == Action::NoOp || change.deposed.is_some() {
            return None;
        }
        let (node, approved) = (graph.find_resource(&change.addr.config()), self.approved.change(&change.addr));
        let allowed = approved.map_or(Action::NoOp, |approved| approved.action);
        if allowed.is_replace() && change.action.is_replace() {
            (change.action, change.cause.ordered_by) = (allowed, approved.and_then(|it| it.cause.ordered_by.clone()));
        }
        change.cause.goes_last = approved.is_some_and(|approved| approved.cause.goes_last);
        let is_allowed = change.action == allowed || (change.action == Action::Update && allowed.is_replace());
        // A dependent that changes in each wave passes through values that lie between the old and the approved ones.
        let is_final = node.is_some_and(|node| self.releases[node].is_none())
            || self.turns.contains_key(&change.addr)
            || change.action == Action::Create;
        let decl = node.and_then(|node| graph.resource(node));
        let fits = |(decl, approved): (&ResourceDecl<'_>, &ResourceChange)| {
            check_compatible(&decl.schema.block, &approved.after, &change.after).is_empty()
        };
        if is_allowed && (!is_final || decl.zip(approved).is_none_or(fits)) {
            return None;
        }
        let detail =
            format!("Wave {} would change {} in a way that the plan does not show.", self.index + 1, change.addr);
        Some(Diagnostic::error("Plan no longer holds", detail).at(decl.map(|decl| decl.block.span)))
    }
}

impl Planner<'_> {
    /// References read it from the state. Its conditions are for the new objects, so one that waits is spared them.
    pub fn keep(&self, wave: &Wave<'_>, member: &Member<'_>) -> Outcome {
        let stored = self.walk.setup.state.object(&member.addr, None);
        let Some(object) = stored.filter(|_| member.decl.has_conditions() && !wave.waits(&member.addr)) else {
            return Ok(());
        };
        let site = member.site()?;
        let kept = site.reload(object)?;
        let kept = Remote { value: site.schema.block.mark_sensitive(&kept.value), ..kept };
        self.add_change(None, self.change(&site, Action::NoOp, &kept, kept.clone()));
        Ok(())
    }
}
