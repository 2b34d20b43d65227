//! The saved plan file: one JSON document that needs no provider to be read.
//!
//! A value is stored as msgpack, which can hold unknowns, beside an index into a table of types.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use craton_value::{Marks, Type, Value, msgpack};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{
    Action, Cause, Importing, Invocation, OutputChange, Plan, PlanMode, Reason, Renames, ResourceChange, Staging,
    Trigger,
};
use crate::addr::{AbsInstance, AbsResource, ConfigResource, DeposedKey, ProviderInstance, Selector};
use crate::state::StateFile;
use crate::state::file::{CheckRecord, read_checks, write_checks};
use crate::state::paths::{self, PathRecord};
use crate::stored_type::StoredType;
use crate::{Dialect, Name};

const VERSION: u64 = 1;

/// A plan with what its maker needs to apply it later, such as the configuration.
pub struct SavedPlan<C> {
    pub plan: Plan,
    pub context: C,
}

#[derive(Debug, thiserror::Error)]
pub enum PlanFileError {
    #[error("it is not a plan file")]
    NotAPlan,
    #[error("OpenTofu or Terraform saved it, and each engine reads only its own plan files")]
    Foreign,
    #[error("it is in format version {0}, and this release reads version {VERSION}")]
    TooNew(u64),
    #[error("it is damaged: {0}")]
    Damaged(String),
}

#[derive(Serialize, Deserialize)]
struct FileRecord<C> {
    /// Comes first, so that the file is known by its opening bytes.
    craton_plan: u64,
    context: C,
    dialect: Dialect,
    mode: PlanMode,
    timestamp: String,
    errored: bool,
    restates_objects: bool,
    variables: BTreeMap<Name, ValueRecord>,
    ephemeral_variables: BTreeSet<Name>,
    targets: Vec<Selector>,
    excludes: Vec<Selector>,
    changes: Vec<ChangeRecord>,
    drift: Vec<ChangeRecord>,
    rereads: Vec<ChangeRecord>,
    outputs: BTreeMap<Name, OutputRecord>,
    invocations: Vec<InvocationRecord>,
    relevant_attributes: Vec<(AbsInstance, PathRecord)>,
    checks: Option<Vec<CheckRecord>>,
    staging: Staging,
    renames: Renames,
    prior_state: Box<RawValue>,
    types: Vec<StoredType>,
}

/// The index of the type, the value in Base64 and its sensitive paths.
#[derive(Serialize, Deserialize)]
struct ValueRecord(usize, String, Vec<PathRecord>);

#[derive(Serialize, Deserialize)]
struct ChangeRecord {
    addr: AbsInstance,
    previous_addr: Option<AbsInstance>,
    deposed: Option<DeposedKey>,
    provider: ProviderInstance,
    action: Action,
    before: ValueRecord,
    after: ValueRecord,
    before_identity: Option<ValueRecord>,
    after_identity: Option<ValueRecord>,
    private: String,
    import_id: Option<String>,
    import_identity: Option<ValueRecord>,
    reason: Option<Reason>,
    replace_paths: Vec<PathRecord>,
    trigger: Option<AbsResource>,
    ordered_by: Option<ConfigResource>,
    waits_for: Option<ConfigResource>,
    generated_block: Option<String>,
    immutable_paths: Vec<PathRecord>,
    goes_last: bool,
    why: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct OutputRecord {
    action: Action,
    before: ValueRecord,
    after: ValueRecord,
    sensitive: bool,
}

#[derive(Serialize, Deserialize)]
struct InvocationRecord {
    addr: AbsInstance,
    provider: ProviderInstance,
    config: ValueRecord,
    trigger: Option<Trigger>,
}

fn all<T, U, C: FromIterator<U>>(
    items: impl IntoIterator<Item = T>,
    convert: impl FnMut(T) -> Result<U, String>,
) -> Result<C, String> {
    items.into_iter().map(convert).collect()
}

impl Plan {
    /// The bytes of a plan file.
    pub fn save(&self, context: &impl Serialize) -> Result<Vec<u8>, String> {
        let mut writer = Writer::default();
        let prior = StateFile { state: self.prior_state.clone(), ..StateFile::default() };
        let prior = prior.encode(Dialect::OpenTofu).map_err(|error| error.to_string())?;
        let record = FileRecord {
            craton_plan: VERSION,
            context,
            dialect: self.dialect,
            mode: self.mode,
            timestamp: self.timestamp.clone(),
            errored: self.errored,
            variables: all(&self.variables, |(name, value)| Ok((name.clone(), writer.value(value)?)))?,
            restates_objects: self.restates_objects,
            ephemeral_variables: self.ephemeral_variables.clone(),
            targets: self.targets.clone(),
            excludes: self.excludes.clone(),
            changes: all(&self.changes, |change| writer.change(change))?,
            drift: all(&self.drift, |change| writer.change(change))?,
            rereads: all(&self.rereads, |change| writer.change(change))?,
            outputs: all(&self.outputs, |(name, output)| {
                let (before, after) = (writer.value(&output.before)?, writer.value(&output.after)?);
                Ok((name.clone(), OutputRecord { action: output.action, before, after, sensitive: output.sensitive }))
            })?,
            invocations: all(self.invocations.clone(), |Invocation { addr, provider, config, trigger }| {
                Ok(InvocationRecord { addr, provider, config: writer.value(&config)?, trigger })
            })?,
            relevant_attributes: all(&self.relevant_attributes, |(addr, path)| {
                Ok((addr.clone(), paths::write(path)?))
            })?,
            checks: write_checks(&self.checks),
            staging: self.staging.clone(),
            renames: self.renames.clone(),
            prior_state: RawValue::from_string(prior).map_err(|error| error.to_string())?,
            types: writer.types.into_iter().map(StoredType).collect(),
        };
        serde_json::to_vec(&record).map_err(|error| error.to_string())
    }
}

impl<C: DeserializeOwned> SavedPlan<C> {
    pub fn decode(bytes: &[u8]) -> Result<Self, PlanFileError> {
        let Some(rest) = bytes.strip_prefix(b"{\"craton_plan\":") else {
            return Err(if bytes.starts_with(b"PK") { PlanFileError::Foreign } else { PlanFileError::NotAPlan });
        };
        if let Some(Ok(version)) =
            serde_json::Deserializer::from_slice(rest.split(|&b| b == b',').next().unwrap_or(rest))
                .into_iter::<u64>()
                .next()
            && version != VERSION
        {
            return Err(PlanFileError::TooNew(version));
        }
        let record = serde_json::from_slice(bytes)
            .map_err(|error| PlanFileError::Damaged(format!("it cannot be read past byte {}", error.column())))?;
        Self::read(record).map_err(PlanFileError::Damaged)
    }

    fn read(record: FileRecord<C>) -> Result<Self, String> {
        let reader = Reader { types: record.types.into_iter().map(|stored| stored.0).collect() };
        let prior = StateFile::decode(record.prior_state.get().as_bytes()).map_err(|error| error.to_string())?;
        let plan = Plan {
            dialect: record.dialect,
            mode: record.mode,
            timestamp: record.timestamp,
            errored: record.errored,
            variables: all(record.variables, |(name, value)| Ok((name, reader.value(value)?)))?,
            restates_objects: record.restates_objects,
            ephemeral_variables: record.ephemeral_variables,
            targets: record.targets,
            excludes: record.excludes,
            changes: all(record.changes, |change| reader.change(change))?,
            drift: all(record.drift, |change| reader.change(change))?,
            rereads: all(record.rereads, |change| reader.change(change))?,
            outputs: all(record.outputs, |(name, OutputRecord { action, before, after, sensitive })| {
                Ok((
                    name,
                    OutputChange { action, before: reader.value(before)?, after: reader.value(after)?, sensitive },
                ))
            })?,
            invocations: all(record.invocations, |InvocationRecord { addr, provider, config, trigger }| {
                Ok(Invocation { addr, provider, config: reader.value(config)?, trigger })
            })?,
            relevant_attributes: all(record.relevant_attributes, |(addr, path)| Ok((addr, paths::read(&path)?)))?,
            checks: read_checks(record.checks),
            staging: record.staging,
            renames: record.renames,
            prior_state: prior.unwrap_or_default().state,
        };
        Ok(SavedPlan { plan, context: record.context })
    }
}

#[derive(Default)]
struct Writer {
    types: Vec<Type>,
    indices: FxHashMap<Type, usize>,
}

impl Writer {
    fn value(&mut self, value: &Value) -> Result<ValueRecord, String> {
        if value.deep_marks().contains(Marks::EPHEMERAL) {
            return Err("an ephemeral value cannot be saved".into());
        }
        let ty = value.ty().clone();
        let bytes = msgpack::encode(&value.unmark_deep(), &ty).map_err(|error| error.to_string())?;
        let index = *self.indices.entry(ty).or_insert_with_key(|ty| {
            self.types.push(ty.clone());
            self.types.len() - 1
        });
        Ok(ValueRecord(index, BASE64_STANDARD.encode(bytes), all(&value.marked_paths(Marks::SENSITIVE), paths::write)?))
    }

    fn change(&mut self, change: &ResourceChange) -> Result<ChangeRecord, String> {
        let (import_id, import_identity) = match &change.importing {
            None => (None, None),
            Some(Importing::Id(id)) => (Some(id.clone()), None),
            Some(Importing::Identity(identity)) => (None, Some(self.value(identity)?)),
        };
        Ok(ChangeRecord {
            addr: change.addr.clone(),
            previous_addr: change.previous_addr.clone(),
            deposed: change.deposed.clone(),
            provider: change.provider.clone(),
            action: change.action,
            before: self.value(&change.before)?,
            after: self.value(&change.after)?,
            before_identity: change.before_identity.as_ref().map(|value| self.value(value)).transpose()?,
            after_identity: change.after_identity.as_ref().map(|value| self.value(value)).transpose()?,
            private: BASE64_STANDARD.encode(&change.private),
            import_id,
            import_identity,
            reason: change.cause.reason,
            replace_paths: all(&change.cause.replace_paths, paths::write)?,
            trigger: change.cause.trigger.clone(),
            ordered_by: change.cause.ordered_by.clone(),
            waits_for: change.cause.waits_for.clone(),
            generated_block: change.cause.generated_block.clone(),
            immutable_paths: all(&change.cause.immutable_paths, paths::write)?,
            goes_last: change.cause.goes_last,
            why: change.cause.why.clone(),
        })
    }
}

struct Reader {
    types: Vec<Type>,
}

impl Reader {
    fn value(&self, ValueRecord(index, text, sensitive): ValueRecord) -> Result<Value, String> {
        let ty = self.types.get(index).ok_or("a value has no type")?;
        let bytes = BASE64_STANDARD.decode(text).map_err(|_| "a value is not Base64")?;
        let sensitive: Vec<_> = all(&sensitive, paths::read)?;
        Ok(msgpack::decode(&bytes, ty).map_err(|error| error.to_string())?.mark_paths(&sensitive, Marks::SENSITIVE))
    }

    fn change(&self, record: ChangeRecord) -> Result<ResourceChange, String> {
        let optional = |value: Option<ValueRecord>| value.map(|value| self.value(value)).transpose();
        Ok(ResourceChange {
            addr: record.addr,
            previous_addr: record.previous_addr,
            deposed: record.deposed,
            provider: record.provider,
            action: record.action,
            before: self.value(record.before)?,
            after: self.value(record.after)?,
            before_identity: optional(record.before_identity)?,
            after_identity: optional(record.after_identity)?,
            private: BASE64_STANDARD.decode(record.private).map_err(|_| "private data is not Base64")?,
            importing: optional(record.import_identity)?
                .map(Importing::Identity)
                .or(record.import_id.map(Importing::Id)),
            cause: Cause {
                reason: record.reason,
                replace_paths: all(&record.replace_paths, paths::read)?,
                trigger: record.trigger,
                ordered_by: record.ordered_by,
                waits_for: record.waits_for,
                generated_block: record.generated_block,
                immutable_paths: all(&record.immutable_paths, paths::read)?,
                goes_last: record.goes_last,
                why: record.why,
            },
        })
    }
}
