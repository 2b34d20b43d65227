//! Plans and applies that a server carries out, for a `cloud` block or the `remote` backend.
//!
//! A command succeeds only if its run did. No run is approved without `yes`, `-auto-approve` or a saved plan.

mod archive;
mod bookmark;
mod connect;
mod decision;
mod expression;
mod follow;
mod ignore;
mod log;
mod queue;
mod report;
mod request;
mod review;
mod text;
mod waves;

use std::path::Path;
use std::sync::Arc;

use craton_api::client::{Client, PhaseKind, Purpose, Run, Standing, Workspace};
use craton_backend::{Cloud, Handover, Settings, StatePaths};
use craton_engine::PlanOptions;
use craton_model::plan::PlanMode;

pub use self::bookmark::Bookmark;
pub use self::connect::{client, connector};
use self::decision::Approval;
use self::follow::Follower;
pub use self::text::printable;
use crate::failure::{Failure, Outcome};
use crate::flags::{Folding, RunFlags, VariableFlags};
use crate::folder::WorkingFolder;
use crate::operation::Opened;
use crate::project::Project;
use crate::shell::{self, Shell};

/// Keeps runs on this machine, whatever the workspace says.
const FORCE_LOCAL_VARIABLE: &str = "TF_FORCE_LOCAL_BACKEND";

/// The folder's workspace on its server.
pub struct Remote {
    shell: &'static Shell,
    cloud: Cloud,
    client: Arc<Client>,
    workspace: Workspace,
}

/// Words a failed call.
pub fn failed(title: &str) -> impl Fn(craton_api::client::Error) -> Failure {
    move |error| Failure::sentence(title, error)
}

impl Remote {
    /// `None` for any other backend.
    pub fn find(folder: &WorkingFolder, settings: &Settings) -> Outcome<Option<Remote>> {
        let backend = settings.is_hosted().then(|| folder.backend(settings)).transpose()?;
        let Some(cloud) = backend.as_ref().and_then(|backend| backend.cloud()) else { return Ok(None) };
        let (client, workspace) = (cloud.client()?, cloud.workspace(&folder.workspace)?);
        Ok(Some(Remote { shell: folder.shell, cloud: cloud.clone(), client, workspace }))
    }

    /// `None` also if plans and applies are to run on this machine.
    pub fn for_runs(folder: &WorkingFolder, settings: &Settings) -> Outcome<Option<Remote>> {
        if shell::variable(FORCE_LOCAL_VARIABLE).is_some() {
            return Ok(None);
        }
        Ok(Remote::find(folder, settings)?.filter(|remote| remote.workspace.runs_remotely))
    }

    /// The folder's workspace, for a plan that is saved on its server.
    pub fn for_bookmark(
        shell: &'static Shell,
        bookmark: &Bookmark,
        variables: &VariableFlags,
    ) -> Outcome<(Opened, Remote)> {
        let opened = Opened::new(Project::open(shell, variables, StatePaths::default())?)?;
        let remote = Remote::find(&opened.project.folder, &opened.settings)?.ok_or_else(|| bookmark.elsewhere())?;
        Ok((opened, remote))
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn may_read_state(&self) -> bool {
        self.workspace.resource.may("can-read-state-versions")
    }

    /// Gives whether the plan has changes.
    pub fn plan(
        &self,
        opened: &Opened,
        (flags, folding): (&RunFlags, Folding),
        options: &PlanOptions,
        out: Option<&Path>,
    ) -> Outcome<bool> {
        let purpose = if out.is_some() { Purpose::Saved } else { Purpose::Speculative };
        check_flags(flags.local_only())?;
        let request = self.request(opened, (flags, folding), options, purpose, false)?;
        recover(opened, flags, false)?;
        let mut follower = self.start(opened, flags, request)?;
        follower.watch_plan()?;
        follower.check_plan()?;
        let (console, has_changes) = (&self.shell.console, follower.run.has_changes);
        if let Some(path) = out {
            Bookmark::new(self.cloud.hostname(), &follower.run.id).write(path)?;
            if has_changes {
                console.advise(format_args!("\nSaved the plan to: {}", path.display()));
                console.advise(format_args!("To carry out exactly this plan, run: craton apply {path:?}"));
            }
        }
        Ok(has_changes)
    }

    pub fn apply(
        &self,
        opened: &Opened,
        (flags, folding): (&RunFlags, Folding),
        options: &PlanOptions,
        auto_approve: bool,
    ) -> Outcome {
        // Only the `remote` backend lets the workspace's own setting stand in for approval.
        let auto_apply = auto_approve || (self.cloud.is_remote_backend() && self.workspace.auto_apply);
        self.check_apply(flags)?;
        let request = self.request(opened, (flags, folding), options, Purpose::Apply, auto_apply)?;
        let is_whole = request.targets.is_empty() && options.excludes.is_empty() && !request.refresh_only;
        let handover = recover(opened, flags, true)?;
        let mut follower = self.start(opened, flags, request)?;
        let approval = Approval {
            is_given: auto_apply,
            covers_policies: auto_approve,
            may_ask: flags.may_ask(),
            mode: options.mode,
        };
        loop {
            follower.watch_plan()?;
            follower.decide(approval)?;
            follower.watch_apply(approval.may_ask)?;
            let Some(next) = follower.next_round()? else { break };
            self.announce(&format!("\nRunning round {}", next.resource.count("round")), &next);
            follower = Follower::new(self, next, flags.locking.lock_timeout);
        }
        Ok(handover.filter(|_| is_whole).map_or(Ok(()), Handover::settle)?)
    }

    pub fn apply_saved(&self, opened: &Opened, bookmark: &Bookmark, flags: &RunFlags) -> Outcome {
        self.check_apply(flags)?;
        if !flags.planning.is_default()
            || flags.planning.destroy
            || !flags.variables.0.is_empty()
            || flags.extensions(&PlanOptions::default()) != Default::default()
        {
            let detail = "A plan that is saved on a server is applied whole, with the variables that it was made with.";
            return Err(Failure::new("Invalid command line", detail));
        }
        recover(opened, flags, true)?;
        let run = self.saved_run(bookmark)?;
        if !matches!(run.standing(), Standing::AwaitsApproval | Standing::AwaitsOverride) {
            return Err(bookmark::unusable(&run, &self.page(&run)));
        }
        self.shell.catch_signals()?;
        self.announce("Applying the saved plan", &run);
        let (mut follower, may_ask) = (Follower::new(self, run, flags.locking.lock_timeout), flags.may_ask());
        follower.decide(Approval { is_given: true, covers_policies: false, may_ask, mode: PlanMode::Normal })?;
        follower.watch_apply(may_ask)
    }

    /// As text, this is the plan's log.
    pub fn show_saved(&self, bookmark: &Bookmark, json: bool) -> Outcome {
        let (run, failed) = (self.saved_run(bookmark)?, failed("Cannot show the saved plan"));
        if !self.client.phase(&run, PhaseKind::Plan).map_err(&failed)?.has_ended() {
            return Err(bookmark::unusable(&run, &self.page(&run)));
        }
        if !json {
            return Follower::new(self, run, Default::default()).show_log(PhaseKind::Plan);
        }
        let bytes = self.client.plan_json(&run).map_err(&failed)?;
        let document = serde_json::from_slice::<&serde_json::value::RawValue>(&bytes);
        let document =
            document.map_err(|_| Failure::new("Cannot show the saved plan", "The server has no JSON for it."))?;
        self.shell.console.print(&format!("{}\n", document.get()));
        Ok(())
    }

    fn saved_run(&self, bookmark: &Bookmark) -> Outcome<Run> {
        bookmark.check_host(self.cloud.hostname())?;
        let run = self.client.run(&bookmark.run_id).map_err(failed("Cannot read the saved plan"))?;
        if run.resource.related_id("workspace").as_ref() != Some(&self.workspace.id) {
            let detail = format!("{} is not a run of {:?}, which is selected.", run.id, self.workspace.name);
            return Err(Failure::new("Saved plan is for another workspace", detail));
        }
        Ok(run)
    }

    fn announce(&self, activity: &str, run: &Run) {
        let (console, host, page) = (&self.shell.console, self.cloud.hostname(), self.page(run));
        console.show_diagnostics();
        console.say(format_args!("{activity} on {host}. Ctrl-C stops the run.\n{page}\n"));
    }

    /// Where a browser shows the run.
    fn page(&self, run: &Run) -> String {
        let (host, organization) = (self.cloud.hostname(), self.cloud.organization());
        format!("https://{host}/app/{organization}/{}/runs/{}", self.workspace.name, run.id)
    }
}

/// A run on this machine may have been cut off. The server must have its results, or it would create them again.
fn recover(opened: &Opened, flags: &RunFlags, is_apply: bool) -> Outcome<Option<Handover>> {
    let (folder, settings) = (&opened.project.folder, &opened.settings);
    if !folder.open_store(settings)?.has_journal() {
        return Ok(None);
    }
    let store = folder.lock_state(settings, "recover", flags.locking)?.store;
    if store.has_unpushed() && !is_apply {
        return Err(Failure::new(
            "The server's state is out of date",
            "Push this folder's state before a remote plan.",
        ));
    }
    Ok(Some(store.hand_over()?))
}

/// The error for a flag that only a run on this machine can heed.
pub fn check_flags<'a>(unheeded: impl IntoIterator<Item = &'a str>) -> Outcome {
    let list = unheeded.into_iter().collect::<Vec<_>>().join(", ");
    if list.is_empty() {
        return Ok(());
    }
    let detail = format!(
        "This workspace runs its plans and applies on the server, which cannot be told: {list}. Nothing was started."
    );
    Err(Failure::new("Not possible in a remote run", detail))
}
