//! What to do about a journal that an earlier run left. A journal never replaces a state that it did not know, and
//! is never dropped before what only it knows is in some state file.

mod orphans;

use std::fs;
use std::path::{Path, PathBuf};

use craton_model::state::{State, StateFile};
use craton_model::store::{StoreError, Unpushed};

use self::orphans::Orphans;
use crate::disk;
use crate::history::Label;
use crate::journal::{self, Reminders, Replay};
use crate::ledger::{Ledger, Revision, same};

const NOT_REPLAYED: &str = "An earlier apply did not store all that it changed, and something else has written the \
                            state since, so its journal was not replayed.";

/// A decision, which changes nothing on disk until it is carried out.
#[derive(Default)]
pub struct Recovery {
    /// The stored state's successor.
    pub replayed: Option<StateFile>,
    /// Set if that is the state with which a run ended, and which its medium refused.
    pub unpushed: Option<Unpushed>,
    /// The run that `replayed` is the work of.
    label: Option<Label>,
    /// Copies that are needless once the stored state has all that the journals know, with their digests.
    spare_copies: Vec<(PathBuf, String)>,
    /// What only the journals that cannot be replayed know.
    orphans: Vec<Orphans>,
    pub reminders: Reminders,
    /// What the user is told only this once.
    pub notes: Vec<String>,
    /// Some journal holds more than reminders.
    retires: bool,
}

impl Recovery {
    pub fn decide(ledger: &Ledger, stored: Option<&Revision>, replays: Vec<Replay>) -> Recovery {
        let mut recovery = Recovery::default();
        replays.into_iter().for_each(|replay| recovery.take(ledger, stored, replay));
        recovery
    }

    /// Only the first journal that fits the stored state is replayed.
    fn take(&mut self, ledger: &Ledger, stored: Option<&Revision>, replay: Replay) {
        let Replay { file, label, updated, fits, ended_with, unpushed, reminders, damaged_lines, digest } = replay;
        self.reminders.merge(reminders);
        let Some(file) = file else { return };
        self.retires = true;
        let spare_copy = unpushed.as_ref().and_then(|it| it.copy.clone()).zip(ended_with.clone());
        let stored_digest = journal::digest(stored.map_or(&[], |stored| &stored.bytes));
        if ended_with.as_ref() == Some(&stored_digest) {
            return self.spare_copies.extend(spare_copy);
        }
        if damaged_lines > 0 {
            self.reminders.notes.push(format!(
                "The journal of an apply that was cut off had {damaged_lines} damaged line(s). \
                 An object that only those described is not in the state."
            ));
        }
        let current = self.replayed.as_ref().or(stored.map(|stored| &*stored.file));
        let current = current.map(|file| file.state.clone()).unwrap_or_default();
        // So it is after a snapshot of everything, and after a recovery that was itself cut off.
        if same(&current, &file.state) {
            return self.spare_copies.extend(spare_copy);
        }
        if self.replayed.is_some() || !fits.contains(&stored_digest) {
            if let Some((copy, _)) = spare_copy {
                self.notes.push(format!("Do not push {}: something else has written the state since.", copy.display()));
            }
            // Named after the journal, so that a recovery that is itself cut off makes no second file.
            let orphans = Orphans::find(&file.state, &updated, &current, format!(".recovered-{digest:.8}"));
            return self.set_aside(ledger, orphans, &current);
        }
        let mut next = ledger.place(file.state, 1);
        if stored.is_none() {
            next.lineage = file.lineage;
        }
        (self.replayed, self.label) = (Some(next), label);
        self.spare_copies.extend(spare_copy);
        // Nobody else could be surprised by a write to this machine's own file.
        self.unpushed = unpushed.filter(|_| ledger.medium.is_shared());
        if self.unpushed.is_none() {
            self.notes.push(format!(
                "An earlier apply was cut off. Its journal has the {} resource instance(s) that it had changed, and \
                 they count here. Any command that takes the lock stores them, as \"craton state recover\" does.",
                updated.len()
            ));
        }
    }

    fn set_aside(&mut self, ledger: &Ledger, orphans: Option<Orphans>, stored: &State) {
        match orphans.as_ref().map(|orphans| (orphans, Orphans::path(ledger, &orphans.suffix))) {
            Some((orphans, path)) if orphans.advice(&path, stored).is_some() => {
                self.reminders.orphans.push(orphans.suffix.clone());
            }
            Some((_, path)) => self.notes.push(format!(
                "{NOT_REPLAYED} The state has every object that the journal knows. Those that it describes \
                 differently are kept in {}.",
                path.display()
            )),
            None => self.notes.push(format!("{NOT_REPLAYED} The state has every object that the journal knows.")),
        }
        self.orphans.extend(orphans);
    }

    /// Says which of the objects that were set aside `state` still lacks, and forgets the files that have none.
    pub fn review_orphans(&mut self, ledger: &Ledger, state: &State) -> Vec<String> {
        let mut notes = Vec::new();
        self.reminders.orphans.retain(|suffix| {
            let unsaved = self.orphans.iter().find(|orphans| orphans.suffix == *suffix).cloned();
            let advice = match unsaved.map_or_else(|| Orphans::load(ledger, suffix), |orphans| Ok(Some(orphans))) {
                Ok(orphans) => orphans.and_then(|orphans| orphans.advice(&Orphans::path(ledger, suffix), state)),
                Err(error) => Some(format!("{NOT_REPLAYED} What it knew was saved, but {}", error.detail)),
            };
            advice.map(|advice| notes.push(advice)).is_some()
        });
        notes
    }

    /// Stores the outcome and cuts the journal down to the reminders. Doing it again does nothing.
    pub fn carry_out(&mut self, ledger: &Ledger) -> Result<(), StoreError> {
        if !self.retires {
            return Ok(());
        }
        self.orphans.iter().try_for_each(|orphans| orphans.save(ledger))?;
        if let Some(file) = &self.replayed {
            let label = self.label.clone().unwrap_or_else(|| ledger.label.lock().clone());
            ledger.write_for(&label, &ledger.encode(file.clone())?)?;
        }
        for (path, digest) in &self.spare_copies {
            if fs::read(path).is_ok_and(|bytes| journal::digest(&bytes) == *digest) {
                let _ = fs::remove_file(path);
            }
        }
        ledger.journals.retire(&self.reminders, &ledger.seal)?;
        *self = Recovery { reminders: std::mem::take(&mut self.reminders), ..Recovery::default() };
        Ok(())
    }
}

/// Saves a state that its medium refused, in the working folder or else among the temporary files.
pub fn rescue(working_dir: &Path, revision: &Revision) -> Option<PathBuf> {
    let names = || std::iter::once("errored.tfstate".into()).chain((2..100).map(|n| format!("errored-{n}.tfstate")));
    let folders = [working_dir.to_owned(), std::env::temp_dir()];
    (folders.iter().flat_map(|folder| names().map(|name| folder.join(name))))
        .find(|path| disk::create(path, &revision.bytes, disk::PRIVATE).and_then(|_| disk::sync_name(path)).is_ok())
}
