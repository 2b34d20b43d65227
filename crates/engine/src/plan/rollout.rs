//! For `-immutable` and `-rollout`: chooses the instances that go on trial, has them create first, and makes waves.
//!
//! The order of a replacement changes no value, so all this can follow the walk.

mod names;
mod order;

use craton_model::addr::{AbsInstance, InstanceKey, Mode};
use craton_model::plan::{Action, Plan, ResourceChange};
use craton_syntax::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::PlanOptions;
use crate::graph::{Graph, NodeId};
use names::OldNames;
pub use order::goes_last;

/// The changes to the current objects of one block.
type Blocks<'p> = FxHashMap<NodeId, Vec<&'p ResourceChange>>;

pub fn arrange(graph: &Graph<'_>, options: &PlanOptions, plan: &mut Plan) -> Vec<Diagnostic> {
    if options.immutable.is_empty() && options.rollout.is_none() {
        return Vec::new();
    }
    let is_selected = |addr| options.immutable.is_empty() || options.immutable.iter().any(|it| it.contains(addr));
    let mut blocks = Blocks::default();
    for change in plan.changes.iter().filter(|it| it.deposed.is_none() && it.addr.resource.mode == Mode::Managed) {
        let node = graph.find_resource(&change.addr.config()).filter(|_| is_selected(&change.addr));
        node.into_iter().for_each(|node| blocks.entry(node).or_default().push(change));
    }
    let Some(rolled) = choose(graph, options, &blocks) else {
        return Vec::from_iter(nothing_to_roll(options, &blocks));
    };
    // What others depend on goes first, so that no instance has to be replaced twice. Added ones come after the old.
    let depths = graph.depths(|node| rolled.contains(&node));
    let mut members: Vec<_> = (rolled.iter().flat_map(|node| blocks[node].iter().map(move |change| (*node, *change))))
        .filter(|(_, change)| {
            change.action.is_replace() || (change.action == Action::Create && !fills_a_gap(plan, change))
        })
        .map(|(node, change)| (depths[node], change.action == Action::Create, change.addr.clone()))
        .collect();
    members.sort();
    let own: FxHashSet<_> = rolled.iter().flat_map(|node| &blocks[node]).map(|change| change.addr.clone()).collect();

    let (mut members, mut start) = (members.into_iter().map(|(.., addr)| addr), 0);
    for end in options.rollout.clone().unwrap_or_default().ends(members.len()) {
        plan.staging.waves.push(members.by_ref().take(end - std::mem::replace(&mut start, end)).collect());
    }
    plan.changes.iter_mut().filter(|change| own.contains(&change.addr)).for_each(order::put_last);
    if options.rollout.is_some() {
        order::keep_old_dependents(graph, &Vec::from_iter(depths.iter().map(|depth| *depth > 0)), plan);
    }
    order::spread(plan);
    refusals(graph, plan, &own)
}

/// The blocks that replace an instance, or exchange some for others. Without `-immutable`, that is the ones with
/// keys, or else all, less those that depend on one of them. `None` if there are none.
fn choose(graph: &Graph<'_>, options: &PlanOptions, blocks: &Blocks<'_>) -> Option<FxHashSet<NodeId>> {
    let renews = |changes: &[&ResourceChange]| {
        let has = |action| changes.iter().any(|change| change.action == action);
        changes.iter().any(|change| change.action.is_replace()) || (has(Action::Create) && has(Action::Delete))
    };
    let mut chosen: FxHashSet<_> =
        blocks.iter().filter(|(_, changes)| renews(changes)).map(|(node, _)| *node).collect();
    if options.immutable.is_empty() {
        let has_keys = |node: &NodeId| {
            let addr = &blocks[node][0].addr;
            !addr.key.is_none() || addr.module.steps().iter().any(|step| !step.key.is_none())
        };
        if chosen.iter().any(has_keys) {
            chosen.retain(has_keys);
        }
        let depths = graph.depths(|node| chosen.contains(&node));
        chosen.retain(|node| depths[*node] == 0);
    }
    Some(chosen).filter(|chosen| !chosen.is_empty())
}

/// A missing instance among counted ones leaves a hole in every list of them, so it cannot wait for a wave.
fn fills_a_gap(plan: &Plan, change: &ResourceChange) -> bool {
    let last = plan.prior_state.resources.get(&change.addr.abs_resource()).and_then(|it| it.instances.last_key_value());
    matches!((&change.addr.key, last), (InstanceKey::Int(own), Some((InstanceKey::Int(last), _))) if own < last)
}

/// Whoever asks for waves must not get all of a fleet updated at once.
fn nothing_to_roll(options: &PlanOptions, blocks: &Blocks<'_>) -> Option<Diagnostic> {
    let updated = |changes: &&Vec<&ResourceChange>| changes.iter().filter(|it| it.action == Action::Update).count();
    let most =
        blocks.values().filter(|_| options.immutable.is_empty()).max_by_key(updated).filter(|it| updated(it) > 0)?;
    let (title, block) = ("Nothing to roll out", most[0].addr.config());
    let detail =
        format!("-rollout is for replacements, and {block} is updated in place. To replace it, add -immutable.");
    Some(if updated(&most) > 1 { Diagnostic::error(title, detail) } else { Diagnostic::warning(title, detail) })
}

/// For each object that must be created first, and cannot be. `own` are the instances of the rolled blocks.
fn refusals(graph: &Graph<'_>, plan: &Plan, own: &FxHashSet<AbsInstance>) -> Vec<Diagnostic> {
    let names = OldNames::new(plan.changes.iter().filter(|change| goes_last(&plan.prior_state, change)));
    let refusal = |change: &ResourceChange| {
        let decl = graph.resource(graph.find_resource(&change.addr.config())?)?;
        let detail = format!(
            "The new object of {} would have {}, so destroying the old one would delete it. Leave it out of \
             -immutable and -rollout, or give each version a name of its own.",
            change.addr,
            names.clash(&decl.schema, change)?
        );
        Some(Diagnostic::error("Object cannot be created first", detail).at(decl.block.span))
    };
    let needs_both = |change: &&ResourceChange| match change.action {
        Action::CreateThenDelete => own.contains(&change.addr) || change.cause.ordered_by.is_some(),
        action => action == Action::Create,
    };
    plan.changes.iter().filter(needs_both).filter_map(refusal).collect()
}
