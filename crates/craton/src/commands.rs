//! The commands. A variant's comment is its text in `-help`, and its file has its flags and its work.

mod agent;
mod apply;
mod completions;
mod console;
mod cost;
mod fmt;
mod force_unlock;
mod get;
mod graph;
mod import;
mod init;
mod login;
mod metadata;
mod modules;
mod moves;
mod output;
mod plan;
mod policy;
mod providers;
mod refresh;
mod server;
mod show;
mod state;
mod taint;
mod telemetry;
mod test;
mod validate;
mod version;
mod why;
mod workspace;

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::failure::{Exit, Outcome};
use crate::flags::Presentation;
use crate::shell::Shell;

/// What OpenTofu and Terraform have besides.
pub const UNSUPPORTED_COMMANDS: &[&str] = &["query", "stacks"];

/// Their flags that commands of this release lack, each with its command.
pub const UNSUPPORTED_FLAGS: &[(&str, &str)] = &[("validate", "query")];

/// Craton plans and applies Terraform and OpenTofu configurations, with the same providers and the same state.
///
/// Every command takes -help. A flag may have one dash or two.
#[derive(Parser)]
#[command(name = "craton")]
pub struct CommandLine {
    /// Work in this folder. It goes before the command's name.
    #[arg(long, value_name = "FOLDER")]
    pub chdir: Option<PathBuf>,
    #[command(flatten)]
    pub presentation: Presentation,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Set up a folder: its backend, its modules and its providers.
    ///
    /// It is safe to run again. Providers come from their registries or from the mirrors in the CLI configuration,
    /// and their versions are kept in .terraform.lock.hcl.
    Init(init::Init),
    /// Check the configuration, with no state and no values for its variables.
    Validate(validate::Validate),
    /// Show what would change to make the real objects match the configuration.
    ///
    /// Nothing is changed. With -out the plan is saved, and "craton apply FILE" carries out exactly that plan.
    Plan(plan::Plan),
    /// Make the real objects match the configuration.
    ///
    /// It shows a plan and asks for approval first, unless it is given a saved plan.
    Apply(apply::Apply),
    /// Destroy every object in the state.
    ///
    /// It shows a plan and asks for approval first.
    #[command(mut_arg("plan", |it| it.hide(true)), mut_arg("destroy", |it| it.hide(true)))]
    #[command(mut_arg("refresh_only", |it| it.hide(true)), mut_arg("replace", |it| it.hide(true)))]
    #[command(mut_arg("invoke", |it| it.hide(true)), mut_args(without_rollouts))]
    Destroy(apply::Apply),
    /// Record in the state what has changed outside. No real object is changed.
    ///
    /// Nothing is asked. "craton apply -refresh-only" shows the changes first.
    #[command(mut_arg("destroy", |it| it.hide(true)), mut_arg("refresh_only", |it| it.hide(true)))]
    #[command(mut_arg("refresh", |it| it.hide(true)), mut_arg("replace", |it| it.hide(true)))]
    #[command(mut_arg("invoke", |it| it.hide(true)), mut_args(without_rollouts))]
    #[command(mut_arg("converge", |it| it.hide(true)), mut_arg("minimal_refresh", |it| it.hide(true)))]
    Refresh(refresh::Refresh),
    /// Trace a planned change back to its first cause.
    ///
    /// It takes a saved plan, or the options of "plan". Sensitive values stay hidden.
    #[command(mut_args(for_an_answer))]
    Why(why::Why),
    /// Print the "moved" blocks that keep renamed objects from being destroyed.
    ///
    /// It finds the objects that a plan destroys only to create their twins. It reports an ambiguous match, and
    /// never guesses.
    #[command(mut_args(for_an_answer))]
    Moves(moves::Moves),
    /// Take an existing object into the state.
    ///
    /// An "import" block does the same as part of a plan, which can be reviewed first.
    Import(import::Import),
    /// Run the module's test files.
    ///
    /// Unless they use mocks or only plan, tests create real objects. Those are destroyed at the end of each file.
    Test(test::Test),
    /// Check plans against policies, and test those.
    #[command(subcommand)]
    Policy(policy::Policy),
    /// Estimate what a plan does to the monthly cost.
    ///
    /// With no PLAN the working folder is planned. The prices come from a local book.
    Cost(cost::Cost),
    /// Show the state, a state file or a saved plan.
    Show(show::Show),
    /// Show the root module's outputs from the state.
    Output(output::Output),
    /// List or edit what the state holds.
    #[command(subcommand)]
    State(state::State),
    /// Mark an instance as damaged, so that the next plan replaces it.
    Taint(taint::Taint),
    /// Take the mark of "taint", or of a failed create, off an instance.
    Untaint(taint::Taint),
    /// Keep several states for one configuration.
    #[command(subcommand, alias = "env")]
    Workspace(workspace::Workspace),
    /// Break the lock that a run has left on a remote state.
    ForceUnlock(force_unlock::ForceUnlock),
    /// Evaluate expressions against the state, at a prompt or from standard input.
    ///
    /// It changes nothing. Type "help" at the prompt for more.
    Console(console::Console),
    /// Print what depends on what, in the DOT language of Graphviz.
    Graph(graph::Graph),
    /// Describe the language, for editors and other tools.
    #[command(subcommand)]
    Metadata(metadata::Metadata),
    /// Print the script that makes a shell complete commands and flags.
    Completions(completions::Completions),
    /// Install the modules that the configuration calls.
    Get(get::Get),
    /// List the modules that the configuration calls, with their sources and versions.
    Modules(modules::Modules),
    /// Show which providers are needed, or lock or mirror them.
    Providers(providers::Providers),
    /// Get a token for a registry or another service, and keep it.
    Login(login::Login),
    /// Forget the token that "login" has kept.
    Logout(login::Login),
    /// Run a server with Terraform Cloud's API: shared state, remote runs, policy, cost and an audit trail.
    ///
    /// Each flag may also be a variable, such as CRATON_DATA_DIR, or a line in the file that -config names. The flags
    /// about jobs are for its built-in agent, which -slots=0 turns off.
    Server(Box<server::Server>),
    /// Run a server's jobs on this machine, each in a sandbox, or each as a Kubernetes Job.
    ///
    /// It only connects outward. The pool's token is in CRATON_AGENT_TOKEN or a file.
    Agent(agent::Agent),
    /// Rewrite configuration, variable and test files in the canonical layout.
    ///
    /// It names the files that it changes. JSON files are left alone. It exits with 2 if a file cannot be read or
    /// does not parse.
    Fmt(fmt::Fmt),
    /// Show the versions of the language, of Craton and of the selected providers.
    Version(version::Version),
}

fn without_rollouts(flag: clap::Arg) -> clap::Arg {
    let is_hidden = flag.is_hide_set() || flag.get_id() == "immutable" || flag.get_id().as_str().starts_with("rollout");
    flag.hide(is_hidden)
}

/// For a command that plans, and prints something other than the plan.
fn for_an_answer(flag: clap::Arg) -> clap::Arg {
    match flag.get_id().as_str() {
        "json" => flag.help("Print the answer as one JSON document"),
        "show_sensitive" | "concise" | "state_out" | "backup" | "rollout_health" | "rollout_approve" => flag.hide(true),
        _ => flag,
    }
}

impl Command {
    /// The value of `-profile`, which is empty if it names no file.
    pub fn profile(&self) -> Option<String> {
        match self {
            Command::Plan(command) => command.flags.profile.clone(),
            Command::Apply(command) | Command::Destroy(command) => command.flags.profile.clone(),
            Command::Refresh(command) => command.flags.profile.clone(),
            Command::Why(command) => command.flags.profile.clone(),
            Command::Moves(command) => command.flags.profile.clone(),
            Command::Cost(command) => command.flags.profile.clone(),
            _ => None,
        }
    }

    pub fn run(self, shell: &'static Shell) -> Outcome<Exit> {
        match self {
            Command::Plan(command) => return command.run(shell),
            Command::Validate(command) => return command.run(shell),
            Command::Fmt(command) => return command.run(shell),
            Command::Init(command) => command.run(shell),
            Command::Apply(command) => command.apply(shell),
            Command::Destroy(command) => command.destroy(shell),
            Command::Console(command) => command.run(shell),
            Command::Graph(command) => command.run(shell),
            Command::Metadata(command) => command.run(shell),
            Command::Completions(command) => command.run(shell),
            Command::Refresh(command) => command.run(shell),
            Command::Why(command) => command.run(shell),
            Command::Moves(command) => command.run(shell),
            Command::Import(command) => command.run(shell),
            Command::Test(command) => return command.run(shell),
            Command::Policy(command) => return command.run(shell),
            Command::Cost(command) => command.run(shell),
            Command::Show(command) => command.run(shell),
            Command::Output(command) => command.run(shell),
            Command::State(command) => command.run(shell),
            Command::ForceUnlock(command) => command.run(shell),
            Command::Taint(command) => command.run(shell, true),
            Command::Untaint(command) => command.run(shell, false),
            Command::Workspace(command) => command.run(shell),
            Command::Get(command) => command.run(shell),
            Command::Modules(command) => command.run(shell),
            Command::Providers(command) => command.run(shell),
            Command::Login(command) => command.log_in(shell),
            Command::Logout(command) => command.log_out(shell),
            Command::Agent(command) => command.run(shell),
            Command::Server(command) => command.run(shell),
            Command::Version(command) => command.run(shell),
        }
        .map(|()| Exit::Done)
    }
}
