//! Objects that wait for a later round or wave, and the destroys that must wait with them.

use craton_model::addr::AbsInstance;
use craton_model::plan::{Action, Plan, ResourceChange};
use craton_model::state::{InstanceState, State};
use rustc_hash::FxHashSet;

use super::Group;

#[derive(Default)]
pub struct Standby {
    /// What the waiting objects depend on. Stored dependencies include the indirect ones.
    needed: FxHashSet<Group>,
    /// Those whose changes come before the destroy of a create-before-destroy dependent.
    changing: FxHashSet<Group>,
}

impl Standby {
    pub fn add(&mut self, addr: &AbsInstance, instance: &InstanceState) {
        let dependencies = instance.objects().flat_map(|(_, object)| object.dependencies.iter());
        self.needed.extend(dependencies.map(|dependency| Group::named_by(addr, dependency)));
    }

    pub fn will_change(&mut self, addr: &AbsInstance) {
        self.changing.extend(Group::containing(addr));
    }

    pub fn needs(&self, addr: &AbsInstance) -> bool {
        Group::containing(addr).iter().any(|group| self.needed.contains(group))
    }

    fn must_wait(&self, state: &State, change: &ResourceChange) -> bool {
        let object = state.object(&change.addr, change.deposed.as_ref());
        let last =
            object.filter(|object| object.create_before_destroy || change.deposed.is_some() || change.cause.goes_last);
        let mut after = last.into_iter().flat_map(|object| object.dependencies.iter());
        match change.action {
            Action::CreateThenDelete => self.needs(&change.addr),
            Action::Delete => {
                self.needs(&change.addr) || after.any(|it| self.changing.contains(&Group::named_by(&change.addr, it)))
            }
            _ => false,
        }
    }

    /// Takes those destroys out of the plan. A replacement still creates its object, and leaves the old one deposed.
    pub fn hold_destroys(&self, plan: &mut Plan) {
        let Plan { changes, prior_state, staging, .. } = plan;
        changes.retain(|change| {
            let waits = self.must_wait(prior_state, change);
            staging.held.extend(waits.then(|| change.addr.clone()));
            !waits || change.action != Action::Delete
        });
        staging.held.sort();
        staging.held.dedup();
    }
}
