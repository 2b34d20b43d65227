//! A plan: everything that apply needs, and everything that a reader is shown.
//!
//! Values keep their sensitive marks and may be unknown. None is ephemeral.

mod file;
mod renames;
mod staging;

use std::collections::{BTreeMap, BTreeSet};

use craton_value::{Path, Value};
use serde::{Deserialize, Serialize};

pub use file::{PlanFileError, SavedPlan};
pub use renames::{Lookalikes, Move, Renames};
pub use staging::{Deferral, Note, PartialRefresh, Staging, WaveSizes, some_of};

use crate::addr::{AbsInstance, AbsResource, ConfigResource, DeposedKey, Mode, ProviderInstance, Selector};
use crate::check::CheckResults;
use crate::state::State;
use crate::{Dialect, Name};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub dialect: Dialect,
    pub mode: PlanMode,
    /// RFC 3339, in UTC.
    pub timestamp: String,
    /// Root variables as they were given or defaulted, before conversion. An ephemeral one has only its default.
    pub variables: BTreeMap<Name, Value>,
    /// Ephemeral variables that were given a value, and so need one again at apply.
    pub ephemeral_variables: BTreeSet<Name>,
    pub targets: Vec<Selector>,
    pub excludes: Vec<Selector>,
    /// Sorted by address, the current object before deposed ones. Includes those that do nothing.
    pub changes: Vec<ResourceChange>,
    /// What refresh found changed or moved, in the same order.
    pub drift: Vec<ResourceChange>,
    /// The data sources that give something else than the state had, as updates and in the same order.
    pub rereads: Vec<ResourceChange>,
    /// A refresh-only plan changes the stored dependencies of an object, or its `create_before_destroy`.
    pub restates_objects: bool,
    /// Root outputs only.
    pub outputs: BTreeMap<Name, OutputChange>,
    pub invocations: Vec<Invocation>,
    /// Attributes that the changes were computed from. Drift elsewhere is not shown in text.
    pub relevant_attributes: Vec<(AbsInstance, Path)>,
    pub checks: CheckResults,
    pub staging: Staging,
    pub renames: Renames,
    /// The state after moves, imports, upgrades and refresh: where apply starts.
    pub prior_state: State,
    /// Planning stopped at an error, so the plan can be shown but not applied.
    pub errored: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanMode {
    #[default]
    Normal,
    Destroy,
    RefreshOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    NoOp,
    Create,
    Read,
    Update,
    DeleteThenCreate,
    CreateThenDelete,
    Delete,
    Forget,
    /// An ephemeral resource, which only the `opentofu` dialect lists.
    Open,
}

impl Action {
    pub fn is_replace(self) -> bool {
        matches!(self, Action::DeleteThenCreate | Action::CreateThenDelete)
    }
}

/// Why an action was chosen, where the diff alone does not say. Serializes as `action_reason`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    ReplaceBecauseTainted,
    ReplaceBecauseCannotUpdate,
    ReplaceByRequest,
    ReplaceByTriggers,
    DeleteBecauseNoResourceConfig,
    DeleteBecauseWrongRepetition,
    DeleteBecauseCountIndex,
    DeleteBecauseEachKey,
    DeleteBecauseEnabledFalse,
    DeleteBecauseNoModule,
    DeleteBecauseNoMoveTarget,
    ReadBecauseConfigUnknown,
    ReadBecauseDependencyPending,
    ReadBecauseCheckNested,
}

#[derive(Clone, Debug)]
pub struct ResourceChange {
    pub addr: AbsInstance,
    /// Where the object was before a move, if it moved.
    pub previous_addr: Option<AbsInstance>,
    pub deposed: Option<DeposedKey>,
    pub provider: ProviderInstance,
    pub action: Action,
    pub before: Value,
    pub after: Value,
    pub before_identity: Option<Value>,
    pub after_identity: Option<Value>,
    /// What the provider wants back at apply.
    pub private: Vec<u8>,
    pub importing: Option<Importing>,
    pub cause: Cause,
}

#[derive(Clone, Debug)]
pub enum Importing {
    Id(String),
    Identity(Value),
}

/// What led to a change.
#[derive(Clone, Debug, Default)]
pub struct Cause {
    pub reason: Option<Reason>,
    /// The attributes whose change needs a new object.
    pub replace_paths: Vec<Path>,
    /// The `replace_triggered_by` entry that fired.
    pub trigger: Option<AbsResource>,
    /// The resource downstream whose `create_before_destroy` this one inherits.
    pub ordered_by: Option<ConfigResource>,
    /// The resource whose pending change delays a read.
    pub waits_for: Option<ConfigResource>,
    /// The block that was written for an imported object that had none.
    pub generated_block: Option<String>,
    /// What an update would have changed, if `-immutable` has made a replacement of it.
    pub immutable_paths: Vec<Path>,
    /// A rollout has this destroy go last, as if the object were create-before-destroy.
    pub goes_last: bool,
    /// The text of its `# why:` line.
    pub why: Option<String>,
}

#[derive(Clone, Debug)]
pub struct OutputChange {
    pub action: Action,
    /// Without marks, like `after`.
    pub before: Value,
    pub after: Value,
    /// Whether the output is sensitive before or after.
    pub sensitive: bool,
}

/// A planned run of an `action` block.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub addr: AbsInstance,
    pub provider: ProviderInstance,
    pub config: Value,
    /// `None` if `-invoke` asked for it.
    pub trigger: Option<Trigger>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trigger {
    pub resource: AbsInstance,
    pub event: TriggerEvent,
    /// Which `action_trigger` block of the resource, and which of that block's actions.
    pub block_index: usize,
    pub action_index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TriggerEvent {
    BeforeCreate,
    AfterCreate,
    BeforeUpdate,
    AfterUpdate,
}

impl TriggerEvent {
    pub fn is_before(self) -> bool {
        matches!(self, TriggerEvent::BeforeCreate | TriggerEvent::BeforeUpdate)
    }
}

impl ResourceChange {
    /// Whether applying it alters anything, be it only an address in the state.
    pub fn has_effect(&self) -> bool {
        !matches!(self.action, Action::NoOp | Action::Open) || self.previous_addr.is_some() || self.importing.is_some()
    }
}

impl Plan {
    /// The changes to show. A destroy also drops data sources from the state, which is nothing to review.
    pub fn listed_changes(&self) -> impl Iterator<Item = &ResourceChange> {
        self.changes.iter().filter(|change| (change.addr.resource.mode, change.action) != (Mode::Data, Action::Delete))
    }

    /// The change to an instance's current object.
    pub fn change(&self, addr: &AbsInstance) -> Option<&ResourceChange> {
        current(&self.changes, addr)
    }

    pub fn reread(&self, addr: &AbsInstance) -> Option<&ResourceChange> {
        current(&self.rereads, addr)
    }

    pub fn drift_of(&self, addr: &AbsInstance) -> Option<&ResourceChange> {
        current(&self.drift, addr)
    }

    /// Whether there is anything to apply. `-detailed-exitcode` reports this.
    pub fn has_changes(&self) -> bool {
        self.changes.iter().any(ResourceChange::has_effect)
            || self.outputs.values().any(|output| output.action != Action::NoOp)
            || !self.invocations.is_empty()
            || self.restates_objects
            || (self.mode == PlanMode::RefreshOnly && self.drift.iter().any(|drift| drift.action != Action::NoOp))
    }
}

fn current<'a>(sorted: &'a [ResourceChange], addr: &AbsInstance) -> Option<&'a ResourceChange> {
    let first = sorted.get(sorted.partition_point(|change| change.addr < *addr));
    first.filter(|change| change.addr == *addr && change.deposed.is_none())
}
