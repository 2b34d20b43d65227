//! The groups of flags that several commands share. A field's comment is its text in `-help`.

mod planning;
mod review;
mod rollout;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use craton_api::jobs::Extensions;
use craton_backend::StatePaths;
use craton_config::VariableFlag;
use craton_engine::PlanOptions;

pub use planning::Planning;
pub use review::{BookFlag, PolicyFlags, PolicyTimeout, PriceFlags, ReviewFlags};

use crate::arguments::parse_bool;
use crate::console::{Console, Deprecation};
use crate::shell;

#[derive(Args, Clone, Copy)]
pub struct Presentation {
    /// Print no colours, even on a terminal.
    #[arg(long, global = true)]
    pub no_color: bool,
    /// Print only the titles of warnings, unless there is an error too.
    #[arg(long, global = true)]
    pub compact_warnings: bool,
    /// Print every warning, rather than the first of those that share a title.
    #[arg(long, global = true, action = ArgAction::Set, default_value_t = true)]
    pub consolidate_warnings: bool,
    /// Print only the first of the errors that share a title.
    #[arg(long, global = true)]
    pub consolidate_errors: bool,
}

impl Default for Presentation {
    fn default() -> Presentation {
        Presentation { no_color: false, compact_warnings: false, consolidate_warnings: true, consolidate_errors: false }
    }
}

/// `-var` and `-var-file` in the order in which they were given, which decides between them.
#[derive(Clone, Default)]
pub struct VariableFlags(pub Vec<VariableFlag>);

impl Args for VariableFlags {
    fn augment_args(command: Command) -> Command {
        let flag = |name, value| Arg::new(name).long(name).value_name(value).action(ArgAction::Append);
        command
            .arg(flag("var", "NAME=VALUE").help("Set a variable of the root module. May be repeated"))
            .arg(flag("var-file", "FILE").help("Set variables from a file. May be repeated"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        VariableFlags::augment_args(command)
    }
}

impl FromArgMatches for VariableFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<VariableFlags, clap::Error> {
        let given = |name, kind: fn(String) -> VariableFlag| {
            let values = matches.get_many::<String>(name).into_iter().flatten().cloned().map(kind);
            matches.indices_of(name).into_iter().flatten().zip(values)
        };
        let mut all: Vec<_> =
            given("var", VariableFlag::Assignment).chain(given("var-file", VariableFlag::File)).collect();
        all.sort_by_key(|(index, _)| *index);
        Ok(VariableFlags(all.into_iter().map(|(_, flag)| flag).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        VariableFlags::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

#[derive(Args, Clone, Copy, Default)]
pub struct Folding {
    /// Group like changes and leave out their diffs. What is destroyed comes first.
    #[arg(long, conflicts_with_all = ["json", "show_sensitive"])]
    pub summary: bool,
}

#[derive(Args)]
pub struct SavedPlan {
    /// A saved plan. Without one, the working folder is planned.
    #[arg(value_name = "PLAN")]
    file: Option<PathBuf>,
    /// The same as PLAN.
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    plan: Option<PathBuf>,
}

impl SavedPlan {
    pub fn path(&self) -> Option<&std::path::Path> {
        self.file.as_deref().or(self.plan.as_deref())
    }
}

#[derive(Args)]
pub struct TestDirectory {
    /// Look for test files in this folder, as well as in the current one.
    #[arg(long = "test-directory", id = "test-directory", value_name = "FOLDER")]
    #[arg(default_value = craton_testing::DEFAULT_DIRECTORY)]
    pub path: String,
}

#[derive(Args, Clone, Copy)]
pub struct Asking {
    /// Never ask for a missing variable.
    #[arg(long, action = ArgAction::Set, default_value_t = true)]
    input: bool,
}

impl Asking {
    pub fn is_allowed(self) -> bool {
        self.input && shell::variable("TF_INPUT").as_deref().and_then(parse_bool) != Some(false)
    }
}

#[derive(Args, Clone, Copy)]
pub struct Locking {
    /// Take no lock on the state. This is unsafe if another run can start meanwhile.
    #[arg(long, action = ArgAction::Set, default_value_t = true)]
    pub lock: bool,
    /// Wait this long for the lock, such as 30s or 2m.
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    pub lock_timeout: Duration,
    /// Concerns only remote runs. Scripts pass it whatever the backend.
    #[arg(long, hide = true)]
    ignore_remote_version: bool,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    craton_backend::duration(text).ok_or("write a duration such as 30s or 1m30s")
}

#[derive(Args, Clone, Default)]
pub struct StateSource {
    /// Use this state file rather than the workspace's.
    #[arg(long, value_name = "FILE")]
    state: Option<String>,
}

impl StateSource {
    pub fn paths(&self) -> StatePaths {
        StatePaths { state: path(&self.state), ..StatePaths::default() }
    }
}

#[derive(Args, Clone, Default)]
pub struct StateFiles {
    #[command(flatten)]
    source: StateSource,
    /// Write the new state to this file, and leave the old one as it is.
    #[arg(long, value_name = "FILE")]
    state_out: Option<String>,
    /// Keep the state from before the command in this file, or with "-" nowhere.
    #[arg(long, value_name = "FILE")]
    backup: Option<String>,
}

impl StateFiles {
    pub fn paths(&self) -> StatePaths {
        StatePaths { state_out: path(&self.state_out), backup: path(&self.backup), ..self.source.paths() }
    }
}

/// Scripts write `-state="$MAYBE"`, so an empty value is no value.
pub fn path(flag: &Option<String>) -> Option<PathBuf> {
    flag.as_ref().filter(|text| !text.is_empty()).map(PathBuf::from)
}

/// What `plan`, `apply` and `destroy` all take.
#[derive(Args)]
pub struct RunFlags {
    #[command(flatten)]
    pub planning: Planning,
    #[command(flatten)]
    pub variables: VariableFlags,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    pub locking: Locking,
    #[command(flatten)]
    pub state: StateFiles,
    /// Make at most this many calls to providers at once. The default is 10.
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = count)]
    parallelism: usize,
    /// Make at most N calls to one provider at once, as in aws=4. May be repeated.
    #[arg(long, value_name = "NAME=N", value_parser = provider_limit)]
    provider_parallelism: Vec<(String, usize)>,
    /// Report on standard error where the time went. With a file, also save a trace that Perfetto opens.
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    pub profile: Option<String>,
    /// Leave out the lines that report progress.
    #[arg(long)]
    concise: bool,
    /// Print sensitive values too.
    #[arg(long)]
    pub show_sensitive: bool,
    /// Warn of deprecated variables and outputs in module:all, module:local or module:none.
    #[arg(long, value_name = "MODULES", default_value = "module:all", value_parser = Deprecation::parse)]
    pub deprecation: Deprecation,
    /// Print one JSON message on each line, for other programs. Nothing is asked.
    #[arg(long)]
    pub json: bool,
}

pub const DEFAULT_PARALLELISM: usize = 10;

fn given<const N: usize>(flags: [(&'static str, bool); N]) -> impl Iterator<Item = &'static str> {
    flags.into_iter().filter_map(|(name, is_given)| is_given.then_some(name))
}

fn count(text: &str) -> Result<usize, &'static str> {
    text.parse().map_err(|_| "write a positive whole number")
}

fn provider_limit(text: &str) -> Result<(String, usize), &'static str> {
    let limit = text.split_once('=').and_then(|(name, most)| Some((name.to_owned(), most.parse().ok()?)));
    limit
        .filter(|(name, most)| !name.is_empty() && *most > 0)
        .ok_or("write a provider and a positive number, as in aws=4")
}

impl RunFlags {
    /// Tells the console what is to be printed.
    pub fn present(&self, console: &Console) {
        console.narrate(self.json);
        console.hide_progress(self.concise);
        console.show_sensitive(self.show_sensitive);
    }

    pub fn may_ask(&self) -> bool {
        self.asking.is_allowed() && !self.json
    }

    /// The flags that were given, and that only a run on this machine can heed.
    pub fn local_only(&self) -> impl Iterator<Item = &'static str> {
        let StatePaths { state, state_out, backup } = self.state.paths();
        let own = [
            ("-backup", backup.is_some()),
            ("-concise", self.concise),
            ("-deprecation", self.deprecation != Deprecation::All),
            ("-json", self.json),
            ("-parallelism", self.parallelism() != DEFAULT_PARALLELISM),
            ("-profile", self.profile.is_some()),
            ("-show-sensitive", self.show_sensitive),
            ("-state", state.is_some()),
            ("-state-out", state_out.is_some()),
        ];
        given(own).chain(self.planning.local_only())
    }

    /// What only a Craton server can be told.
    pub fn extensions(&self, options: &PlanOptions) -> Extensions {
        let provider_parallelism =
            self.provider_parallelism.iter().map(|(name, most)| format!("{name}={most}")).collect();
        Extensions { provider_parallelism, ..self.planning.extensions(options) }
    }

    /// By name. One may be above the default, and never above a `-parallelism` that was given.
    pub fn provider_parallelism(&self) -> impl Iterator<Item = (&str, usize)> {
        let ceiling = if self.parallelism == 0 { usize::MAX } else { self.parallelism };
        self.provider_parallelism.iter().map(move |(name, most)| (&**name, ceiling.min(*most)))
    }

    pub fn parallelism(&self) -> usize {
        if self.parallelism == 0 { DEFAULT_PARALLELISM } else { self.parallelism }
    }
}
