//! `show`. It takes no lock and changes nothing.

use std::path::{Path, PathBuf};

use clap::Args;
use craton_backend::StatePaths;
use craton_config::{Disk, Loader};
use craton_encryption::{Part, is_encrypted, is_encrypted_state};
use craton_model::Dialect;
use craton_model::plan::PlanFileError;
use craton_model::state::{State, StateFile};
use craton_render::{plan_text, state_json, state_text};
use craton_review::Review;

use crate::cloud::{self, Bookmark, Remote};
use crate::failure::{Failure, Outcome};
use crate::flags::{Folding, VariableFlags};
use crate::folder::{adopt_hosts, requirements};
use crate::operation::document;
use crate::plan_file::{self, PlanFile, Viewing};
use crate::project::Project;
use crate::review::write_plan_json;
use crate::shell::Shell;
use crate::until_exit;

/// GitHub takes 65,536 characters, and a script may add a few lines.
const MAX_COMMENT_BYTES: usize = 60_000;

#[derive(Args)]
pub struct Show {
    /// A saved plan or a state file. Without one, the workspace's state is shown.
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
    /// Print JSON, which includes sensitive values.
    #[arg(long)]
    json: bool,
    /// Print a plan in Markdown that fits a comment on a pull request.
    #[arg(long, conflicts_with_all = ["json", "show_sensitive", "summary", "html"])]
    markdown: bool,
    /// Print a plan as one HTML file, with its diff and its graph.
    #[arg(long, conflicts_with_all = ["json", "show_sensitive", "summary"])]
    html: bool,
    #[command(flatten)]
    folding: Folding,
    /// Show this saved plan, and fail if it is anything else.
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    plan: Option<PathBuf>,
    /// Show the workspace's state.
    #[arg(long, conflicts_with_all = ["file", "plan"])]
    state: bool,
    /// Show the configuration. It needs -json.
    #[arg(long, requires = "json", conflicts_with_all = ["file", "plan", "state"])]
    config: bool,
    /// Show the outline of the module in this folder, with nothing installed. It needs -json.
    #[arg(long, value_name = "FOLDER", requires = "json", conflicts_with_all = ["file", "plan", "state", "config"])]
    module: Option<PathBuf>,
    /// Print sensitive values in text too.
    #[arg(long)]
    show_sensitive: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Show {
    pub fn run(self, shell: &'static Shell) -> Outcome {
        shell.console.show_sensitive(self.show_sensitive);
        if let Some(folder) = &self.module {
            return show_module(shell, folder);
        }
        if self.config {
            return self.show_config(shell);
        }
        if let Some(bookmark) = self.plan.iter().chain(&self.file).find_map(|path| Bookmark::read(path).transpose()) {
            let bookmark = bookmark?;
            cloud::check_flags(self.show_sensitive.then_some("-show-sensitive"))?;
            let (_, remote) = Remote::for_bookmark(shell, &bookmark, &self.variables)?;
            return match self.wants_review() {
                true => remote.saved_review(&bookmark).map(|review| self.show_review(shell, &review)),
                false => remote.show_saved(&bookmark, self.json),
            };
        }
        if self.wants_review() {
            let detail = "-markdown, -html and -summary show a saved plan. Make one with \"craton plan -out=FILE\".";
            let path = self.plan.as_ref().or(self.file.as_ref()).ok_or_else(|| Failure::new("No plan", detail))?;
            let file = PlanFile::read(shell, path, &self.variables, false)?;
            if file.plan.errored {
                return Err(Failure::new(
                    "Saved plan is incomplete",
                    "Planning ended in an error. Plain \"show\" tells how far it got.",
                ));
            }
            let viewing = file.open(shell)?;
            let engine = viewing.engine()?;
            let drawing = self.html.then(|| super::graph::plan_drawing(engine, file.plan));
            let review = document(engine, (file.plan, viewing.config, viewing.providers), drawing.as_deref())?;
            self.show_review(shell, &review);
            return Ok(());
        }
        if let Some(path) = &self.plan {
            return self.show_plan(shell, &PlanFile::read(shell, path, &self.variables, false)?);
        }
        let Some(path) = &self.file else {
            let project = Project::open(shell, &self.variables, StatePaths::default())?;
            return self.show_state(&project, project.read_state()?.file);
        };
        let bytes = std::fs::read(path).map_err(|error| unusable(path, error))?;
        let project =
            || Project::open(shell, &self.variables, StatePaths { state: Some(path.clone()), ..StatePaths::default() });
        if is_encrypted_state(&bytes) {
            let project = project()?;
            project.set_up_encryption(Part::All)?;
            return self.show_state(&project, super::state::read_file(path, &project.folder)?);
        }
        if is_encrypted(&bytes) {
            return self.show_plan(shell, &PlanFile::read(shell, path, &self.variables, false)?);
        }
        match PlanFile::decode(&bytes) {
            Ok(file) => self.show_plan(shell, &file),
            Err(PlanFileError::NotAPlan) => {
                let file = StateFile::decode(&bytes).map_err(|error| unusable(path, error))?;
                self.show_state(&project()?, file)
            }
            Err(error) => Err(plan_file::unusable(path, error)),
        }
    }

    fn wants_review(&self) -> bool {
        self.markdown || self.html || self.folding.summary
    }

    fn show_review(&self, shell: &Shell, review: &Review) {
        shell.console.print(&match (self.markdown, self.html) {
            (true, _) => review.markdown(MAX_COMMENT_BYTES),
            (_, true) => craton_server::review_html(review),
            _ => review.summary(),
        });
    }

    fn show_config(&self, shell: &'static Shell) -> Outcome {
        let project = Project::open(shell, &self.variables, StatePaths::default())?;
        if project.root.files.is_empty() {
            return Err(Failure::new("No configuration files", "This folder has no .tf files."));
        }
        let config = project.config()?;
        let schemas = &until_exit(project.folder.providers(&config.provider_requirements())?).factory;
        shell.console.print(&format!("{}\n", craton_config::describe(config, schemas)?));
        Ok(())
    }

    fn show_state(&self, project: &Project, file: Option<StateFile>) -> Outcome {
        let (folder, console) = (&project.folder, &project.folder.shell.console);
        let mut state = match file {
            Some(file) => file.state,
            None if self.json => State::default(),
            None => {
                console.print("No state.\n");
                return Ok(());
            }
        };
        let config = project.config()?;
        adopt_hosts(config, &mut state);
        let state = until_exit(state);
        let mut required = requirements(config, state);
        if state.resources.is_empty() {
            required.clear();
        }
        let schemas = &until_exit(folder.providers(&required)?).factory;
        match self.json {
            true => Ok(state_json(&mut console.out(), state, schemas, folder.dialect())?),
            false => Ok(state_text(&mut console.out(), state, schemas, folder.dialect(), console.style())?),
        }
    }

    fn show_plan(&self, shell: &'static Shell, file: &PlanFile) -> Outcome {
        let (plan, console) = (file.plan, &shell.console);
        let Viewing { config, providers, .. } = file.open(shell)?;
        match self.json {
            true => write_plan_json(&mut console.out(), plan, config, providers),
            false => Ok(plan_text(&mut console.out(), plan, &providers.factory, console.style())?),
        }
    }
}

/// Only OpenTofu has this, so it is always in that dialect.
fn show_module(shell: &Shell, folder: &Path) -> Outcome {
    let (console, files) = (&shell.console, Disk { base: folder.into() });
    let module =
        console.checked(|found| Loader::new(Dialect::OpenTofu, console.sources.clone(), &files).root(found))?;
    console.print(&(craton_config::describe_outline(module, Dialect::OpenTofu, console.sources.clone()) + "\n"));
    Ok(())
}

fn unusable(path: &Path, reason: impl std::fmt::Display) -> Failure {
    let detail = format!("{} cannot be read as a saved plan or as a state: {reason}.", path.display());
    Failure::new("Cannot read the file", detail)
}
