//! Finds the objects that a plan destroys only to create their twins at other addresses.
//!
//! The configuration is evaluated again, level by level, with each twin found so far standing in for its new self. So
//! a subnet is known by the id of its renamed network.

mod blocks;
mod likeness;

use std::collections::BTreeMap;
use std::rc::Rc;

use craton_model::addr::{AbsInstance, InstanceKey, Mode};
use craton_model::plan::{Action, Lookalikes, Plan, ResourceChange, some_of};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{Graph, NodeId};
use crate::walk::{Member, Walk};
use crate::why::replay;
use crate::{Engine, saved_inputs};
use likeness::{Doomed, Wanted};

/// Places among the plan's changes.
type Index = usize;

const NEIGHBOURS: usize = 50;

#[derive(Default)]
struct Pairing {
    /// By the destroyed, the created.
    twins: BTreeMap<Index, Index>,
    /// By the destroyed that fit, the created.
    doubts: BTreeMap<Rc<[Index]>, Vec<Index>>,
    /// The destroyed that more than one group has a claim to.
    contested: FxHashSet<Index>,
}

pub fn find(engine: &Engine<'_>, plan: &mut Plan) {
    let mut doomed = Doomed::new(plan);
    if !plan.changes.iter().any(|change| change.action == Action::Create && doomed.has_kind_of(change)) {
        return;
    }
    let (inputs, mut pairing) = (saved_inputs(plan), Pairing::default());
    // A rival may turn up at a later level, when the pair has been built on already.
    loop {
        pairing = Pairing { contested: pairing.contested, ..Pairing::default() };
        replay(engine, plan, &inputs, &mut |walk, level| pairing.level(walk, plan, &mut doomed, level));
        if !pairing.twins.keys().any(|old| pairing.contested.contains(old)) {
            break;
        }
    }
    pairing.enter(&engine.graph, plan);
}

fn keys(addr: &AbsInstance) -> Vec<&InstanceKey> {
    addr.module.steps().iter().map(|step| &step.key).chain([&addr.key]).filter(|key| !key.is_none()).collect()
}

/// Alice's password is just like Bob's. So where one key has gone and another come, it takes an argument that tells the
/// pair from the instances that stay.
fn is_another_key(plan: &Plan, old: &ResourceChange, new: &ResourceChange, wanted: &Wanted<'_>) -> bool {
    let differ = |(old, new): (&&InstanceKey, &InstanceKey)| matches!((old, new), (InstanceKey::Str(a), InstanceKey::Str(b)) if a != b);
    let is_sibling = |it: &&ResourceChange| it.action == Action::NoOp && it.addr.resource == new.addr.resource;
    // Instances of one block are neighbours, and a few show whether they are all alike.
    let position = plan.changes.partition_point(|change| change.addr < new.addr);
    let mut near = plan.changes[position.saturating_sub(NEIGHBOURS)..].iter().take(2 * NEIGHBOURS).filter(is_sibling);
    keys(&old.addr).iter().zip(keys(&new.addr)).any(differ)
        && (!wanted.has_a_name() || near.any(|it| wanted.fits(&it.before)))
}

/// Among objects that are all alike, only an address can tell: the same name and keys in another module, or the same
/// keys where one block has become one other.
fn by_address(changes: &[ResourceChange], old: &[Index], new: &[Index]) -> Vec<(Index, Index)> {
    if let ([old], [new]) = (old, new) {
        return vec![(*old, *new)];
    }
    let is_one_block =
        |side: &[Index]| side.iter().all(|&it| changes[it].addr.config() == changes[side[0]].addr.config());
    let by_keys_alone = is_one_block(old) && is_one_block(new);
    let mut sides = BTreeMap::<_, [Vec<Index>; 2]>::new();
    for (side, index) in old.iter().map(|&it| (0, it)).chain(new.iter().map(|&it| (1, it))) {
        let addr = &changes[index].addr;
        sides.entry(((!by_keys_alone).then_some(&addr.resource.name), keys(addr))).or_default()[side].push(index);
    }
    sides
        .into_values()
        .filter(|[old, new]| old.len() == 1 && new.len() == 1)
        .map(|[old, new]| (old[0], new[0]))
        .collect()
}

impl Pairing {
    fn level(&mut self, walk: &Walk<'_>, plan: &Plan, doomed: &mut Doomed<'_>, nodes: &[NodeId]) {
        let (mut groups, mut members) = (BTreeMap::<Rc<[Index]>, Vec<Index>>::new(), FxHashMap::default());
        for member in nodes.iter().flat_map(|&node| walk.members(node)).filter(|it| it.decl.mode() == Mode::Managed) {
            let index = plan.changes.partition_point(|change| change.addr < member.addr);
            let Some(change) = plan.change(&member.addr).filter(|it| it.action != Action::NoOp) else { continue };
            if change.action == Action::Create && doomed.has_kind_of(change) {
                let fitting = Wanted::new(&member, change).map(|wanted| {
                    let fitting = doomed.fitting(&wanted);
                    if let [old] = *fitting
                        && is_another_key(plan, &plan.changes[old], change, &wanted)
                    {
                        self.contested.insert(old);
                    }
                    fitting
                });
                fitting
                    .into_iter()
                    .filter(|it| !it.is_empty())
                    .for_each(|it| groups.entry(it).or_default().push(index));
                members.insert(index, member);
            } else if !self.twins.is_empty() && Wanted::new(&member, change).is_some_and(|it| it.fits(&change.before)) {
                // It changes only because of a rename.
                stand_in(&member, change);
            }
        }
        let mut claimed: FxHashSet<_> = FxHashSet::default();
        for &old in groups.keys().flat_map(|group| group.iter()) {
            if !claimed.insert(old) || self.twins.contains_key(&old) {
                self.contested.insert(old);
            }
        }
        for (old, mut new) in groups {
            let is_contested = old.iter().any(|it| self.contested.contains(it));
            let pairs = if is_contested { Vec::new() } else { by_address(&plan.changes, &old, &new) };
            for &(old, new) in &pairs {
                members.get(&new).into_iter().for_each(|member| stand_in(member, &plan.changes[old]));
            }
            let paired: FxHashSet<_> = pairs.iter().flat_map(|&(old, new)| [old, new]).collect();
            self.twins.extend(pairs);
            new.retain(|it| !paired.contains(it));
            let old: Rc<[Index]> = old.iter().copied().filter(|it| !paired.contains(it)).collect();
            if !old.is_empty() && !new.is_empty() {
                self.contested.extend(old.iter());
                self.doubts.entry(old).or_default().extend(new);
            }
        }
    }

    fn enter(mut self, graph: &Graph<'_>, plan: &mut Plan) {
        let pairs: Vec<_> = self.twins.iter().map(|(&old, &new)| (&plan.changes[old], &plan.changes[new])).collect();
        let (moves, calls) = blocks::moves(graph, &plan.prior_state, &pairs);
        plan.renames.moves = moves;
        // The block for a whole module settles what is alike in it.
        self.doubts
            .retain(|old, _| !old.iter().all(|&it| calls.iter().any(|call| call.contains(&plan.changes[it].addr))));
        let hint = "`craton moves` gives the block that keeps it";
        for (old, new) in self.twins {
            let (from, to) = (plan.changes[old].addr.clone(), plan.changes[new].addr.clone());
            plan.changes[old].cause.why =
                Some(format!("its twin is created as {to}, so this looks like a rename; {hint}"));
            plan.changes[new].cause.why =
                Some(format!("its twin {from} is destroyed, so this looks like a rename; {hint}"));
        }
        for (old, new) in self.doubts {
            let names = |side: &[Index]| side.iter().map(|&it| plan.changes[it].addr.to_string()).collect::<Vec<_>>();
            let lookalikes = Lookalikes { destroyed: names(&old), created: names(&new) };
            let why = format!(
                "it may have been renamed, as the plan creates {}, but the match is ambiguous",
                some_of(&lookalikes.created)
            );
            old.iter().for_each(|&it| plan.changes[it].cause.why = Some(why.clone()));
            plan.renames.ambiguous.push(lookalikes);
        }
    }
}

fn stand_in(member: &Member<'_>, old: &ResourceChange) {
    member.set(member.decl.schema.block.mark_sensitive(&old.before));
}
