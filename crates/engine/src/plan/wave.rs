//! Plans one wave of a rollout, within what the approved plan allows.
//!
//! The instances of later waves keep their old values, so each dependent follows just as far as the wave takes it.
//! Nothing is refreshed, and a data source that the approved plan has read is not read again.

use craton_model::addr::{AbsInstance, Mode};
use craton_model::plan::{Action, Plan, Reason, ResourceChange};
use craton_model::provider::Remote;
use craton_model::state::State;
use craton_syntax::{Diagnostic, Diagnostics};
use rustc_hash::{FxHashMap, FxHashSet};

use super::passes::Pass;
use super::planner::Planner;
use super::{compare, deferral};
use crate::graph::Graph;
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
    /// By node: whether it depends on a rolled block.
    follows: Vec<bool>,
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
    let is_requested = |it: &&ResourceChange| it.cause.reason == Some(Reason::ReplaceByRequest) && index == 0;
    let requested = approved.changes.iter().filter(is_requested).map(|change| &change.addr);
    let options = PlanOptions {
        variables: inputs.clone(),
        targets: approved.targets.clone(),
        excludes: approved.excludes.clone(),
        replace: members.iter().chain(requested).cloned().collect(),
        is_later_round: true,
        skip_refresh: true,
        timestamp: approved.timestamp.clone(),
        ..PlanOptions::default()
    };
    let pass = Pass { deferred: deferral::origins(graph, approved), wave: Some(&wave), ..Pass::default() };
    let mut found = Diagnostics::new();
    let mut plan = compare(engine, state, &options, &pass, &mut found).plan;
    engine.pool.end_all();
    found.extend(plan.changes.iter_mut().filter_map(|change| wave.adopt(graph, change)));
    wave.hold_back(graph, &mut plan);
    plan.staging.waves = vec![members.clone()];
    // The approved plan has shown the warnings.
    if found.has_errors() { Err(found.into_iter().filter(Diagnostic::is_error).collect()) } else { Ok(plan) }
}

impl<'a> Wave<'a> {
    fn new(graph: &Graph<'_>, approved: &'a Plan, index: usize) -> Self {
        let numbered = approved.staging.waves.iter().enumerate();
        let turns: FxHashMap<_, _> = numbered.flat_map(|(turn, wave)| wave.iter().map(move |it| (it, turn))).collect();
        let rolled: FxHashSet<_> = turns.keys().filter_map(|addr| graph.find_resource(&addr.config())).collect();
        let follows = graph.depths(|node| rolled.contains(&node)).into_iter().map(|depth| depth > 0).collect();
        Wave { approved, index, turns, follows }
    }

    /// Whether the wave leaves an instance as the state has it.
    pub fn keeps(&self, member: &Member<'_>) -> bool {
        let is_stored = member.walk.setup.state.object(&member.addr, None).is_some();
        let has_work = |change: &ResourceChange| !matches!(change.action, Action::NoOp | Action::Delete);
        let is_due = self.index == 0 || self.follows[member.node] || member.decl.block.check.is_some();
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
        let is_allowed = match change.action {
            Action::Update => allowed == Action::Update || allowed == Action::Create || allowed.is_replace(),
            // An earlier wave has made the object that this one replaces.
            action if action.is_replace() && allowed == Action::Create => true,
            action => action == allowed,
        };
        // A dependent passes through values that lie between the old and the approved ones.
        let is_final = node.is_some_and(|node| !self.follows[node]) || self.turns.contains_key(&change.addr);
        let decl = node.and_then(|node| graph.resource(node));
        let fits = |(decl, approved): (&crate::graph::ResourceDecl<'_>, &ResourceChange)| {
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
