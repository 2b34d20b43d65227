//! The protocol between an agent and the server, version 1. The agent makes every call, and each may be repeated.
//!
//! Paths are below [`BASE`], and bodies are JSON unless they are a file's bytes.
//!
//! | Call | Bearer token | Body | Answer |
//! |---|---|---|---|
//! | `POST agents` | The pool's | [`Hello`] | [`Welcome`] |
//! | `POST agents/:agent/claims` | The pool's | [`Claim`] | A [`Job`], or 204 when the wait is over |
//! | `DELETE agents/:agent` | The pool's | | 204 |
//! | `POST jobs/:job/heartbeat` | [`Job::lease`] | [`Progress`] | [`Orders`] |
//! | `GET jobs/:job/inputs/:name` | The lease | | The bytes of an [`input`] |
//! | `PUT jobs/:job/log/:offset` | The lease | Text that starts at that byte | 204 |
//! | `PUT jobs/:job/outputs/:name` | The lease | The bytes of an [`output`] | 204 |
//! | `PUT jobs/:job/state` | The lease | A state file | 204 |
//! | `POST jobs/:job/outcome` | The lease | [`Outcome`] | 204 |
//!
//! 410 says that the lease is lost: the agent must stop the job. An apply's state and log are still taken then, and the
//! state is kept aside. No answer, 429 and 5xx are worth another try; other refusals are final, with the reason in
//! `errors[0].detail`. An agent that the server does not know gets 404 for a claim, and says hello again.

mod extensions;
pub mod handover;
pub mod identity;
pub mod providers;
pub mod source;
pub mod steps;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use extensions::Extensions;

pub const BASE: &str = "/api/agent/v1/";

/// The most bytes of an input, an output or a state.
pub const MAX_FILE_BYTES: u64 = 512 << 20;

/// The most bytes that an archive may unpack to, and the most entries that it may have.
pub const MAX_UNPACKED_BYTES: u64 = 2 << 30;
pub const MAX_ARCHIVE_ENTRIES: u64 = 200_000;

/// The most bytes of a job's log, and of one piece of it.
pub const MAX_LOG_BYTES: u64 = 64 << 20;
pub const MAX_LOG_PIECE_BYTES: u64 = 1 << 20;

/// How an engine in a job asks for a wave's approval. Each file holds the number of a wave.
pub mod waves {
    /// It names the folder of the two files. Without it the engine asks on standard input.
    pub const FOLDER_VARIABLE: &str = "CRATON_WAVE_APPROVALS";
    /// The engine writes it.
    pub const ASKING: &str = "asking-wave";
    /// The agent writes it.
    pub const APPROVED: &str = "approved-wave";
}

/// The files that a job reads.
pub mod input {
    /// A plan's configuration, as the user uploaded it: a gzipped tar.
    pub const CONFIGURATION: &str = "configuration";
    /// The state that a plan starts from, which is also the state that its apply starts from. 204 if there is none.
    pub const STATE: &str = "state";
    /// For an apply: its plan's [`output::FOLDER`](super::output::FOLDER).
    pub const FOLDER: &str = "folder";
    /// For a cost or policy job: its plan's [`output::PLAN_JSON`](super::output::PLAN_JSON).
    pub const PLAN_JSON: &str = "plan-json";
    /// For a cost or policy job: the server's price book. 204 if the shipped one is meant.
    pub const PRICE_BOOK: &str = "price-book";
}

/// The files that a job leaves. They go before its [`Outcome`].
pub mod output {
    /// From a plan that may be applied: the working folder with the saved plan, as a gzipped tar.
    pub const FOLDER: &str = "folder";
    /// From every plan: what `show -json` prints.
    pub const PLAN_JSON: &str = "plan-json";
    /// From every plan that it can be made of: the document that people review, which has no sensitive value.
    pub const REVIEW: &str = "review";
    /// From a plan with [`Plan::saved`](super::Plan::saved): the document from which the stock CLIs render it.
    pub const REDACTED_PLAN: &str = "redacted-plan";
    /// From a cost or policy job: the JSON of `craton cost` or `craton policy check`.
    pub const REPORT: &str = "report";
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Hello {
    pub name: String,
    pub version: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Welcome {
    pub agent: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Claim {
    /// Random, and the same when the call is repeated: an answer that was lost is then given again.
    pub nonce: String,
    /// How long to wait for a job. The server waits 30 s at most.
    pub wait_seconds: u32,
    /// It asks for an assessment, which no other claim gets. An agent runs those outside its slots.
    #[serde(default)]
    pub is_background: bool,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Job {
    pub id: String,
    /// The agent's credential for this attempt at the job. It never enters the sandbox.
    pub lease: String,
    /// The lease is lost after this long without a heartbeat. Time in which the server was away does not count.
    pub lease_seconds: u32,
    pub run: String,
    pub organization: String,
    pub workspace: String,
    pub task: Task,
    /// The W3C context of this attempt's span, which is the parent of the agent's own.
    #[serde(default)]
    pub traceparent: Option<String>,
}

/// A check's `secrets` are the run's sensitive variables. They are only masked, and never enter its sandbox.
#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Task {
    Plan {
        setting: Setting,
        plan: Plan,
    },
    Apply {
        setting: Setting,
        #[serde(default)]
        extensions: Extensions,
    },
    Cost {
        secrets: Vec<Variable>,
    },
    Policy {
        sets: Vec<PolicySet>,
        run: serde_json::Value,
        secrets: Vec<Variable>,
    },
}

/// What the engine runs with.
#[derive(Clone, Deserialize, Serialize)]
pub struct Setting {
    pub engine: Engine,
    /// The workspace's `terraform-version`: `latest`, a version or a constraint. It only chooses among the binaries
    /// that the agent has. For an apply it is its plan's [`Outcome::Planned::engine_version`].
    pub engine_version: String,
    /// Relative to the root of the configuration, and inside it. Empty for the root.
    pub working_directory: String,
    /// With precedence already settled: no name comes twice in one category.
    pub variables: Vec<Variable>,
    /// The server's public URL, and a token with which the job's own code may call it.
    pub server_url: String,
    pub token: String,
    /// In PEM, if the server has an authority of its own.
    pub server_certificate: Option<String>,
    #[serde(default)]
    pub source: source::Source,
    #[serde(default)]
    pub provider_cache: providers::ProviderCache,
    #[serde(default)]
    pub identity: identity::Identity,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Engine {
    Craton,
    Tofu,
    Terraform,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Variable {
    pub category: Category,
    pub name: String,
    pub value: String,
    /// The value is an expression, and not a string.
    pub hcl: bool,
    /// The value is masked in the log.
    pub sensitive: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Terraform,
    Env,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Plan {
    /// It will never be applied, so it leaves no folder.
    pub speculative: bool,
    /// It was asked for with `-out`.
    pub saved: bool,
    pub destroy: bool,
    pub refresh: bool,
    pub refresh_only: bool,
    pub targets: Vec<String>,
    pub replace: Vec<String>,
    #[serde(default)]
    pub extensions: Extensions,
}

impl Plan {
    /// Whether it leaves no resource out.
    pub fn is_whole(&self) -> bool {
        self.targets.is_empty() && self.extensions.exclude_addrs.is_empty()
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct PolicySet {
    pub name: String,
    /// The input that holds it, as a gzipped tar.
    pub input: String,
    /// The set's folder in the archive. Empty for the root.
    pub path: String,
    /// Sentinel's parameters, as they are given to `-policy-param`.
    pub parameters: BTreeMap<String, String>,
    /// The values that are masked in the log and the report.
    pub secrets: Vec<String>,
    /// Whether a failure at the level `mandatory` may be overridden. One at `soft-mandatory` always may.
    pub overridable: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Progress {
    /// The addresses on which an apply has begun to work, and whose result is in no state that the server has taken.
    /// If the agent is lost, the last list is shown to the person who must look into it.
    pub in_flight: Vec<String>,
    #[serde(default)]
    pub steps: steps::Steps,
    /// The wave of a rollout that has last asked for approval. They are numbered from one.
    #[serde(default)]
    pub asking_wave: u32,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Orders {
    /// The run was canceled: interrupt the engine, let it save its state, and report [`Outcome::Canceled`].
    pub cancel: bool,
    /// How many of an apply's steps the server has.
    #[serde(default)]
    pub steps: usize,
    /// The last wave that a person has approved.
    #[serde(default)]
    pub approved_wave: u32,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Counts {
    pub additions: u32,
    pub changes: u32,
    pub destructions: u32,
    pub imports: u32,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome {
    Planned {
        /// Whether `-detailed-exitcode` says that there is something to apply.
        has_changes: bool,
        counts: Counts,
        engine_version: String,
        /// The blocks that cannot be planned until this plan has been applied.
        #[serde(default)]
        deferred: Vec<String>,
        /// What the next round is to replace.
        #[serde(default)]
        replace_later: Vec<String>,
    },
    Applied {
        counts: Counts,
    },
    Estimated(Estimate),
    Checked(Verdict),
    Canceled,
    /// The work failed or passed a limit. The server adds this line to the log, which has the details.
    Failed {
        reason: String,
    },
    /// An apply was killed before the engine could save its state, so some results may be missing from it.
    Broken {
        reason: String,
        in_flight: Vec<String>,
    },
}

/// Amounts are dollars a month, in decimal.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Estimate {
    pub prior: String,
    pub proposed: String,
    pub delta: String,
    pub matched_resources: u32,
    pub unmatched_resources: u32,
}

/// How many policies ended in each way. One that could not be evaluated, or a set that could not be read, is a hard
/// failure.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Verdict {
    pub passed: u32,
    pub advisory_failed: u32,
    pub soft_failed: u32,
    pub hard_failed: u32,
}
