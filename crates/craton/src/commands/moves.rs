//! `moves`

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use clap::Args;
use craton_model::plan::Renames;
use serde::Serialize;

use crate::failure::{Failure, Outcome};
use crate::flags::{RunFlags, SavedPlan};
use crate::operation::Inquiry;
use crate::shell::Shell;

const CAUTION: &str = "Twins have the same arguments. Check that each is meant to be the same object.";

#[derive(Args)]
pub struct Moves {
    /// Add the blocks to moved.tf.
    #[arg(long, conflicts_with = "json")]
    write: bool,
    #[command(flatten)]
    saved: SavedPlan,
    #[command(flatten)]
    pub flags: RunFlags,
}

#[derive(Serialize)]
struct Document<'a> {
    format_version: &'static str,
    #[serde(flatten)]
    renames: &'a Renames,
}

impl Moves {
    pub fn run(self, shell: &'static Shell) -> Outcome {
        let (console, inquiry) = (&shell.console, Inquiry::make(shell, self.saved.path(), &self.flags, true)?);
        let renames = match &inquiry {
            Inquiry::Saved(file) => file.plan.renames.clone(),
            Inquiry::Made(planned) => planned.plan.renames.clone(),
            Inquiry::Remote(review) => review.renames.clone(),
        };
        // A plan that stopped early may not have reached a twin's rival.
        inquiry.report(shell)?;
        if self.flags.json {
            return console.print_json(&Document { format_version: "1.0", renames: &renames });
        }
        if !renames.ambiguous.is_empty() {
            let sentences = Vec::from_iter(renames.ambiguous.iter().map(|it| it.sentence())).join("\n\n");
            console.warn("Ambiguous matches", format!("{sentences}\n\nWrite the `moved` blocks for these yourself."));
        }
        console.print(&renames.blocks());
        match renames.moves.is_empty() {
            true if renames.ambiguous.is_empty() => console.alert("The plan destroys no object whose twin it creates."),
            true => {}
            false if self.write => console.alert(&format!("{} {CAUTION}", write(renames)?)),
            false => console.alert(CAUTION),
        }
        Ok(())
    }
}

/// Gives what to tell the user.
fn write(mut renames: Renames) -> Outcome<String> {
    // That one would hide the other from OpenTofu.
    let name = if Path::new("moved.tofu").exists() { "moved.tofu" } else { "moved.tf" };
    let failed = |reason: &dyn std::fmt::Display| Failure::new("Cannot write the blocks", format!("{name}: {reason}."));
    let existing = match std::fs::read_to_string(name) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            return Err(failed(&"it is not in UTF-8, so add them yourself"));
        }
        read => read.map_err(|error| failed(&error))?,
    };
    // A saved plan does not know that they have been written.
    let written = existing.replace("\r\n", "\n");
    renames.moves.retain(|it| !written.contains(&format!("from = {}\n", it.from)));
    if renames.moves.is_empty() {
        return Ok(format!("{name} has these blocks already."));
    }
    let gap = match &*written {
        "" => "",
        text if text.ends_with('\n') => "\n",
        _ => "\n\n",
    };
    let text =
        format!("{gap}{}", renames.blocks()).replace('\n', if existing.contains("\r\n") { "\r\n" } else { "\n" });
    let appended =
        File::options().append(true).create(true).open(name).and_then(|mut file| file.write_all(text.as_bytes()));
    appended.map(|()| format!("Added them to {name}.")).map_err(|error| failed(&error))
}
