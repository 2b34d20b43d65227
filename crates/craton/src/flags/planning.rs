//! The flags that decide what a plan covers.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use clap::{ArgAction, Args};
use craton_api::jobs::Extensions;
use craton_engine::PlanOptions;
use craton_model::addr::{AbsInstance, Mode, Pattern, Selector, Target};
use craton_model::plan::PlanMode;
use craton_syntax::{Diagnostic, Diagnostics, MAX_FILE_BYTES, Span};

use super::rollout::RolloutFlags;
use crate::console::Console;
use crate::failure::{Failure, Outcome};

#[derive(Args)]
pub struct Planning {
    /// Plan to destroy every object.
    #[arg(long, conflicts_with_all = ["refresh_only", "replace", "invoke"])]
    pub destroy: bool,
    /// Plan only to update the state with what has changed outside.
    #[arg(long, conflicts_with = "replace")]
    pub refresh_only: bool,
    /// Trust the state, and do not read the objects again.
    #[arg(long, action = ArgAction::Set, default_value_t = true)]
    refresh: bool,
    /// Read again only the objects that have a change, and what those depend on.
    #[arg(long)]
    minimal_refresh: bool,
    /// Defer what cannot be planned yet, such as an unknown for_each. An apply then goes on in rounds.
    #[arg(long)]
    converge: bool,
    /// Replace this instance even if it is up to date. Outside quotes, * is a wildcard. May be repeated.
    #[arg(long, value_name = "ADDRESS", value_parser = replaced)]
    replace: Vec<Replaced>,
    /// Plan only this module, resource or instance, and what it depends on. Outside quotes, * is a wildcard, as in
    /// a.* or a.b[prod-*]. May be repeated.
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["exclude", "exclude_file"])]
    target: Vec<Selector>,
    /// Like -target, for the address on each line of a file.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["exclude", "exclude_file"])]
    target_file: Vec<PathBuf>,
    /// Plan all but this module, resource or instance, and what depends on it. It takes wildcards too. May be
    /// repeated.
    #[arg(long, value_name = "ADDRESS")]
    exclude: Vec<Selector>,
    /// Like -exclude, for the address on each line of a file.
    #[arg(long, value_name = "FILE")]
    exclude_file: Vec<PathBuf>,
    /// Plan only to run this action.
    #[arg(long, value_name = "ADDRESS", value_parser = action)]
    #[arg(conflicts_with_all = ["replace", "target", "target_file", "exclude", "exclude_file"])]
    invoke: Vec<Target>,
    #[command(flatten)]
    pub rollout: RolloutFlags,
}

#[derive(Clone)]
enum Replaced {
    Instance(AbsInstance),
    Matching(Pattern),
}

fn replaced(text: &str) -> Result<Replaced, String> {
    if Pattern::is_in(text) {
        return text.parse().map(Replaced::Matching).map_err(|error| error.to_string());
    }
    match text.parse::<AbsInstance>().map_err(|error| error.to_string())? {
        instance if instance.resource.mode == Mode::Managed => Ok(Replaced::Instance(instance)),
        _ => Err(format!("{text} is not a managed resource")),
    }
}

fn action(text: &str) -> Result<Target, String> {
    let target = text.parse::<Target>().map_err(|error| error.to_string())?;
    let is_action = target.clone().into_instance().is_ok_and(|instance| instance.resource.mode == Mode::Action);
    is_action.then_some(target).ok_or_else(|| format!("{text} is not an action, such as action.TYPE.NAME"))
}

impl Planning {
    pub fn is_default(&self) -> bool {
        let lists = [self.replace.len(), self.target.len(), self.exclude.len(), self.invoke.len()];
        let files = self.target_file.len() + self.exclude_file.len();
        !self.refresh_only
            && self.refresh
            && lists == [0; 4]
            && files == 0
            && !self.minimal_refresh
            && !self.converge
            && !self.rollout.shapes_the_plan()
    }

    /// As [`super::RunFlags::local_only`].
    pub fn local_only(&self) -> impl Iterator<Item = &'static str> {
        super::given([("-invoke", !self.invoke.is_empty())])
    }

    /// What only a Craton server can be told.
    pub fn extensions(&self, options: &PlanOptions) -> Extensions {
        let exclude_addrs = options.excludes.iter().map(ToString::to_string).collect();
        Extensions {
            exclude_addrs,
            converge: self.converge,
            minimal_refresh: self.minimal_refresh,
            ..self.rollout.extensions()
        }
    }

    /// `destroy` is for the command of that name.
    pub fn options(&self, destroy: bool, console: &Console) -> Outcome<PlanOptions> {
        let conflict = |detail| Err(Failure::new("Invalid command line", detail));
        if destroy && (self.destroy || self.refresh_only || !self.replace.is_empty() || !self.invoke.is_empty()) {
            return conflict("\"craton destroy\" takes none of -destroy, -refresh-only, -replace and -invoke.");
        }
        if self.refresh_only && !self.refresh {
            return conflict("-refresh-only cannot be used with -refresh=false, which would leave it nothing to do.");
        }
        let mode = match (destroy || self.destroy, self.refresh_only || !self.invoke.is_empty()) {
            (true, _) => PlanMode::Destroy,
            (false, true) => PlanMode::RefreshOnly,
            (false, false) => PlanMode::Normal,
        };
        if self.minimal_refresh && (!self.refresh || mode == PlanMode::RefreshOnly) {
            return conflict("-minimal-refresh cannot be used with -refresh=false, -refresh-only or -invoke.");
        }
        if self.converge && mode == PlanMode::RefreshOnly {
            return conflict("-converge cannot be used with -refresh-only or -invoke, which make nothing known.");
        }
        let mut options = PlanOptions {
            mode,
            targets: with_files(&self.target, &self.target_file, console)?,
            excludes: with_files(&self.exclude, &self.exclude_file, console)?,
            invoke: self.invoke.clone(),
            skip_refresh: !self.refresh,
            minimal_refresh: self.minimal_refresh,
            converge: self.converge,
            ..PlanOptions::default()
        };
        for replaced in self.replace.clone() {
            match replaced {
                Replaced::Instance(instance) => options.replace.push(instance),
                Replaced::Matching(pattern) => options.replace_matching.push(pattern),
            }
        }
        self.rollout.enter(&mut options).map(|()| options)
    }
}

/// Adds the address on each line of the files that is neither empty nor a comment.
fn with_files(given: &[Selector], paths: &[PathBuf], console: &Console) -> Outcome<Vec<Selector>> {
    let (mut targets, mut errors) = (given.to_vec(), Diagnostics::new());
    for path in paths {
        let unreadable =
            |reason| Failure::new("Unreadable list of addresses", format!("{}: {reason}.", path.display()));
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
        if read.map_err(|error| unreadable(error.to_string()))? > MAX_FILE_BYTES {
            return Err(unreadable(format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20)));
        }
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let (file, mut start) = (console.sources.add(path.display().to_string(), &*text), 0);
        for line in text.split_inclusive(['\n', '\r']) {
            let span = Span { file, start, end: start + line.trim_end().len() as u32 };
            start += line.len() as u32;
            match line.trim() {
                address if address.is_empty() || address.starts_with('#') => {}
                address => match address.parse() {
                    Ok(target) => targets.push(target),
                    Err(reason) => {
                        errors.push(Diagnostic::error("Invalid address", format!("On this line, {reason}.")).at(span));
                    }
                },
            }
        }
    }
    console.report(errors)?;
    if let Some(path) = paths.first().filter(|_| targets.is_empty()) {
        console.warn("No addresses", format!("{} has no address, so the plan covers everything.", path.display()));
    }
    Ok(targets)
}
