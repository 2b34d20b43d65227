//! The instances that an apply changes. Each edit is in the journal before anything can build on it.
//!
//! While a wave of a rollout is on trial, each of its old objects is *stored* as current and its new one as deposed.
//! So however the apply ends before the wave has passed, even by a kill, no engine takes a good object for waste.

use craton_model::addr::{AbsInstance, AbsResource, DeposedKey, ProviderConfig, ProviderInstance};
use craton_model::plan::{Action, Plan};
use craton_model::state::{InstanceState, State};
use craton_model::store::{Intent, Journal, StoreError, Update};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::steps::deposed_key;

pub struct Ledger<'a> {
    journal: &'a dyn Journal,
    /// Each has a lock of its own, so that one instance's records keep their order and others need not wait.
    entries: FxHashMap<&'a AbsInstance, Mutex<Entry>>,
}

struct Entry {
    instance: InstanceState,
    /// Set by the first edit.
    provider: Option<ProviderConfig>,
    /// Where the old object is set aside, for as long as its replacement is on trial.
    trial: Option<DeposedKey>,
    /// It has no old object.
    is_added: bool,
}

impl Entry {
    fn stored(&self) -> InstanceState {
        let mut instance = self.instance.clone();
        if let Some(key) = &self.trial
            && (instance.deposed.contains_key(key) || self.is_added)
            && let Some(new) = instance.current.take()
        {
            instance.current = instance.deposed.insert(key.clone(), new);
        }
        instance
    }
}

impl<'a> Ledger<'a> {
    pub fn new(plan: &'a Plan, journal: &'a dyn Journal) -> Self {
        let changing = plan.changes.iter().filter(|change| change.action != Action::NoOp).map(|change| &change.addr);
        let members: FxHashSet<_> = plan.staging.waves.iter().flatten().collect();
        let entry = |addr| {
            let instance = plan.prior_state.instance(addr).cloned().unwrap_or_default();
            let action = plan.change(addr).map(|change| change.action).filter(|_| !members.is_empty());
            let is_added = action == Some(Action::Create) && members.contains(addr);
            let trial = (is_added || action == Some(Action::CreateThenDelete)).then(|| deposed_key(plan, addr));
            (addr, Mutex::new(Entry { instance, provider: None, trial, is_added }))
        };
        Ledger { journal, entries: changing.map(entry).collect() }
    }

    pub fn get(&self, addr: &AbsInstance) -> InstanceState {
        self.entries.get(addr).map(|entry| entry.lock().instance.clone()).unwrap_or_default()
    }

    pub fn may_start(&self) -> Result<(), StoreError> {
        self.journal.may_start()
    }

    pub fn intend(&self, intent: &Intent) -> Result<(), StoreError> {
        self.journal.intend(intent)
    }

    /// The edit holds even if the journal fails, so that it still reaches the final state.
    pub fn edit(
        &self,
        addr: &AbsInstance,
        provider: &ProviderInstance,
        settles: Option<Intent>,
        edit: impl FnOnce(&mut InstanceState),
    ) -> Result<(), StoreError> {
        let Some(mut entry) = self.entries.get(addr).map(Mutex::lock) else { return Ok(()) };
        edit(&mut entry.instance);
        entry.instance.provider_key = provider.key.clone();
        entry.provider = Some(provider.config.clone());
        let (addr, provider) = (addr.clone(), provider.config.clone());
        self.journal.record(&Update { addr, provider, instance: entry.stored(), settles })
    }

    /// Makes the new objects current. That is on disk before the intent to destroy an old one is.
    pub fn end_trial(&self) -> Result<(), StoreError> {
        let ended = self.entries.iter().filter_map(|(&addr, entry)| {
            let mut entry = entry.lock();
            let provider = entry.trial.take().and(entry.provider.clone())?;
            Some(Update { addr: addr.clone(), provider, instance: entry.stored(), settles: None })
        });
        ended.collect::<Vec<_>>().iter().try_for_each(|update| self.journal.record(update))
    }

    /// The resources that have been edited.
    pub fn touched(&self) -> FxHashSet<AbsResource> {
        self.entries
            .iter()
            .filter(|(_, entry)| entry.lock().provider.is_some())
            .map(|(addr, _)| addr.abs_resource())
            .collect()
    }

    pub fn state(&self, base: &State) -> State {
        let mut state = base.clone();
        for (addr, entry) in &self.entries {
            let entry = entry.lock();
            if let Some(provider) = &entry.provider {
                state.set_instance(addr, provider, entry.stored());
            }
        }
        state
    }
}
