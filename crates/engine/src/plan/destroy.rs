//! Plans the destruction of everything: first an ordinary plan, only to refresh, then a deletion for each object.

use craton_config::ModuleId;
use craton_model::addr::{AbsInstance, Mode, ProviderInstance, Selector};
use craton_model::plan::{Action, Plan};
use craton_model::provider::Remote;
use craton_model::state::{InstanceState, State};
use craton_syntax::Diagnostics;
use craton_value::Value;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::managed::guard;
use super::moves::Moves;
use super::passes::Pass;
use super::planner::{Findings, change, placed};
use super::{Group, blank, compare, outputs, selectors, setup};
use crate::graph::{Graph, NodeId};
use crate::object::Standing;
use crate::report::{Outcome, for_all};
use crate::schedule::{Job, Jobs};
use crate::walk::{Course, Walk};
use crate::{Engine, PlanOptions};

/// A stored instance that is to go.
struct Doomed<'a> {
    addr: AbsInstance,
    node: Option<NodeId>,
    provider: ProviderInstance,
    stored: &'a InstanceState,
    /// Whether it has been through its provider in this run.
    is_refreshed: bool,
}

pub fn run(engine: &Engine<'_>, state: &State, options: &PlanOptions, diagnostics: &mut Diagnostics) -> Plan {
    let graph = &engine.graph;
    let mut refreshed = match options.skip_refresh || state.is_empty() {
        true => {
            diagnostics.extend(selectors::unmatched(graph, None, state, options));
            state.clone()
        }
        false => compare(engine, state, options, &Pass::default(), diagnostics).plan.prior_state,
    };
    // As in the other engines, a move that the refresh made can imply another.
    let moves = match diagnostics.has_errors() {
        true => Moves::default(),
        false => Moves::apply(graph, &mut refreshed, options, diagnostics),
    };
    let mut plan = blank(engine, &refreshed, options);
    if diagnostics.has_errors() {
        return plan;
    }
    let (walk, doomed) = (Walk::new(engine, setup(&refreshed, options)), doomed(graph, &refreshed, options));
    let after = |(i, it): (usize, &Doomed<'_>)| Some((graph.find_provider(&it.provider.config)?, graph.len() + i));
    let edges: Vec<_> = doomed.iter().enumerate().filter_map(after).collect();
    let mut needed = vec![false; graph.len()];
    edges.iter().for_each(|&(provider, _)| needed[provider] = true);
    graph.mark_upstream(&mut needed);

    let findings = Mutex::new(Findings { changes: Vec::with_capacity(doomed.len()), ..Findings::default() });
    let start = |node: usize| match node.checked_sub(graph.len()) {
        Some(i) => delete(&walk, &doomed[i], moves.origin(&doomed[i].addr), &findings).map(|()| Vec::new()),
        None if needed[node] => as_stored(&walk, node),
        None => Ok(Vec::new()),
    };
    let subject = |i: usize| Some(doomed[i].addr.clone());
    let dag = &graph.dag(doomed.len(), &edges);
    let provider = &|i: usize| Some(&doomed[i].provider.config.source);
    walk.follow(Course { subject: &subject, provider, ..Course::new(dag, &|node| node >= graph.len(), &start) });
    diagnostics.extend(walk.diagnostics());
    findings.into_inner().enter(&mut plan);

    if options.targets.is_empty() && options.excludes.is_empty() {
        plan.outputs = refreshed.outputs.iter().map(|(name, old)| (name.clone(), outputs::deletion(old))).collect();
        // The root's outputs are the one kind of declaration whose instances are known without a walk.
        graph.outline(ModuleId::ROOT).outputs.values().for_each(|&node| walk.expect_checks(node));
    }
    plan.checks = walk.checks.results(graph);
    super::relevant::find(&walk, options, &mut plan);
    plan
}

/// Runs a node for the sake of a provider's configuration, which still sees the objects that are about to go.
pub fn as_stored<'w>(walk: &'w Walk<'w>, node: NodeId) -> Jobs<'w> {
    match walk.graph.resource(node) {
        Some(decl) if decl.mode() == Mode::Ephemeral => {
            walk.expand_resource(node, decl)?;
            Ok(walk.members(node).map(|it| Job::new(it.addr.clone(), move || it.open(&it.site()?, false))).collect())
        }
        Some(decl) => {
            walk.expand_from_state(node, decl);
            Ok(Vec::new())
        }
        None => walk.evaluate(node).map(|()| Vec::new()),
    }
}

fn delete(walk: &Walk<'_>, doomed: &Doomed<'_>, origin: Option<&AbsInstance>, findings: &Mutex<Findings>) -> Outcome {
    let decl = doomed.node.and_then(|node| walk.graph.resource(node));
    for_all(doomed.stored.objects(), |(deposed, object)| {
        let site = walk.site(&doomed.addr, deposed, doomed.provider.clone(), decl)?;
        if doomed.addr.resource.mode != Mode::Managed {
            let nothing = Remote { value: Value::NULL, ..site.absent() };
            findings.lock().changes.push(change(&site, None, Action::Delete, &nothing, nothing.clone()));
            return Ok(());
        }
        let prior = if doomed.is_refreshed { site.reload(object) } else { site.upgrade(object) }?;
        let after = Remote { private: site.plan_destroy(&prior)?, ..site.absent() };
        let upgraded = placed(walk.setup.state, &site, site.encode(&prior, Standing::of(object))?);
        let mut findings = findings.lock();
        findings.changes.push(change(&site, origin.cloned(), Action::Delete, &prior, after));
        findings.objects.extend(upgraded);
        decl.filter(|_| deposed.is_none()).map_or(Ok(()), |decl| guard(&site, decl))
    })
}

fn doomed<'a>(graph: &Graph<'_>, state: &'a State, options: &PlanOptions) -> Vec<Doomed<'a>> {
    let is_refreshed =
        !options.skip_refresh && !options.converge && options.targets.is_empty() && options.excludes.is_empty();
    let one = |(addr, resource, stored): (AbsInstance, &'a craton_model::state::ResourceState, &'a InstanceState)| {
        let node = graph.find_resource(&addr.config());
        let config = node.and_then(|node| graph.provider_of(node)).map_or(&resource.provider, |served| &served.config);
        let provider = ProviderInstance { config: config.clone(), key: stored.provider_key.clone() };
        Doomed { addr, node, provider, stored, is_refreshed }
    };
    let mut all: Vec<_> = state.instances().map(one).collect();
    // What depends on a target goes with it, and what an excluded object depends on stays with it.
    let mut keep = match (&options.targets[..], &options.excludes[..]) {
        ([], []) => return all,
        ([], excludes) => closure(&all, excludes, Direction::Dependencies).into_iter().map(|stays| !stays).collect(),
        (targets, _) => closure(&all, targets, Direction::Dependents),
    }
    .into_iter();
    all.retain(|_| keep.next().unwrap_or(false));
    all
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Dependents,
    Dependencies,
}

/// For each instance, whether stored dependencies lead to it from one of `start`.
fn closure(all: &[Doomed<'_>], start: &[Selector], direction: Direction) -> Vec<bool> {
    let groups = |it: &Doomed<'_>, own: bool| -> Vec<Group> {
        let dependencies = it.stored.objects().flat_map(|(_, object)| object.dependencies.iter());
        if own {
            Group::containing(&it.addr).into()
        } else {
            dependencies.map(|to| Group::named_by(&it.addr, to)).collect()
        }
    };
    let mut entered: FxHashMap<Group, Vec<usize>> = FxHashMap::default();
    for (i, it) in all.iter().enumerate() {
        groups(it, direction == Direction::Dependencies)
            .into_iter()
            .for_each(|it| entered.entry(it).or_default().push(i));
    }
    let mut stack: Vec<_> =
        (0..all.len()).filter(|&i| start.iter().any(|target| target.contains(&all[i].addr))).collect();
    let mut reached = FxHashSet::default();
    while let Some(i) = stack.pop() {
        if reached.insert(i) {
            stack.extend(
                groups(&all[i], direction == Direction::Dependents)
                    .iter()
                    .filter_map(|it| entered.remove(it))
                    .flatten(),
            );
        }
    }
    (0..all.len()).map(|i| reached.contains(&i)).collect()
}
