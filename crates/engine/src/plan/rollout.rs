//! For `-immutable` and `-rollout`: chooses the replacements that go on trial, has them create first, and makes waves.
//!
//! The order of a replacement changes no value, so all this can follow the walk.

use std::sync::Arc;

use craton_model::addr::{AbsInstance, ConfigResource};
use craton_model::plan::{Action, Plan, ResourceChange};
use craton_model::schema::Schema;
use craton_model::state::{Object, State};
use craton_syntax::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Group;
use crate::PlanOptions;
use crate::graph::{Graph, NodeId, ResourceDecl};
use crate::object::{is_same, shared_name};

pub fn arrange(graph: &Graph<'_>, options: &PlanOptions, plan: &mut Plan) -> Vec<Diagnostic> {
    if options.immutable.is_empty() && options.rollout.is_none() {
        return Vec::new();
    }
    let mut rolled = choose(graph, options, plan);
    // What others depend on goes first, so that no instance has to be replaced twice.
    let depths = depths(graph, &rolled);
    rolled.sort_by_key(|(node, _)| depths[*node]);
    if options.rollout.is_some() {
        keep_old_dependents(graph, &depths, plan);
    }
    let mut rolled = rolled.into_iter().map(|(_, addr)| addr);
    let mut start = 0;
    for end in options.rollout.clone().unwrap_or_default().ends(rolled.len()) {
        plan.staging.waves.push(rolled.by_ref().take(end - std::mem::replace(&mut start, end)).collect());
    }
    if plan.staging.waves.is_empty() {
        return Vec::new();
    }
    create_first(plan);
    let rolled: FxHashSet<_> = plan.staging.waves.iter().flatten().collect();
    let refusal = |change: &ResourceChange| {
        let decl = graph.resource(graph.find_resource(&change.addr.config())?)?;
        let detail = format!(
            "The new object of {} would have {}, so destroying the old one would delete it. Leave it out of \
             -immutable and -rollout, or give each version a name of its own.",
            change.addr,
            fixed_name(&decl.schema, change)?
        );
        Some(Diagnostic::error("Object cannot be created first", detail).at(decl.block.span))
    };
    let needs_both = |change: &&ResourceChange| rolled.contains(&change.addr) || change.cause.ordered_by.is_some();
    plan.changes.iter().filter(needs_both).filter_map(refusal).collect()
}

/// A dependent that is replaced, such as a balancer's attachment, creates first too: the old instances would be out
/// of service without it. One that cannot, or whose block says not to, keeps its order, as does all that depends on it.
fn keep_old_dependents(graph: &Graph<'_>, depths: &[usize], plan: &mut Plan) {
    let destroying_first = plan.changes.iter_mut().filter(|change| change.action == Action::DeleteThenCreate);
    let located = destroying_first.filter_map(|change| Some((graph.find_resource(&change.addr.config())?, change)));
    let (dependents, mut stays) =
        (Vec::from_iter(located.filter(|(node, _)| depths[*node] > 0)), vec![false; graph.len()]);
    for (node, change) in &dependents {
        let must = |it: &ResourceDecl<'_>| {
            it.block.create_before_destroy == Some(false) || fixed_name(&it.schema, change).is_some()
        };
        stays[*node] |= graph.resource(*node).is_some_and(must);
    }
    graph.mark_downstream(&mut stays);
    dependents.into_iter().filter(|(node, _)| !stays[*node]).for_each(|(_, it)| it.action = Action::CreateThenDelete);
}

fn depths(graph: &Graph<'_>, among: &[(NodeId, AbsInstance)]) -> Vec<usize> {
    let nodes: FxHashSet<_> = among.iter().map(|(node, _)| *node).collect();
    graph.depths(|node| nodes.contains(&node))
}

/// Without `-immutable`: the replaced instances that have a key, or else all, less those that depend on one of them.
fn choose(graph: &Graph<'_>, options: &PlanOptions, plan: &Plan) -> Vec<(NodeId, AbsInstance)> {
    let replaced = plan.changes.iter().filter(|change| change.action.is_replace());
    let mut chosen: Vec<_> =
        replaced.filter_map(|it| Some((graph.find_resource(&it.addr.config())?, it.addr.clone()))).collect();
    if !options.immutable.is_empty() {
        chosen.retain(|(_, addr)| options.immutable.iter().any(|selector| selector.contains(addr)));
        return chosen;
    }
    let has_key = |(_, addr): &(NodeId, AbsInstance)| {
        !addr.key.is_none() || addr.module.steps().iter().any(|step| !step.key.is_none())
    };
    if chosen.iter().any(has_key) {
        chosen.retain(has_key);
    }
    let depths = depths(graph, &chosen);
    chosen.retain(|(node, _)| depths[*node] == 0);
    chosen
}

fn goes_last(state: &State, change: &ResourceChange) -> bool {
    let is_flagged = || state.object(&change.addr, None).is_some_and(|object| object.create_before_destroy);
    match change.action {
        Action::Delete => change.deposed.is_some() || is_flagged(),
        action => action == Action::CreateThenDelete,
    }
}

fn put_last(state: &mut State, change: &mut ResourceChange) {
    if change.action.is_replace() {
        change.action = Action::CreateThenDelete;
    } else if let Some(object) = state.object(&change.addr, None).filter(|_| change.deposed.is_none()) {
        let flagged = Arc::new(Object { create_before_destroy: true, ..Object::clone(object) });
        state.set_object(&change.addr, None, &change.provider, Some(flagged));
    }
}

/// The old objects of the rolled blocks go last, and so does all that such an object depends on.
fn create_first(plan: &mut Plan) {
    let Plan { changes, prior_state: state, staging, .. } = plan;
    let rolled: FxHashSet<_> = staging.waves.iter().flatten().collect();
    let blocks: FxHashSet<_> = rolled.iter().map(|addr| addr.config()).collect();
    let (mut early, mut stack) = (FxHashMap::<Group, Vec<usize>>::default(), Vec::<(usize, ConfigResource)>::new());
    for (index, change) in changes.iter_mut().enumerate() {
        let is_delete = change.action == Action::Delete;
        if (change.action.is_replace() && rolled.contains(&change.addr))
            || (is_delete && blocks.contains(&change.addr.config()))
        {
            put_last(state, change);
        }
        if goes_last(state, change) {
            stack.push((index, change.addr.config()));
        } else if is_delete || change.action.is_replace() {
            Group::containing(&change.addr).into_iter().for_each(|group| early.entry(group).or_default().push(index));
        }
    }
    while let Some((index, origin)) = stack.pop() {
        let addr = changes[index].addr.clone();
        let dependencies = state.object(&addr, changes[index].deposed.as_ref()).map(|it| it.dependencies.clone());
        let groups = dependencies.iter().flat_map(|list| list.iter()).map(|it| Group::named_by(&addr, it));
        for upstream in groups.filter_map(|group| early.remove(&group)).flatten() {
            let change = &mut changes[upstream];
            if !goes_last(state, change) {
                put_last(state, change);
                change.cause.ordered_by = change.action.is_replace().then(|| origin.clone());
                stack.push((upstream, origin.clone()));
            }
        }
    }
}

/// What the plan can tell of a new object being the old one again.
fn fixed_name(schema: &Schema, change: &ResourceChange) -> Option<String> {
    let (before, after) = (&change.before, &change.after);
    if let Some(what) = shared_name((before, &change.before_identity), (after, &change.after_identity)) {
        return Some(format!("the old one's {what}"));
    }
    let is_kept = |name: &str| before.get(name).zip(after.get(name)).is_some_and(|(old, new)| is_same(old, new));
    let id = before.get("id").and_then(|id| id.as_str()).unwrap_or_default();
    // With no argument that needs a new object, the name stays in the same region, group or project.
    let stays_in_place = change.cause.replace_paths.is_empty();
    let gives_id = |name: &str, text: &str| {
        let is_its_end = id.strip_suffix(text).is_some_and(|scope| scope.ends_with(['/', ':']));
        !text.is_empty() && (text == id || (name == "name" && is_its_end))
    };
    let naming =
        after.entries().find(|(name, value)| is_kept(name) && value.as_str().is_some_and(|it| gives_id(name, it)));
    if let Some((name, _)) = naming.filter(|_| stays_in_place) {
        return Some(format!("the old one's `{name}`, which gives it its id"));
    }
    let identity = &schema.identity.as_ref().filter(|_| stays_in_place)?.block.attributes;
    let required: Vec<_> = identity.iter().filter(|(_, it)| it.required).map(|(name, _)| &**name).collect();
    let is_fixed = !required.is_empty() && required.iter().all(|name| is_kept(name));
    is_fixed.then(|| format!("the old one's identity, which is its `{}`", required.join("` and `")))
}
