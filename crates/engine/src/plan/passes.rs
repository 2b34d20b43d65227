//! Walks again for as long as a walk learns something that changes the next. An ordinary plan takes one walk.
//!
//! Only the last walk's plan and diagnostics count. What an earlier one has read is not read again.

use craton_model::addr::{AbsInstance, DeposedKey, Mode, ProviderConfig, Selector};
use craton_model::plan::{Action, PartialRefresh, Plan};
use craton_model::provider::Remote;
use craton_model::state::State;
use craton_syntax::Diagnostics;
use craton_value::Value;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::wave::Wave;
use super::{Group, compare};
use crate::graph::{Graph, NodeId, Upstream};
use crate::object::Site;
use crate::report::Outcome;
use crate::{Engine, PlanOptions};

/// What sets one walk apart from another with the same options.
#[derive(Default)]
pub struct Pass<'a> {
    /// `None` leaves it to the options.
    pub refreshed: Option<FxHashSet<AbsInstance>>,
    /// Nodes that are deferred whatever their values are, each with its reason.
    pub deferred: FxHashMap<NodeId, String>,
    pub wave: Option<&'a Wave<'a>>,
    /// `None` if no walk can follow.
    pub readings: Option<Mutex<Readings>>,
}

/// By object: what its provider was given, and its answer.
type Readings = FxHashMap<(AbsInstance, Option<DeposedKey>), (Value, Remote)>;

#[derive(Default)]
pub struct Walked {
    pub plan: Plan,
    /// The options, if a pattern has turned out to reach blocks in which it matches nothing.
    pub narrowed: Option<PlanOptions>,
    /// The providers whose configurations had unknown values.
    pub unsettled: Vec<ProviderConfig>,
}

impl Pass<'_> {
    pub fn read_once(&self, site: &Site<'_>, given: &Value, read: impl FnOnce() -> Outcome<Remote>) -> Outcome<Remote> {
        let Some(readings) = &self.readings else { return read() };
        let key = (site.addr.clone(), site.deposed.clone());
        let earlier = readings.lock().get(&key).filter(|(then, _)| then == given).map(|(_, found)| found.clone());
        earlier
            .map_or_else(|| read().inspect(|found| _ = readings.lock().insert(key, (given.clone(), found.clone()))), Ok)
    }

    /// People rely on planning with a provider whose configuration is unknown, so one is deferred only after an error.
    fn defer_providers(&mut self, graph: &Graph<'_>, unsettled: &[ProviderConfig]) -> bool {
        let before = self.deferred.len();
        let reason = "its configuration is not known until apply, and the plan fails without it";
        self.deferred
            .extend(unsettled.iter().filter_map(|it| graph.find_provider(it)).map(|node| (node, reason.into())));
        self.deferred.len() > before
    }

    /// Adds what changes, and what that depends on. Gives whether any of it is new.
    fn refresh_more(&mut self, graph: &Graph<'_>, plan: &Plan) -> bool {
        let Some(refreshed) = &mut self.refreshed else { return false };
        let (upstream, state) = (Upstream::for_apply(graph, plan), &plan.prior_state);
        let (mut wanted, mut needed) = (FxHashSet::default(), FxHashSet::default());
        for change in plan.changes.iter().filter(|change| !matches!(change.action, Action::NoOp | Action::Open)) {
            wanted.insert(&change.addr);
            let configured = graph.find_resource(&change.addr.config()).map(|node| upstream.dependencies(node));
            let stored = state.object(&change.addr, change.deposed.as_ref()).map(|object| &object.dependencies);
            let dependencies = configured.iter().chain(stored).flat_map(|list| list.iter());
            needed.extend(dependencies.map(|dependency| Group::named_by(&change.addr, dependency)));
        }
        let is_due =
            |addr: &AbsInstance| wanted.contains(addr) || Group::containing(addr).iter().any(|it| needed.contains(it));
        let before = refreshed.len();
        refreshed.extend(managed(state).filter(is_due));
        refreshed.len() > before
    }
}

fn managed(state: &State) -> impl Iterator<Item = AbsInstance> {
    state.instances().map(|(addr, ..)| addr).filter(|addr| addr.resource.mode == Mode::Managed)
}

pub fn run(engine: &Engine<'_>, state: &State, options: &PlanOptions, diagnostics: &mut Diagnostics) -> Plan {
    let is_open = |selector: &Selector| matches!(selector, Selector::Like(pattern) if pattern.may_overreach());
    let may_repeat =
        options.minimal_refresh || options.converge || options.targets.iter().chain(&options.excludes).any(is_open);
    let refreshed = options.minimal_refresh.then(FxHashSet::default);
    let mut pass = Pass { refreshed, readings: may_repeat.then(Mutex::default), ..Pass::default() };
    let mut narrowed = None;
    loop {
        let mut found = Diagnostics::new();
        let mut walked = compare(engine, state, narrowed.as_ref().unwrap_or(options), &pass, &mut found);
        let has_learnt = walked.narrowed.take().map(|options| narrowed = Some(options)).is_some()
            || (options.converge && found.has_errors() && pass.defer_providers(&engine.graph, &walked.unsettled))
            || pass.refresh_more(&engine.graph, &walked.plan);
        if !has_learnt || engine.context.interrupt.is_set() {
            let counts = |them: FxHashSet<_>| PartialRefresh { refreshed: them.len(), total: managed(state).count() };
            walked.plan.staging.partial_refresh = pass.refreshed.map(counts);
            diagnostics.extend(found);
            return walked.plan;
        }
    }
}
