//! The plan under review, as JSON, whether it was just made, saved by Craton or shown by any engine.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use craton_config::Config;
use craton_encryption::is_encrypted;
use craton_model::addr::AbsInstance;
use craton_model::plan::{Plan, PlanFileError, PlanMode};
use craton_policy::{Place, Run};
use craton_render::plan_json;

use crate::failure::{Failure, Outcome};
use crate::flags::VariableFlags;
use crate::folder::Providers;
use crate::operation::Planned;
use crate::plan_file::{self, PlanFile, Viewing};
use crate::project::Project;
use crate::shell::Shell;

pub struct Subject {
    pub json: String,
    pub run: Run,
    /// For errors.
    name: String,
    /// `None` for plan JSON, which does not carry its files.
    config: Option<&'static Config>,
}

pub fn write_plan_json(out: &mut dyn Write, plan: &Plan, config: &Config, providers: &Providers) -> Outcome {
    let written = without_generated_blocks(config, plan);
    let configuration = craton_config::describe(written.as_ref().unwrap_or(config), &providers.factory)?;
    Ok(plan_json(out, plan, &providers.factory, &configuration)?)
}

/// In plan JSON a generated block is part of its change, and not of the configuration. `None` if there is none.
fn without_generated_blocks(config: &Config, plan: &Plan) -> Option<Config> {
    let mut generated = plan.changes.iter().filter(|change| change.cause.generated_block.is_some()).peekable();
    let mut root = generated.peek().map(|_| config.root().clone())?;
    generated.for_each(|change| _ = root.resources.remove(&change.addr.resource));
    let mut root = Some(root);
    config.exchanging(&mut |_| root.take(), &mut Default::default())
}

impl Subject {
    pub fn new(plan: &Plan, config: &'static Config, providers: &Providers, workspace: &str) -> Outcome<Subject> {
        let mut json = Vec::new();
        write_plan_json(&mut json, plan, config, providers)?;
        let run = Run {
            created_at: plan.timestamp.clone(),
            workspace: workspace.to_owned(),
            is_destroy: plan.mode == PlanMode::Destroy,
            refresh_only: plan.mode == PlanMode::RefreshOnly,
            targets: plan.targets.iter().map(ToString::to_string).collect(),
            ..Run::default()
        };
        let json = String::from_utf8(json).map_err(|error| Failure::sentence("Cannot write JSON", error))?;
        Ok(Subject { json, run, name: "the plan".to_owned(), config: Some(config) })
    }

    pub fn planned(planned: &Planned, speculative: bool, auto_apply: bool) -> Outcome<Subject> {
        let Planned { operation, plan, options, origin, .. } = planned;
        let mut subject = Subject::new(plan, operation.config, operation.providers, &origin.workspace)?;
        let replacements = options.replace_texts();
        subject.run = Run { speculative, auto_apply, replacements, skips_refresh: options.skip_refresh, ..subject.run };
        Ok(subject)
    }

    /// `-` is standard input. The variables are for the folder's encryption settings.
    pub fn read(shell: &'static Shell, path: &Path, variables: &VariableFlags) -> Outcome<Subject> {
        let mut bytes = Vec::new();
        match path == Path::new("-") {
            true => std::io::copy(&mut std::io::stdin(), &mut bytes).map(drop),
            false => std::fs::read(path).map(|all| bytes = all),
        }
        .map_err(|error| plan_file::unusable(path, error))?;
        if is_encrypted(&bytes) {
            return Subject::saved(shell, &PlanFile::read(shell, path, variables, false)?);
        }
        match PlanFile::decode(&bytes) {
            Ok(file) => Subject::saved(shell, &file),
            Err(PlanFileError::NotAPlan) => Subject::shown(path, &bytes),
            Err(PlanFileError::Foreign) => Err(plan_file::unusable(
                path,
                "OpenTofu or Terraform saved it. Give what its \"show -json\" prints instead",
            )),
            Err(error) => Err(plan_file::unusable(path, error)),
        }
    }

    fn saved(shell: &'static Shell, file: &PlanFile) -> Outcome<Subject> {
        let Viewing { config, providers, .. } = file.open(shell)?;
        Subject::new(file.plan, config, providers, &file.origin.workspace)
    }

    fn shown(path: &Path, bytes: &[u8]) -> Outcome<Subject> {
        let (json, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        if malformed {
            return Err(plan_file::unusable(path, "it is neither a saved plan nor plan JSON"));
        }
        let run = Run {
            created_at: format!("{:.0}", jiff::Timestamp::now()),
            workspace: craton_backend::workspace::DEFAULT.to_owned(),
            ..Run::default()
        };
        let name = if path == Path::new("-") { "the input".to_owned() } else { path.display().to_string() };
        Ok(Subject { json: json.into_owned(), run, name, config: None })
    }

    pub fn unusable(&self, reason: impl Display) -> Failure {
        Failure::sentence(format!("Cannot use {}", self.name), reason)
    }

    /// Where each resource is declared. For plan JSON the working folder is asked, and what is wrong with it is
    /// nobody's concern here.
    pub fn places(&self, shell: &'static Shell) -> impl Fn(&str) -> Option<Place> + use<> {
        let config = self.config.or_else(|| {
            let config = Project::open_offline(shell, &VariableFlags::default()).and_then(|project| project.config());
            shell.console.take_diagnostics();
            config.ok()
        });
        move |address| {
            let config = config?;
            let span = config.resource(&address.parse::<AbsInstance>().ok()?.config())?.span;
            let line = config.sources.position(span).line as usize;
            Some(Place { file: config.sources.name(span.file).to_string(), line })
        }
    }
}
