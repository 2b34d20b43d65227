//! What a flag such as `-target` takes: an address, or a pattern.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{AbsInstance, AddressError, ConfigResource, Pattern, Target};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Selector {
    Exact(Target),
    Like(Pattern),
}

impl Selector {
    pub fn contains(&self, instance: &AbsInstance) -> bool {
        match self {
            Selector::Exact(target) => target.contains(instance),
            Selector::Like(pattern) => pattern.contains(instance),
        }
    }

    /// Whether some instance of the block may be selected.
    pub fn overlaps(&self, block: &ConfigResource) -> bool {
        match self {
            Selector::Exact(target) => target.overlaps(block),
            Selector::Like(pattern) => pattern.overlaps(block),
        }
    }

    /// If it has none, it takes the whole of each block that it overlaps.
    pub fn has_keys(&self) -> bool {
        match self {
            Selector::Exact(Target::Instance(_)) => true,
            Selector::Exact(target) => target.module().steps().iter().any(|step| !step.key.is_none()),
            Selector::Like(pattern) => pattern.has_keys(),
        }
    }
}

impl From<Target> for Selector {
    fn from(target: Target) -> Selector {
        Selector::Exact(target)
    }
}

impl FromStr for Selector {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Selector, AddressError> {
        if Pattern::is_in(text) { text.parse().map(Selector::Like) } else { text.parse().map(Selector::Exact) }
    }
}

impl Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Selector::Exact(target) => target.fmt(f),
            Selector::Like(pattern) => f.write_str(pattern.as_str()),
        }
    }
}
