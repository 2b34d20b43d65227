//! One provider's schemas: fetched once per package, and decoded one type at a time.

mod archive;
mod decode;
mod fetch;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use craton_model::Name;
use craton_model::addr::Mode;
use craton_model::provider::Problem;
use craton_model::schema::{FunctionSignature, ProviderSchema, Schema};
use parking_lot::{Mutex, RwLock};
use prost::bytes::Bytes;

use crate::connection::Connection;
use crate::error::Error;
use crate::factory::Launcher;
use crate::wire::schemas::ServerCapabilities;
use crate::wire::{Method, Protocol};
use archive::{Archive, Damaged, Kind};

pub(crate) struct Catalog {
    launcher: Launcher,
    cache_file: Option<PathBuf>,
    archive: RwLock<Archive>,
    protocol: Protocol,
    pub capabilities: ServerCapabilities,
    /// The process that the schemas came from, which the next instance takes over.
    spare: Mutex<Option<Connection>>,
    /// The configurations that some process has accepted in this run, and its warnings about each.
    pub accepted: Mutex<HashMap<Vec<u8>, Vec<Problem>>>,
    config: OnceLock<Arc<Schema>>,
    meta: OnceLock<Option<Arc<Schema>>>,
    functions: OnceLock<Arc<BTreeMap<Name, FunctionSignature>>>,
    types: RwLock<HashMap<Kind, HashMap<Name, Arc<Schema>>>>,
}

impl Catalog {
    /// Launches the provider only if the cache has no sound copy.
    pub(crate) fn load(launcher: Launcher, cache_file: Option<PathBuf>) -> Result<Catalog, Problem> {
        let (archive, spare) = match cache_file.as_deref().and_then(Archive::open) {
            Some(archive) => (archive, None),
            None => {
                fetch::fetch(&launcher, cache_file.as_deref()).map(|(archive, process)| (archive, Some(process)))?
            }
        };
        Ok(Catalog {
            launcher,
            cache_file,
            protocol: archive.protocol(),
            capabilities: archive.capabilities(),
            archive: RwLock::new(archive),
            spare: Mutex::new(spare),
            accepted: Mutex::default(),
            config: OnceLock::new(),
            meta: OnceLock::new(),
            functions: OnceLock::new(),
            types: RwLock::default(),
        })
    }

    /// A process that is ready for any call.
    pub(crate) fn connect(&self) -> Result<Connection, Error> {
        if let Some(connection) = self.spare.lock().take() {
            return Ok(connection);
        }
        let connection = self.launcher.launch()?;
        if !self.capabilities.schema_optional {
            // Older providers set themselves up while they answer this.
            connection.call::<(), ()>(Method::SCHEMA, ())?;
        }
        Ok(connection)
    }

    pub(crate) fn problem(&self, error: &Error) -> Problem {
        self.launcher.problem(error)
    }

    /// An entry's bytes. Each is checked only when it is read, so this is where damage shows, and is mended.
    fn entry(&self, kind: Kind, name: &str) -> Option<Bytes> {
        if let Ok(entry) = self.archive.read().get(kind, name) {
            return entry;
        }
        let mut archive = self.archive.write();
        if let Err(Damaged) = archive.get(kind, name) {
            // If the provider fails too, the next run finds no cache and says why it failed.
            let _ = self.cache_file.as_ref().map(std::fs::remove_file);
            let (fresh, process) = fetch::fetch(&self.launcher, self.cache_file.as_deref()).ok()?;
            *archive = fresh;
            *self.spare.lock() = Some(process);
        }
        archive.get(kind, name).ok()?
    }

    /// Every entry was decoded once before it was stored, so only absence gives `None`.
    fn schema(&self, kind: Kind, name: &str) -> Option<Arc<Schema>> {
        let mut schema = decode::schema(self.entry(kind, name)?, self.protocol).ok()?;
        if kind == Kind::Managed {
            schema.identity = self.entry(Kind::Identity, name).and_then(|entry| decode::identity(entry).ok());
        }
        Some(Arc::new(schema))
    }
}

fn kind_of(mode: Mode) -> Kind {
    match mode {
        Mode::Managed => Kind::Managed,
        Mode::Data => Kind::Data,
        Mode::Ephemeral => Kind::Ephemeral,
        Mode::Action => Kind::Action,
    }
}

impl ProviderSchema for Catalog {
    fn config(&self) -> Arc<Schema> {
        self.config.get_or_init(|| self.schema(Kind::Config, "").unwrap_or_default()).clone()
    }

    fn meta(&self) -> Option<Arc<Schema>> {
        self.meta.get_or_init(|| self.schema(Kind::Meta, "")).clone()
    }

    fn resource(&self, mode: Mode, type_name: &str) -> Option<Arc<Schema>> {
        let kind = kind_of(mode);
        if let Some(schema) = self.types.read().get(&kind).and_then(|types| types.get(type_name)) {
            return Some(Arc::clone(schema));
        }
        let schema = self.schema(kind, type_name)?;
        Some(self.types.write().entry(kind).or_default().entry(type_name.into()).or_insert(schema).clone())
    }

    fn type_names(&self, mode: Mode) -> Vec<Name> {
        self.archive.read().names(kind_of(mode))
    }

    fn functions(&self) -> Arc<BTreeMap<Name, FunctionSignature>> {
        let decode_all = || {
            let names = self.archive.read().names(Kind::Function);
            let signature = |name: &str| decode::function(self.entry(Kind::Function, name)?).ok();
            Arc::new(names.into_iter().filter_map(|name| signature(&name).map(|found| (name, found))).collect())
        };
        self.functions.get_or_init(decode_all).clone()
    }
}
