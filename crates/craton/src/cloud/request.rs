//! Starts a run. All that can be refused on this machine is refused before anything is uploaded.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use craton_api::client::{Purpose, Run, RunRequest};
use craton_api::jobs::Extensions;
use craton_engine::PlanOptions;
use craton_model::plan::PlanMode;

use super::expression::expression;
use super::follow::{Follower, pause_after};
use super::{Remote, archive, check_flags, failed};
use crate::failure::{Failure, Outcome};
use crate::flags::{Folding, RunFlags};
use crate::operation::Opened;

/// How long a server may take to unpack an upload.
const UPLOAD_PATIENCE: Duration = Duration::from_secs(600);

impl Remote {
    pub(super) fn check_apply(&self, flags: &RunFlags) -> Outcome {
        check_flags(flags.local_only().chain((!flags.locking.lock).then_some("-lock=false")))?;
        let (name, resource) = (&self.workspace.name, &self.workspace.resource);
        if self.workspace.has_repository {
            let detail = format!("{name:?} is connected to a repository, and applies only what has been committed.");
            return Err(Failure::new("The workspace applies from version control", detail));
        }
        match resource.may("can-queue-apply") || resource.may("can-update") {
            true => Ok(()),
            false => Err(Failure::new("Not allowed", format!("The token may not apply in the workspace {name:?}."))),
        }
    }

    pub(super) fn request(
        &self,
        opened: &Opened,
        (flags, folding): (&RunFlags, Folding),
        options: &PlanOptions,
        purpose: Purpose,
        auto_apply: bool,
    ) -> Outcome<RunRequest> {
        let extensions = Extensions { summary: folding.summary, ..flags.extensions(options) };
        // Any other server would pass over what it does not know, and plan something else.
        if !self.is_craton() {
            let given = extensions.plan_flags();
            check_flags(BTreeSet::from_iter(given.iter().filter_map(|flag| flag.split('=').next())))?;
        }
        if !self.workspace.resource.may("can-queue-run") {
            let detail = format!("The token may not plan in the workspace {:?}.", self.workspace.name);
            return Err(Failure::new("Not allowed", detail));
        }
        // With the `remote` backend the other engines never let TF_VAR_ override a workspace's variable.
        let given = opened.project.variables.for_remote_run(opened.project.root, !self.cloud.is_remote_backend())?;
        let variables = given.into_iter().map(|(name, input)| {
            let unwritable = || Failure::new("Invalid value for variable", format!("var.{name} cannot be sent."));
            Ok((name.to_string(), expression(&input.value).ok_or_else(unwritable)?))
        });
        Ok(RunRequest {
            purpose,
            message: "Started with Craton".into(),
            auto_apply,
            is_destroy: options.mode == PlanMode::Destroy,
            refresh: !options.skip_refresh,
            refresh_only: options.mode == PlanMode::RefreshOnly,
            targets: options.targets.iter().map(ToString::to_string).collect(),
            replace: options.replace_texts(),
            extensions,
            variables: variables.collect::<Outcome<_>>()?,
        })
    }

    /// Only Craton's workspaces have an engine to choose.
    pub(super) fn is_craton(&self) -> bool {
        !self.workspace.resource.text("engine").is_empty()
    }

    pub(super) fn start(&self, opened: &Opened, flags: &RunFlags, request: RunRequest) -> Outcome<Follower<'_>> {
        let run = self.create(opened, &request)?;
        self.announce(if request.purpose == Purpose::Apply { "Running the apply" } else { "Running the plan" }, &run);
        Ok(Follower::new(self, run, flags.locking.lock_timeout))
    }

    pub(super) fn create(&self, opened: &Opened, request: &RunRequest) -> Outcome<Run> {
        let configuration = self.upload(opened, request.purpose)?;
        // Until now an interrupt has left nothing on the server that goes on by itself.
        self.shell.catch_signals()?;
        self.shell.check_interrupt()?;
        self.client.create_run(&self.workspace.id, &configuration, request).map_err(failed("Cannot start the run"))
    }

    /// Gives the ID of a configuration version that is ready to be run.
    fn upload(&self, opened: &Opened, purpose: Purpose) -> Outcome<String> {
        const TITLE: &str = "Cannot upload the configuration";
        let unpackable = |reason: String| Failure::sentence(TITLE, reason);
        let here = std::env::current_dir().map_err(|error| unpackable(error.to_string()))?;
        let root = archive::root(&here, &self.workspace.working_directory).map_err(unpackable)?;
        if root != here {
            let directory = &self.workspace.working_directory;
            self.shell.console.alert(&format!("The workspace runs in {directory:?}, so all of {root:?} is uploaded."));
        }
        let bytes = archive::pack(&root, &here.join(&opened.project.folder.places.data_dir)).map_err(unpackable)?;
        let id = self.client.upload_configuration(&self.workspace.id, purpose, bytes).map_err(failed(TITLE))?;
        let started = Instant::now();
        while !self.client.is_uploaded(&id).map_err(failed(TITLE))? {
            if started.elapsed() > UPLOAD_PATIENCE {
                return Err(Failure::new(TITLE, "The server has the archive, and does not finish taking it in."));
            }
            self.shell.check_interrupt()?;
            std::thread::sleep(pause_after(started.elapsed()));
        }
        Ok(id)
    }
}
