//! A provider as the engine sees it: blocking calls with plain values.
//!
//! Values in requests and replies carry no marks, and conform to the schema of the named type.

use std::sync::Arc;
use std::time::SystemTime;

use craton_value::{Path, Value};

use crate::addr::{AbsInstance, Mode, ProviderConfig, ProviderInstance, ProviderSource};
use crate::schema::{ProviderSchema, Schemas};
use crate::state::{Attributes, Json};

/// A provider's error or warning, or a failure to talk to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub is_error: bool,
    pub title: String,
    pub detail: String,
    /// The argument that it is about.
    pub path: Option<Path>,
}

impl Problem {
    pub fn error(title: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { is_error: true, title: title.into(), detail: detail.into(), path: None }
    }
}

/// A result can come with errors: a failed apply still says what exists. No result always comes with one.
#[derive(Debug)]
pub struct Reply<T> {
    pub result: Option<T>,
    pub problems: Vec<Problem>,
}

impl<T> Reply<T> {
    pub fn ok(result: T) -> Self {
        Self { result: Some(result), problems: Vec::new() }
    }

    pub fn failed(problem: Problem) -> Self {
        Self { result: None, problems: vec![problem] }
    }
}

/// An object on its way to or from a provider.
#[derive(Clone, Debug)]
pub struct Remote {
    /// Null if the object does not exist.
    pub value: Value,
    pub private: Vec<u8>,
    /// Of the type's identity schema. Never a null value.
    pub identity: Option<Value>,
}

pub struct PlanRequest<'a> {
    pub type_name: &'a str,
    pub prior: &'a Remote,
    pub proposed: &'a Value,
    pub config: &'a Value,
    pub meta: Option<&'a Value>,
}

pub struct Planned {
    pub object: Remote,
    pub requires_replace: Vec<Path>,
    /// The provider is built on the old SDK, whose plans may break the rules.
    pub legacy_type_system: bool,
}

pub struct ApplyRequest<'a> {
    pub type_name: &'a str,
    pub prior: &'a Value,
    pub planned: &'a Remote,
    pub config: &'a Value,
    pub meta: Option<&'a Value>,
}

pub struct Applied {
    pub object: Remote,
    pub legacy_type_system: bool,
}

#[derive(Clone, Copy)]
pub enum ImportKey<'a> {
    Id(&'a str),
    Identity(&'a Value),
}

pub struct Imported {
    pub type_name: String,
    pub object: Remote,
}

pub struct MoveRequest<'a> {
    pub source_provider: &'a ProviderSource,
    pub source_type: &'a str,
    pub source: &'a crate::state::Object,
    pub target_type: &'a str,
}

/// The hold on an open ephemeral resource.
#[derive(Clone, Debug, Default)]
pub struct Lease {
    pub private: Vec<u8>,
    pub renew_at: Option<SystemTime>,
}

#[derive(Debug)]
pub struct FunctionFailure {
    pub message: String,
    pub argument: Option<usize>,
}

/// One running provider. It is configured at most once; validation and functions work before that.
/// Dropping it ends the process.
pub trait Provider: Send + Sync {
    /// Gives the configuration to use, which a protocol 5 provider may have filled with defaults.
    fn validate_config(&self, config: &Value) -> Reply<Value>;

    fn configure(&self, config: &Value, language_version: &str) -> Vec<Problem>;

    fn validate(&self, mode: Mode, type_name: &str, config: &Value) -> Vec<Problem>;

    fn upgrade(&self, type_name: &str, version: u64, attributes: &Attributes) -> Reply<Value>;

    fn upgrade_identity(&self, type_name: &str, version: u64, identity: &Json) -> Reply<Value>;

    fn read(&self, type_name: &str, current: &Remote, meta: Option<&Value>) -> Reply<Remote>;

    /// A null proposal plans a destroy. A provider that has not asked to see those is not called.
    fn plan(&self, request: &PlanRequest<'_>) -> Reply<Planned>;

    fn apply(&self, request: &ApplyRequest<'_>) -> Reply<Applied>;

    fn import(&self, type_name: &str, key: ImportKey<'_>) -> Reply<Vec<Imported>>;

    fn move_state(&self, request: &MoveRequest<'_>) -> Reply<Remote>;

    fn read_data(&self, type_name: &str, config: &Value, meta: Option<&Value>) -> Reply<Value>;

    /// What the engine calls. Only the built-in provider cares who reads, to choose the key of a remote state.
    fn read_data_for(&self, reader: &AbsInstance, config: &Value, meta: Option<&Value>) -> Reply<Value> {
        self.read_data(&reader.resource.type_name, config, meta)
    }

    fn open(&self, type_name: &str, config: &Value) -> Reply<(Value, Lease)>;

    fn renew(&self, type_name: &str, lease: &Lease) -> Reply<Lease>;

    fn close(&self, type_name: &str, lease: &Lease) -> Vec<Problem>;

    fn plan_action(&self, type_name: &str, config: &Value) -> Vec<Problem>;

    fn invoke_action(&self, type_name: &str, config: &Value, progress: &dyn Fn(&str)) -> Vec<Problem>;

    fn call_function(&self, name: &str, arguments: &[Value]) -> Result<Value, FunctionFailure>;

    /// Asks calls in progress to end soon. Returns without waiting for them.
    fn stop(&self);

    /// Whether `apply` can change anything outside the state. If not, it needs no intent in the journal.
    fn has_effects(&self) -> bool {
        true
    }
}

/// The providers that a run may use.
pub trait ProviderFactory: Schemas {
    /// Starts a new, unconfigured instance.
    fn launch(&self, source: &ProviderSource) -> Result<Arc<dyn Provider>, Problem>;

    /// Says that a launch will follow, so that it can begin in the background.
    fn prepare(&self, _source: &ProviderSource) {}

    /// How to set up a provider, if not as the configuration says.
    fn preset(&self, _provider: &ProviderInstance) -> Option<Preset> {
        None
    }

    /// What answers for one object in the place of `real`, its provider.
    fn stand_in(&self, _: &AbsInstance, _: &ProviderConfig, _real: &Arc<dyn Provider>) -> Option<Arc<dyn Provider>> {
        None
    }
}

/// What a test makes of a provider configuration.
#[derive(Clone, Debug)]
pub enum Preset {
    /// All its objects have stand-ins.
    Unconfigured,
    Config(Value),
    /// An error only if something uses the provider.
    Invalid(craton_syntax::Diagnostics),
}

impl<T: Schemas + ?Sized> Schemas for Arc<T> {
    fn provider(&self, source: &ProviderSource) -> Result<Arc<dyn ProviderSchema>, Problem> {
        (**self).provider(source)
    }
}
