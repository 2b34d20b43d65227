//! Writes that put a whole state in the place of the stored one, rather than continuing it.

use std::sync::Arc;

use craton_model::state::StateFile;
use craton_model::store::StoreError;

use super::Store;
use crate::disk;
use crate::ledger::same;

impl Store {
    /// Stores a state from elsewhere under its own lineage, as `state push` and a migration do. Unless `force` is
    /// set, it must continue the stored state's history, or that state must be empty.
    pub fn import(&self, file: &StateFile, force: bool) -> Result<(), StoreError> {
        let mut session = self.session.lock();
        if session.recovery.is_none() {
            self.read(&mut session)?;
        }
        // A state that is waiting to be pushed counts as the stored one, and stays waiting if `file` is refused.
        let waiting = session.recovery.as_ref().and_then(|recovery| recovery.replayed.clone().map(Arc::new));
        let (was_waiting, stored) = (waiting.is_some(), waiting.or_else(|| self.ledger.latest()));
        let is_same = stored.as_ref().is_some_and(|it| it.lineage == file.lineage && same(&it.state, &file.state));
        if was_waiting && is_same {
            return self.prepare_to_write(&mut session).map(drop);
        }
        stored.iter().filter(|it| !force && !it.state.is_empty()).try_for_each(|it| check_succession(it, file))?;
        self.prepare_to_write(&mut session)?;
        let mut file = file.clone();
        if let Some(stored) = stored {
            // A serial that went back would make a stale saved plan look current.
            if stored.lineage == file.lineage {
                file.serial = file.serial.max(stored.serial.saturating_add((!is_same).into()));
            }
        }
        self.ledger.write(&self.ledger.encode(file)?)
    }

    /// Whether the last load failed on the stored bytes themselves: they are damaged, or no key opens them.
    pub fn is_unreadable(&self) -> bool {
        self.ledger.is_unreadable()
    }

    /// Writes `file` as it is, over what the last load found, even if that could not be read.
    pub fn overwrite(&self, file: StateFile) -> Result<(), StoreError> {
        self.ledger.write(&self.ledger.encode(file)?)
    }

    /// Leaves no state here, for one that has moved. A medium that keeps a backup keeps one of this too.
    pub fn erase(&self) -> Result<(), StoreError> {
        let mut session = self.session.lock();
        self.prepare_to_write(&mut session)?;
        session.recovery = None;
        self.ledger.erase()
    }

    /// Leaves neither a state nor its local history, for a workspace that is deleted.
    pub(crate) fn delete(&self) -> Result<(), StoreError> {
        self.erase()?;
        let folder = self.ledger.archive.folder();
        let removed = disk::if_present(std::fs::remove_dir_all(folder));
        removed.map(drop).map_err(disk::failure("Cannot delete the history", folder))
    }
}

fn check_succession(stored: &StateFile, new: &StateFile) -> Result<(), StoreError> {
    let detail = if !stored.lineage.is_empty() && stored.lineage != new.lineage {
        format!("Its lineage is {:?} and the stored state's is {:?}: they are unrelated.", new.lineage, stored.lineage)
    } else if new.serial < stored.serial {
        format!("Its serial is {}, and the stored state is newer, at {}.", new.serial, stored.serial)
    } else if new.serial == stored.serial && !same(&stored.state, &new.state) {
        format!("It differs from the stored state, though both have the serial {}.", new.serial)
    } else {
        return Ok(());
    };
    Err(StoreError {
        title: "The given state does not follow the stored one".into(),
        detail: detail + " To replace it all the same, use -force.",
    })
}
