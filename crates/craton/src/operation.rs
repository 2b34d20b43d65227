//! What `plan`, `apply` and `destroy` share: everything up to a plan, and the apply of one.
//!
//! The state stays locked for as long as an [`Operation`] lives, and whatever an apply did is stored, errors or not.

mod document;
pub mod fresh_clone;
mod gate;
mod generate;
mod inquiry;

use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::Arc;

use craton_backend::{Settings, Store, workspace};
use craton_config::Config;
use craton_engine::{Context, Engine, Inputs, PlanOptions, Trial};
use craton_model::addr::ProviderSource;
use craton_model::event::Observer;
use craton_model::plan::{Action, Plan, PlanMode};
use craton_model::state::State;
use craton_model::store::Cipher;
use craton_render::{Tally, applied_outputs_text, plan_text};
use craton_syntax::Diagnostics;

pub use self::document::document;
pub use self::gate::{WAVE_QUESTION, WaveChecks};
pub use self::inquiry::Inquiry;
use crate::cloud::Remote;
use crate::failure::{Failure, Outcome};
use crate::flags::{Folding, RunFlags};
use crate::folder::{Providers, WorkingFolder, adopt_hosts, requirements};
use crate::plan_file::Origin;
use crate::project::{BackendChange, Project};
use crate::shell::{self, Shell};
use crate::until_exit;

/// In a profile.
pub const CONFIG_STAGE: &str = "read the configuration";
pub const STATE_STAGE: &str = "lock and read the state";

pub struct Operation {
    pub shell: &'static Shell,
    pub config: &'static Config,
    pub providers: &'static Providers,
    pub engine: ManuallyDrop<Engine<'static>>,
    pub store: Store,
}

/// A folder whose backend is known, and which has not been locked or changed.
pub struct Opened {
    pub project: Project,
    pub settings: Settings,
    /// It is a fresh clone, with a backend that is still to be recorded.
    is_new: bool,
}

/// A plan that has just been made, and has not been shown.
pub struct Planned {
    pub operation: Operation,
    pub plan: &'static Plan,
    pub diagnostics: Diagnostics,
    pub options: PlanOptions,
    pub origin: Origin,
    /// For the file that the plan is saved to.
    pub cipher: Option<Arc<dyn Cipher>>,
    /// Whether a file of generated configuration was written.
    pub has_generated: bool,
}

/// Checks the configuration against the providers' schemas.
pub fn engine(folder: &WorkingFolder, context: Context<'static>) -> Outcome<ManuallyDrop<Engine<'static>>> {
    folder.shell.console.checked(|found| Engine::new(context, found)).map(ManuallyDrop::new)
}

/// With the limits that the flags set. `in_use` are the providers that one may name.
pub fn run_context<'s>(
    folder: &WorkingFolder,
    (config, providers): (&'static Config, &'static Providers),
    flags: &RunFlags,
    in_use: impl Iterator<Item = &'s ProviderSource>,
) -> Outcome<Context<'static>> {
    let (in_use, mut limits) = (Vec::from_iter(in_use), Vec::new());
    for (name, most) in flags.provider_parallelism() {
        let local = config.root().required_providers.get(name).map(|required| &required.source);
        let is_named =
            |source: &ProviderSource| local == Some(source) || format!("/{source}").ends_with(&format!("/{name}"));
        let before = limits.len();
        limits.extend(in_use.iter().filter(|source| is_named(source)).map(|&source| (source.clone(), most)));
        if limits.len() == before {
            let names = Vec::from_iter(in_use.iter().map(|source| &*source.type_name)).join(", ");
            let detail = format!("-provider-parallelism names {name:?}, and the providers in use are: {names}.");
            return Err(Failure::new("Unknown provider", detail));
        }
    }
    Ok(Context { provider_parallelism: until_exit(limits), ..context(folder, config, providers, flags.parallelism()) })
}

pub fn context(
    folder: &WorkingFolder,
    config: &'static Config,
    providers: &'static Providers,
    parallelism: usize,
) -> Context<'static> {
    let shell = folder.shell;
    Context {
        config,
        providers: &providers.factory,
        provisioners: until_exit(craton_provision::Builtin::default()),
        observer: &shell.console as &dyn Observer,
        interrupt: &shell.interrupt,
        timeline: &shell.timeline,
        parallelism,
        provider_parallelism: &[],
        workspace: until_exit(folder.workspace.clone()),
        cwd: shell.launch_dir(),
    }
}

/// Reads the folder for a plan in this mode.
pub fn open(shell: &'static Shell, flags: &RunFlags, mode: PlanMode) -> Outcome<Opened> {
    let timeline = &shell.timeline;
    let folder = timeline.stage(STATE_STAGE, || WorkingFolder::open(shell, flags.state.paths()))?;
    let project = timeline.stage(CONFIG_STAGE, || Project::read(folder, &flags.variables, flags.may_ask()))?;
    if project.root.files.is_empty() && mode != PlanMode::Destroy {
        let detail = "This folder has no .tf files, so a plan would destroy everything in its state. If that is \
                      what you want, use -destroy.";
        return Err(Failure::new("No configuration files", detail));
    }
    Opened::new(project)
}

impl Opened {
    pub fn new(mut project: Project) -> Outcome<Opened> {
        let (settings, is_new) = match project.backend_change(project.backend_block()?.as_ref(), None)? {
            BackendChange::None(settings) => (settings, false),
            BackendChange::Harmless(settings) if project.folder.may_initialize() => (settings, true),
            change => return Err(project.needs_init(&change)),
        };
        // `init` would have selected it.
        if is_new
            && settings.is_cloud()
            && shell::variable(workspace::VARIABLE).is_none()
            && let Some(only) = project.folder.backend(&settings)?.only_workspace()
        {
            project.folder.workspace = only.into();
        }
        Ok(Opened { project, settings, is_new })
    }

    /// The workspace, if its server is to run the plan.
    pub fn remote(&self) -> Outcome<Option<Remote>> {
        Remote::for_runs(&self.project.folder, &self.settings)
    }
}

/// Locks the folder's state for `purpose`, and plans.
pub fn plan(opened: Opened, flags: &RunFlags, options: PlanOptions, purpose: &str) -> Outcome<Planned> {
    plan_generating(opened, flags, options, purpose, None)
}

/// Like [`plan`]. The blocks that imports lack are written to `generate_at`.
pub fn plan_generating(
    Opened { project, settings, is_new }: Opened,
    flags: &RunFlags,
    mut options: PlanOptions,
    purpose: &str,
    generate_at: Option<&Path>,
) -> Outcome<Planned> {
    let (folder, shell) = (&project.folder, project.folder.shell);
    let (timeline, may_init) = (&shell.timeline, folder.may_initialize());
    let new_backend = is_new.then_some(&settings);
    let may_init = may_init && !fresh_clone::download_modules(&project, new_backend)?;
    let config = timeline.stage(CONFIG_STAGE, || project.config())?;
    shell.console.mute_deprecations(flags.deprecation, config);
    options.variables = project.variables.inputs(config.root())?;

    let mut open = timeline.stage(STATE_STAGE, || folder.lock_state(&settings, purpose, flags.locking))?;
    options.dialect_is_guess = folder.dialect_is_guess(config, open.file.as_ref());
    let mut state = open.take();
    adopt_hosts(config, &mut state);
    let required = requirements(config, &state);
    if may_init {
        fresh_clone::initialize(folder, config, &required, new_backend)?;
    }
    let providers = until_exit(timeline.stage("verify the providers", || folder.providers(&required))?);
    options.timestamp = format!("{:.0}", jiff::Timestamp::now());
    let context = run_context(folder, (config, providers), flags, required.keys())?;
    let generate = |path| generate::generate(&project, context, (&state, &options), path);
    let (config, generated) = generate_at.map(generate).transpose()?.unwrap_or((config, Default::default()));
    let engine = engine(folder, Context { config, ..context })?;

    let (mut plan, diagnostics) = shell.console.watch(None, || engine.plan(until_exit(state), &options));
    generated.note_in(&mut plan);
    let mut origin = Origin::new(folder, &settings, open.file.as_ref(), providers, &options.variables)?;
    origin.wave_checks = flags.planning.rollout.checks();
    let operation = Operation { shell, config, providers, engine, store: open.store };
    Ok(Planned {
        operation,
        plan: until_exit(plan),
        diagnostics,
        options,
        origin,
        cipher: folder.encryption.get().and_then(|encryption| encryption.plan.clone()),
        has_generated: !generated.is_empty(),
    })
}

impl Planned {
    /// Whether planning got far enough to have something to show.
    pub fn has_content(&self) -> bool {
        !self.operation.shell.interrupt.is_set() && (!self.plan.errored || self.plan.has_changes())
    }

    /// Shows the plan, and fails if it cannot be applied.
    pub fn show(&mut self, folding: Folding) -> Outcome {
        let shell = self.operation.shell;
        let reported = shell.console.report(std::mem::take(&mut self.diagnostics));
        if self.has_content() {
            shell.timeline.stage("show the plan", || self.operation.show(self.plan, folding))?;
        }
        reported.and_then(|()| shell.check_interrupt())
    }

    /// Plans the round that follows this one, from the state that its apply has left. The lock is still held.
    pub fn plan_next_round(&mut self, state: &State) {
        let options = &mut self.options;
        (options.replace, options.replace_matching) = (self.plan.staging.replace_later.clone(), Vec::new());
        options.is_later_round = true;
        let (plan, diagnostics) =
            self.operation.shell.console.watch(None, || self.operation.engine.plan(state, options));
        (self.plan, self.diagnostics) = (until_exit(plan), diagnostics);
    }
}

/// What the rounds so far have left.
pub struct Applied {
    pub state: &'static State,
    pub tally: Tally,
}

impl Operation {
    fn show(&self, plan: &Plan, folding: Folding) -> Outcome {
        let console = &self.shell.console;
        match console.stream() {
            Some(stream) => stream.plan(plan),
            None if folding.summary
                && plan.changes.iter().any(|change| change.has_effect())
                && plan.invocations.is_empty() =>
            {
                console.print(&document(&self.engine, (plan, self.config, self.providers), None)?.summary());
            }
            None => plan_text(&mut console.out(), plan, &self.providers.factory, console.style())?,
        }
        Ok(())
    }

    /// Applies a plan and stores the result. `so_far` is the tally of the rounds before.
    pub fn apply(&self, plan: &Plan, ephemeral: &Inputs, checks: &WaveChecks, so_far: Tally) -> Outcome<Applied> {
        let (shell, console) = (self.shell, &self.shell.console);
        shell.check_interrupt().and_then(|()| checks.check_can_ask(shell))?;
        console
            .stream()
            .map_or_else(|| console.progress().restart_tally(so_far), |stream| stream.restart_tally(so_far));
        let calls = plan.changes.iter().map(|change| match change.action {
            Action::Create | Action::Update | Action::Delete => 1,
            action => 2 * usize::from(action.is_replace()),
        });
        let gate = |trial: &Trial<'_>| checks.test(shell, trial);
        let apply = || self.engine.apply_through(&gate, plan, ephemeral, &self.store);
        // A question cannot share the terminal with lines that are redrawn.
        let (state, diagnostics) = if checks.asks { apply() } else { console.watch(Some(calls.sum()), apply) };
        let state: &State = until_exit(state);
        let applied = console.report(diagnostics);
        let is_whole = applied.is_ok()
            && plan.mode != PlanMode::RefreshOnly
            && plan.targets.is_empty()
            && plan.excludes.is_empty()
            && plan.staging.deferred.is_empty();
        shell.timeline.stage("save the state", || self.store.end_apply(state, is_whole))?;
        if applied.is_err() {
            self.store.release()?;
        }
        applied?;
        Ok(Applied {
            state,
            tally: console.stream().map_or_else(|| console.progress().tally(), |stream| stream.tally()),
        })
    }

    /// Lets go of the lock, and sums up. `summary` is the command that the user gave.
    pub fn finish(&self, Applied { state, tally }: Applied, summary: craton_render::Operation) -> Outcome {
        let console = &self.shell.console;
        self.store.release()?;
        console.show_diagnostics();
        let has_outputs = summary != craton_render::Operation::Destroy;
        if let Some(stream) = console.stream() {
            stream.summary(summary);
            has_outputs.then(|| stream.outputs(&state.outputs));
        } else {
            console.print(&format!("\n{}\n", tally.summary(summary, self.config.dialect, console.style())));
            has_outputs.then(|| console.print(&applied_outputs_text(&state.outputs, console.style())));
        }
        Ok(())
    }
}
