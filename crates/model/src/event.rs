//! What the engine reports while it works. Events come from many threads, in the order in which they happen.

use std::time::Duration;

use craton_value::Value;

use crate::addr::{AbsInstance, DeposedKey};
use crate::plan::Invocation;

/// Something that takes a call to a provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    Refresh,
    Import,
    Read,
    Create,
    Update,
    Delete,
    Open,
    Renew,
    Close,
}

/// An object and what is being done to it.
#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    pub work: Work,
    pub addr: &'a AbsInstance,
    pub deposed: Option<&'a DeposedKey>,
}

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// `value` is the object so far (for an import, its id), with its marks: a sensitive `id` is not for showing.
    Started {
        task: Task<'a>,
        value: &'a Value,
    },
    Finished {
        task: Task<'a>,
        value: &'a Value,
        elapsed: Duration,
    },
    Failed {
        task: Task<'a>,
        elapsed: Duration,
    },
    /// An object left the state and was not destroyed.
    Forgot {
        addr: &'a AbsInstance,
    },
    /// A wave of a rollout begins. They are numbered from one.
    Wave {
        number: usize,
        waves: usize,
        instances: usize,
    },
    ProvisionStarted {
        addr: &'a AbsInstance,
        provisioner: &'a str,
    },
    ProvisionOutput {
        addr: &'a AbsInstance,
        provisioner: &'a str,
        line: &'a str,
    },
    ProvisionEnded {
        addr: &'a AbsInstance,
        provisioner: &'a str,
        ok: bool,
    },
    InvokeStarted {
        invocation: &'a Invocation,
    },
    InvokeOutput {
        invocation: &'a Invocation,
        message: &'a str,
    },
    InvokeEnded {
        invocation: &'a Invocation,
        ok: bool,
    },
}

pub trait Observer: Send + Sync {
    fn observe(&self, event: Event<'_>);
}
