//! Has a rollout's old objects go last, with all that they need to stay in service.

use craton_model::addr::ConfigResource;
use craton_model::plan::{Action, Plan, ResourceChange};
use craton_model::state::State;
use rustc_hash::FxHashMap;

use super::names::OldNames;
use crate::graph::Graph;
use crate::plan::Group;

pub fn destroys(change: &ResourceChange) -> bool {
    change.action == Action::Delete || change.action.is_replace()
}

pub fn goes_last(state: &State, change: &ResourceChange) -> bool {
    let is_flagged = || state.object(&change.addr, None).is_some_and(|object| object.create_before_destroy);
    match change.action {
        Action::Delete => change.cause.goes_last || change.deposed.is_some() || is_flagged(),
        action => action == Action::CreateThenDelete,
    }
}

pub fn put_last(change: &mut ResourceChange) {
    match change.action {
        Action::DeleteThenCreate => change.action = Action::CreateThenDelete,
        action => change.cause.goes_last = action == Action::Delete,
    }
}

/// The old objects of dependents, such as a balancer's attachments, go last too: the old instances would be out of
/// service without them. A block that cannot have both, or says not to, keeps its order, as does all that depends on it.
pub fn keep_old_dependents(graph: &Graph<'_>, follows: &[bool], plan: &mut Plan) {
    let node = |change: &ResourceChange| graph.find_resource(&change.addr.config()).filter(|&node| follows[node]);
    let (names, mut stays) = (OldNames::new(plan.changes.iter().filter(|it| destroys(it))), vec![false; graph.len()]);
    let makers =
        plan.changes.iter().filter(|change| matches!(change.action, Action::Create | Action::DeleteThenCreate));
    for (node, change) in makers.filter_map(|change| Some((node(change)?, change))) {
        let Some(decl) = graph.resource(node) else { continue };
        stays[node] |= decl.block.create_before_destroy == Some(false) || names.clash(&decl.schema, change).is_some();
    }
    graph.mark_downstream(&mut stays);
    plan.changes.iter_mut().filter(|it| node(it).is_some_and(|node| !stays[node])).for_each(put_last);
}

/// What an object that goes last depends on goes last too.
pub fn spread(plan: &mut Plan) {
    let Plan { changes, prior_state: state, .. } = plan;
    let (mut early, mut stack) = (FxHashMap::<Group, Vec<usize>>::default(), Vec::<(usize, ConfigResource)>::new());
    for (index, change) in changes.iter().enumerate().filter(|(_, change)| destroys(change)) {
        match goes_last(state, change) {
            true => stack.push((index, change.addr.config())),
            false => {
                Group::containing(&change.addr).into_iter().for_each(|it| early.entry(it).or_default().push(index))
            }
        }
    }
    while let Some((index, origin)) = stack.pop() {
        let addr = changes[index].addr.clone();
        let object = state.object(&addr, changes[index].deposed.as_ref());
        let groups = object.into_iter().flat_map(|it| it.dependencies.iter()).map(|it| Group::named_by(&addr, it));
        for upstream in groups.filter_map(|group| early.remove(&group)).flatten() {
            let change = &mut changes[upstream];
            if !goes_last(state, change) {
                put_last(change);
                change.cause.ordered_by = change.action.is_replace().then(|| origin.clone());
                stack.push((upstream, origin.clone()));
            }
        }
    }
}
