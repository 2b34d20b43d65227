//! `why`

use clap::Args;
use craton_engine::Inputs;
use craton_model::addr::Selector;
use craton_model::explanation::{Explained, Explanation};
use craton_render::explanation_text;
use serde::Serialize;

use crate::failure::{Failure, Outcome};
use crate::flags::{RunFlags, SavedPlan};
use crate::operation::Inquiry;
use crate::shell::Shell;

#[derive(Args)]
pub struct Why {
    /// An instance, a resource or a module. Outside quotes, * is a wildcard.
    #[arg(value_name = "ADDRESS")]
    address: Selector,
    #[command(flatten)]
    saved: SavedPlan,
    #[command(flatten)]
    pub flags: RunFlags,
}

#[derive(Serialize)]
struct Document<'a> {
    format_version: &'static str,
    #[serde(flatten)]
    explanation: &'a Explanation,
}

impl Why {
    pub fn run(self, shell: &'static Shell) -> Outcome {
        let (console, address) = (&shell.console, &self.address);
        let inquiry = Inquiry::make(shell, self.saved.path(), &self.flags, false)?;
        let explanation = match &inquiry {
            Inquiry::Saved(file) => file.open(shell)?.engine()?.explain(file.plan, address, &Inputs::new()),
            Inquiry::Made(it) => it.operation.engine.explain(it.plan, address, &it.options.variables),
            Inquiry::Remote(review) => {
                let mut explanation = review.explanation.clone();
                explanation.retain(|change: &Explained| change.address.parse().is_ok_and(|it| address.contains(&it)));
                explanation
            }
        };
        if explanation.changes.is_empty() {
            inquiry.report(shell)?;
            return Err(Failure::new("Nothing to explain", format!("The plan has no change at {address}.")));
        }
        match self.flags.json {
            true => console.print_json(&Document { format_version: "1.0", explanation: &explanation })?,
            false => console.print(&explanation_text(&explanation, console.style())),
        }
        // A plan that `prevent_destroy` has stopped is the one that most needs explaining.
        inquiry.report(shell)
    }
}
