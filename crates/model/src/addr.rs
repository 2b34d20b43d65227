//! Addresses of modules, resources and providers.
//!
//! A *configuration* address ([`ModulePath`], [`ConfigResource`]) has no instance keys; an *absolute* one
//! ([`ModuleInstance`], [`AbsResource`], [`AbsInstance`]) has. All are cheap to clone, print as OpenTofu prints
//! them, parse back from that text and sort in the order in which OpenTofu lists them.

mod key;
mod module;
mod parse;
mod pattern;
mod provider;
mod resource;
mod selector;
mod target;

pub use key::{DeposedKey, InstanceKey, Quoted};
pub use module::{ModuleInstance, ModulePath, ModuleStep};
pub use parse::{AddressError, Segment, segments};
pub use pattern::Pattern;
pub use provider::{ProviderConfig, ProviderInstance, ProviderSource};
pub use resource::{AbsInstance, AbsResource, ConfigResource, Mode, Resource};
pub use selector::Selector;
pub use target::Target;

/// Stores an address as the text that it prints.
macro_rules! serde_as_text {
    ($($ty:ty),*) => {$(
        impl serde::Serialize for $ty {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $ty {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

serde_as_text!(ModuleInstance, ConfigResource, AbsResource, AbsInstance, Target);
serde_as_text!(ProviderSource, ProviderConfig, ProviderInstance);
