//! The ways in which an existing object reaches a plan: from the state, from another type, or by import.

use craton_model::addr::ProviderSource;
use craton_model::event::Work;
use craton_model::plan::Importing;
use craton_model::provider::{ImportKey, MoveRequest, Remote};
use craton_model::schema::{Block, Nesting};
use craton_model::state::Object;
use craton_value::{Marks, Value, json};

use super::{Site, unmarked};
use crate::report::Outcome;

impl Site<'_> {
    /// Has the provider read a stored object, and bring it up to its present schema.
    pub fn upgrade(&self, object: &Object) -> Outcome<Remote> {
        if object.schema_version > self.schema.version {
            let detail = format!(
                "{} was stored by a later version of {}, in schema version {}; this one has version {}. Upgrade it.",
                self.addr, self.provider_addr.config.source, object.schema_version, self.schema.version
            );
            return Err(self.error("Provider is too old for the state", detail));
        }
        let value = self.answer(self.provider.upgrade(self.type_name(), object.schema_version, &object.attributes))?;
        if value.is_null() || !value.is_wholly_known() {
            return Err(self.provider_fault("upgraded the stored object to one that is null or unknown", &[]));
        }
        self.restored(&value, object)
    }

    /// An object that this run has stored needs no upgrade.
    pub fn reload(&self, object: &Object) -> Outcome<Remote> {
        object.decode(&self.schema).map_or_else(|_| self.upgrade(object), |value| self.restored(&value, object))
    }

    fn restored(&self, value: &Value, object: &Object) -> Outcome<Remote> {
        let value = with_empty_blocks(&self.schema.block, value).mark_paths(&object.sensitive_paths, Marks::SENSITIVE);
        Ok(Remote { value, private: object.private.clone(), identity: self.upgrade_identity(object)? })
    }

    fn upgrade_identity(&self, object: &Object) -> Outcome<Option<Value>> {
        let (Some(stored), Some(schema), true) = (&object.identity, &self.schema.identity, self.dialect.is_terraform())
        else {
            return Ok(None);
        };
        let identity = match object.identity_schema_version.unwrap_or(0) {
            version if version == schema.version => json::decode(stored.as_str().as_bytes(), schema.block.ty())
                .map_err(|error| self.error("Cannot read the stored identity", format!("{error}.")))?,
            version => self.answer(self.provider.upgrade_identity(self.type_name(), version, stored))?,
        };
        Ok((!identity.is_null()).then_some(identity))
    }

    /// Has the provider take over an object that was stored as another type.
    pub fn convert(&self, source: &Object, source_provider: &ProviderSource, source_type: &str) -> Outcome<Remote> {
        let request = MoveRequest { source_provider, source_type, source, target_type: self.type_name() };
        let moved = self.answer(self.provider.move_state(&request))?;
        if moved.value.is_null() || !moved.value.is_wholly_known() {
            return Err(self.provider_fault("converted the object to one that is null or unknown", &[]));
        }
        let value = moved.value.mark_paths(&source.sensitive_paths, Marks::SENSITIVE);
        Ok(self.received(moved, &value))
    }

    /// The object as it really is. Its value is null if it is gone.
    pub fn refresh(&self, prior: &Remote) -> Outcome<Remote> {
        let shown = self.schema.block.mark_sensitive(&prior.value);
        self.observed(Work::Refresh, &shown, || self.look_at(prior), |found| &found.value)
    }

    /// A refresh that nobody is told of.
    pub fn look_at(&self, prior: &Remote) -> Outcome<Remote> {
        let read = || self.provider.read(self.type_name(), &unmarked(prior), self.meta.as_ref());
        let mut found = self.answer(self.throttle.read(self.interrupt, read))?;
        found.value = with_empty_blocks(&self.schema.block, &found.value.unknown_as_null());
        found.value = self.schema.block.without_write_only(&found.value);
        Ok(self.received(found, &prior.value))
    }

    /// Finds an object that the state does not have. It takes its marks from `config`.
    pub fn import(&self, importing: &Importing, config: &Value) -> Outcome<Remote> {
        let (key, shown) = match importing {
            Importing::Id(id) => (ImportKey::Id(id), Value::string(id.as_str())),
            Importing::Identity(identity) => (ImportKey::Identity(identity), identity.clone()),
        };
        let import = || self.provider.import(self.type_name(), key);
        let call = || self.answer(self.throttle.read(self.interrupt, import)).map(|found| (found, shown.clone()));
        let (mut found, _) = self.observed(Work::Import, &shown, call, |(_, shown)| shown)?;
        found.retain(|imported| imported.type_name == self.type_name());
        let missing = || self.error("Nothing to import", format!("The provider found no object for {}.", self.addr));
        let stub = match (found.pop(), found.len()) {
            (Some(imported), 0) if !imported.object.value.is_null() => self.received(imported.object, config),
            (_, 0) => return Err(missing()),
            _ => return Err(self.error("Too much to import", "The provider found several objects; a block takes one.")),
        };
        let object = self.refresh(&stub)?;
        if object.value.is_null() { Err(missing()) } else { Ok(self.received(object, config)) }
    }
}

/// Providers built on the old SDK give null where there are no blocks.
fn with_empty_blocks(block: &Block, value: &Value) -> Value {
    let mut object = value.clone();
    for (name, nested) in &block.blocks {
        let Some(found) = value.get(name).filter(|_| nested.nesting != Nesting::Map) else { continue };
        if nested.block.ty().has_dynamic() {
            continue;
        }
        if found.is_null() {
            object = object.with_entry(name, nested.empty_value());
        } else if !nested.block.blocks.is_empty() && !found.is_empty() {
            let filled = nested.map_objects(found, &mut |inner| with_empty_blocks(&nested.block, inner));
            object = object.with_entry(name, filled);
        }
    }
    object
}
