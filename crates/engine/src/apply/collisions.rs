//! In a rollout, keeps the destroy of an old object from deleting a new one that has its name.
//!
//! The state must hold two that are really one as one: whoever destroyed a deposed copy would delete the only object.

use craton_model::Name;
use craton_model::addr::{DeposedKey, ProviderInstance};
use craton_model::plan::{Plan, ResourceChange};
use craton_model::provider::Remote;
use craton_model::state::Object;
use craton_syntax::Diagnostic;
use craton_value::Value;
use rustc_hash::FxHashMap;

use super::Applier;
use super::write::existing;
use crate::object::{Aftermath, Site, real_id, shared_name};
use crate::plan::goes_last;
use crate::report::Outcome;

const TITLE: &str = "New object is the old one";

/// The objects that the approved plan destroys last.
pub struct Olds<'a> {
    approved: &'a Plan,
    /// By provider, type and id.
    by_id: FxHashMap<(&'a ProviderInstance, &'a Name, String), Vec<&'a ResourceChange>>,
}

impl<'a> Olds<'a> {
    pub fn new(approved: &'a Plan) -> Self {
        let mut by_id = FxHashMap::<_, Vec<_>>::default();
        for change in approved.changes.iter().filter(|change| goes_last(&approved.prior_state, change)) {
            let key = real_id(&change.before).map(|id| (&change.provider, &change.addr.resource.type_name, id));
            key.into_iter().for_each(|key| by_id.entry(key).or_default().push(change));
        }
        Olds { approved, by_id }
    }
}

impl Applier<'_> {
    /// Gives whether a creation has given an old object again. That fails the wave, unless it is a mere dependent
    /// that has become its own old object, whose replacement is then complete.
    pub fn is_old_again(&self, site: &Site<'_>, change: &ResourceChange, config: &Value, made: &mut Aftermath) -> bool {
        let (Some(house), Some(new), addr) = (self.gatehouse, made.object.clone(), &change.addr) else { return false };
        if let Some(holder) = self.other_holder(house.olds, change, &new) {
            let detail = format!(
                "The new object of {addr} has the id of the old {}, so destroying that would delete it. Nothing was \
                 destroyed, and the state holds it once, at that address.",
                holder.addr
            );
            (made.object, made.outcome) = (None, Err(site.error(TITLE, detail)));
            return true;
        }
        let Some(old) = self.ledger.get(addr).current.map(|it| existing(change, it.private.clone())) else {
            return false;
        };
        let finding = match shared_name(site.type_name(), (&old.value, &old.identity), (&new.value, &new.identity)) {
            Some(what) => format!("has the old one's {what}"),
            None => match site.is_overwritten(&old, &new, config) {
                Ok(true) => "has taken the old one's place".into(),
                distinct => {
                    made.outcome = made.outcome.and(distinct.map(drop));
                    return false;
                }
            },
        };
        let kept = if made.outcome.is_ok() { "new" } else { "old" };
        made.object.take_if(|_| made.outcome.is_err());
        if house.members.contains(addr) || change.cause.ordered_by.is_some() {
            let detail = format!(
                "The new object of {addr} {finding}, so destroying the old one would delete it. Nothing was destroyed, \
                 and the state holds it once, as the {kept} one. An object with a fixed name cannot be created first."
            );
            made.outcome = Err(site.error(TITLE, detail));
        } else {
            site.report.add(Diagnostic::warning(
                TITLE,
                format!("The new object of {addr} {finding}, so nothing was destroyed there."),
            ));
        }
        true
    }

    /// Another old object than the change's own that has the new one's id, and has not gone yet.
    fn other_holder<'o>(&self, olds: &Olds<'o>, change: &ResourceChange, new: &Remote) -> Option<&'o ResourceChange> {
        let type_name = &change.addr.resource.type_name;
        let is_holder = |old: &&ResourceChange| {
            let then = olds.approved.prior_state.object(&old.addr, old.deposed.as_ref()).map(|it| &it.attributes);
            let mut now = self.plan.prior_state.instance(&old.addr).into_iter().flat_map(|it| it.objects());
            (&old.addr, &old.deposed) != (&change.addr, &None)
                && shared_name(type_name, (&old.before, &old.before_identity), (&new.value, &new.identity)).is_some()
                && now.any(|(_, object)| Some(&object.attributes) == then)
        };
        let by_id: &FxHashMap<(&ProviderInstance, &Name, String), Vec<&'o ResourceChange>> = &olds.by_id;
        by_id.get(&(&change.provider, type_name, real_id(&new.value)?))?.iter().copied().find(is_holder)
    }

    /// Whether an object that a rollout is about to destroy has gone since the plan, as one has that another instance's
    /// new object has overwritten. Its provider would delete whatever has its name now.
    pub fn has_vanished(&self, site: &Site<'_>, change: &ResourceChange, object: &Object) -> Outcome<bool> {
        let is_due = self.gatehouse.is_some() && goes_last(&self.plan.prior_state, change);
        Ok(is_due && site.look_at(&existing(change, object.private.clone()))?.value.is_null())
    }

    /// An object that only a rollout has set aside still gets the destroy-time provisioners of its block.
    pub fn is_set_aside_unasked(&self, site: &Site<'_>, key: &DeposedKey, object: &Object) -> bool {
        let before = self.gatehouse.map(|house| &house.olds.approved.prior_state);
        !object.create_before_destroy && before.is_some_and(|state| state.object(&site.addr, Some(key)).is_none())
    }
}
