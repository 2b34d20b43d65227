//! The flags that make replacements create first, and go in waves.

use clap::Args;
use craton_api::jobs::Extensions;
use craton_engine::PlanOptions;
use craton_model::addr::Selector;
use craton_model::plan::{PlanMode, WaveSizes};

use crate::failure::{Failure, Outcome};
use crate::operation::WaveChecks;

#[derive(Args)]
pub struct RolloutFlags {
    /// Replace these resources where they would be updated, and create the new objects first. May be repeated.
    #[arg(long, value_name = "PATTERN")]
    immutable: Vec<Selector>,
    /// Replace in waves. Each size is how many instances are new by the end of a wave, as in 1,25%,100%.
    #[arg(long, value_name = "SIZES", value_parser = sizes)]
    rollout: Option<(String, WaveSizes)>,
    /// Destroy a wave's old objects only if this shell command succeeds.
    #[arg(long, value_name = "COMMAND", value_parser = command)]
    rollout_health: Option<String>,
    /// Ask before each wave's old objects are destroyed, even with -auto-approve.
    #[arg(long)]
    rollout_approve: bool,
}

fn sizes(text: &str) -> Result<(String, WaveSizes), &'static str> {
    Ok((text.into(), text.parse()?))
}

/// An unset shell variable must not pass for a health check.
fn command(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is empty") } else { Ok(text.into()) }
}

impl RolloutFlags {
    pub fn shapes_the_plan(&self) -> bool {
        !self.immutable.is_empty() || self.rollout.is_some()
    }

    pub fn checks(&self) -> WaveChecks {
        WaveChecks { health: self.rollout_health.clone(), asks: self.rollout_approve }
    }

    pub(super) fn enter(&self, options: &mut PlanOptions) -> Outcome {
        let conflict = |detail| Err(Failure::new("Invalid command line", detail));
        if self.shapes_the_plan() && options.mode != PlanMode::Normal {
            return conflict("-immutable and -rollout are for replacements, and a destroy or a refresh makes none.");
        }
        if !self.shapes_the_plan() && self.checks() != WaveChecks::default() {
            return conflict("-rollout-health and -rollout-approve need -rollout or -immutable.");
        }
        (options.immutable, options.rollout) = (self.immutable.clone(), self.rollout.clone().map(|(_, sizes)| sizes));
        Ok(())
    }

    pub(super) fn extensions(&self) -> Extensions {
        Extensions {
            immutable_addrs: self.immutable.iter().map(ToString::to_string).collect(),
            rollout: self.rollout.clone().map(|(text, _)| text),
            rollout_health: self.rollout_health.clone(),
            rollout_approve: self.rollout_approve,
            ..Extensions::default()
        }
    }
}
