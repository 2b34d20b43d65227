//! The fewest `moved` blocks for pairs of twins: one for a module call that was renamed, and one for a resource whose
//! instances all keep their keys.

use std::collections::BTreeMap;

use craton_model::addr::{AbsInstance, InstanceKey, Mode, ModuleInstance, Target};
use craton_model::plan::{Move, Reason, ResourceChange};
use craton_model::state::State;

use crate::graph::Graph;
use crate::plan::moves::first_address;

/// The destroyed and the created.
type Pair<'p> = (&'p ResourceChange, &'p ResourceChange);

/// The pairs are in the order of the destroyed. Also gives the calls that move whole.
pub fn moves(graph: &Graph<'_>, state: &State, pairs: &[Pair<'_>]) -> (Vec<Move>, Vec<Target>) {
    let mut ends = renamed_calls(graph, state, pairs);
    let calls: Vec<_> = ends.iter().map(|(from, _)| from.clone()).collect();
    let pairs: Vec<_> = pairs.iter().filter(|(old, _)| !calls.iter().any(|call| call.contains(&old.addr))).collect();
    let one = |addr: &AbsInstance| {
        if addr.key.is_none() { Target::Resource(addr.abs_resource()) } else { Target::Instance(addr.clone()) }
    };
    for siblings in pairs.chunk_by(|a, b| a.0.addr.abs_resource() == b.0.addr.abs_resource()) {
        let (from, to) = (siblings[0].0.addr.abs_resource(), siblings[0].1.addr.abs_resource());
        let goes_along = |(old, new): &&Pair<'_>| {
            old.cause.reason == Some(Reason::DeleteBecauseNoResourceConfig)
                && new.addr == to.instance(old.addr.key.clone())
        };
        let is_whole = state.resources.get(&from).is_some_and(|stored| stored.instances.len() == siblings.len());
        if is_whole && !state.resources.contains_key(&to) && siblings.iter().all(goes_along) {
            ends.push((Target::Resource(from), Target::Resource(to)));
        } else {
            ends.extend(siblings.iter().map(|(old, new)| (one(&old.addr), one(&new.addr))));
        }
    }
    let first = first_address(graph.config);
    (ends.into_iter().map(|(from, to)| Move { from: from.to_string(), to: first(to).to_string() }).collect(), calls)
}

/// The two calls, if the addresses differ only in how a call is reached.
fn calls_of(old: &AbsInstance, new: &AbsInstance) -> Option<(Target, Target)> {
    let shared =
        old.module.steps().iter().rev().zip(new.module.steps().iter().rev()).take_while(|(a, b)| a == b).count();
    let [(old_last, from), (new_last, to)] = [old, new].map(|addr| {
        let mut steps = addr.module.steps()[..addr.module.steps().len() - shared].to_vec();
        let key = steps.last_mut().map(|last| std::mem::replace(&mut last.key, InstanceKey::None));
        (key, Target::Module(ModuleInstance::from_iter(steps)))
    });
    (old_last.is_some() && old_last == new_last && (&old.resource, &old.key) == (&new.resource, &new.key))
        .then_some((from, to))
}

/// The old call is gone and the new one has no objects, every twin agrees, and most of the objects have a twin.
fn renamed_calls(graph: &Graph<'_>, state: &State, pairs: &[Pair<'_>]) -> Vec<(Target, Target)> {
    let mut votes = BTreeMap::<_, usize>::new();
    pairs
        .iter()
        .filter_map(|(old, new)| calls_of(&old.addr, &new.addr))
        .for_each(|it| *votes.entry(it).or_default() += 1);
    let stored: Vec<_> =
        state.instances().map(|(addr, ..)| addr).filter(|it| it.resource.mode == Mode::Managed).collect();
    let holds = |((from, to), votes): &((Target, Target), usize)| {
        graph.config.find(&from.module().path()).is_none()
            && !stored.iter().any(|addr| to.contains(addr))
            && pairs.iter().filter(|(old, _)| from.contains(&old.addr)).count() == *votes
            && stored.iter().filter(|addr| from.contains(addr)).count() < 2 * votes
    };
    votes.into_iter().filter(holds).map(|(calls, _)| calls).collect()
}
