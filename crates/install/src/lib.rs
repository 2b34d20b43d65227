//! What `init` puts in a folder, where it gets it, and how other commands find it again.
//!
//! The lock file and the data folder are shared in place with OpenTofu and Terraform. No package is installed, or
//! handed out to be run, unless it matches the checksums that the lock file has for it.

mod archive;
mod cache;
mod cli_config;
mod files;
mod folder;
mod locate;
mod lock_file;
pub mod login;
pub mod manifest;
mod modules;
mod network;
mod package;
mod parallel;
mod providers;
mod tree;

use std::collections::BTreeMap;

pub use archive::{MAX_PACKAGE_BYTES, MAX_PACKAGE_FILES};
pub use cli_config::{CliConfig, Method, Origin, Pattern};
use craton_model::addr::ProviderSource;
use craton_model::version::Constraints;
pub use folder::{Folder, cache_folder, platform};
pub use locate::{Located, NeedsInit, Reason, locate};
pub use lock_file::{LOCK_FILE, LockFile, Locked};
pub use modules::{ModuleEvent, ModuleInstaller};
pub use network::{
    Credentials, HASHICORP_REGISTRY_VARIABLE, MAX_METADATA_BYTES, Network, Services, Token, TokenSource, normal_host,
};
pub use parallel::PARALLEL_DOWNLOADS;
pub use providers::{Event, InstallOptions, LockChange, LockOptions, Provenance, ProviderInstaller, is_platform};

/// The providers that a configuration and its state need, each with the constraints of all modules merged.
pub type Requirements = BTreeMap<ProviderSource, Constraints>;
