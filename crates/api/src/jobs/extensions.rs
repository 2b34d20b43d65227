//! The options of a run that Terraform Cloud does not have. Each is an attribute of the run, and a flag of the engine.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Extensions {
    /// Addresses or patterns to leave out, with what depends on them.
    pub exclude_addrs: Vec<String>,
    /// Defers what cannot be planned yet. Each further round is a run of its own.
    pub converge: bool,
    /// Addresses or patterns of what is replaced, the new object first, where it would be updated.
    pub immutable_addrs: Vec<String>,
    /// The sizes of the waves, such as `1,25%,100%`.
    pub rollout: Option<String>,
    /// A shell command that must succeed before a wave's old objects go. It takes the right to apply.
    pub rollout_health: Option<String>,
    /// Each wave waits for approval before its old objects go.
    pub rollout_approve: bool,
    pub minimal_refresh: bool,
    /// Each is `NAME=N`.
    pub provider_parallelism: Vec<String>,
    /// The plan's log has like changes grouped, and no diff.
    pub summary: bool,
}

impl Extensions {
    pub fn plan_flags(&self) -> Vec<String> {
        let switches = [
            ("-converge", self.converge),
            ("-rollout-approve", self.rollout_approve),
            ("-minimal-refresh", self.minimal_refresh),
            ("-summary", self.summary),
        ];
        let valued = [
            ("-exclude", &self.exclude_addrs[..]),
            ("-immutable", &self.immutable_addrs),
            ("-rollout", self.rollout.as_slice()),
            ("-rollout-health", self.rollout_health.as_slice()),
        ];
        let switches = switches.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned());
        let valued = valued.into_iter().flat_map(|(flag, values)| values.iter().map(move |it| format!("{flag}={it}")));
        switches.chain(valued).chain(self.apply_flags()).collect()
    }

    /// The saved plan has the others in it.
    pub fn apply_flags(&self) -> Vec<String> {
        self.provider_parallelism.iter().map(|limit| format!("-provider-parallelism={limit}")).collect()
    }
}
