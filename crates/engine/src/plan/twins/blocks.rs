//! The fewest `moved` blocks for pairs of twins: one for a resource whose instances all keep their keys.

use craton_model::plan::{Move, Reason, ResourceChange};
use craton_model::state::State;

/// Each pair is the destroyed and the created, in the order of the destroyed.
pub fn moves(state: &State, pairs: &[(&ResourceChange, &ResourceChange)]) -> Vec<Move> {
    let mut moves = Vec::new();
    for siblings in pairs.chunk_by(|a, b| a.0.addr.abs_resource() == b.0.addr.abs_resource()) {
        let (from, to) = (siblings[0].0.addr.abs_resource(), siblings[0].1.addr.abs_resource());
        let goes_along = |(old, new): &(&ResourceChange, &ResourceChange)| {
            old.cause.reason == Some(Reason::DeleteBecauseNoResourceConfig)
                && new.addr == to.instance(old.addr.key.clone())
        };
        let is_whole = state.resources.get(&from).is_some_and(|stored| stored.instances.len() == siblings.len());
        if is_whole && !state.resources.contains_key(&to) && siblings.iter().all(goes_along) {
            moves.push(Move { from: from.to_string(), to: to.to_string() });
        } else {
            moves.extend(
                siblings.iter().map(|(old, new)| Move { from: old.addr.to_string(), to: new.addr.to_string() }),
            );
        }
    }
    moves
}
