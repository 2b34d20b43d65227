//! `server backup`, `restore` and `rotate-key`.

use std::path::{Path, PathBuf};

use clap::Args;
use craton_store::{Access, RootKey, backup};

use super::DataFlags;
use crate::commands::agent::failure;
use crate::failure::{Failure, Outcome};
use crate::shell::Shell;

#[derive(Args)]
pub struct Backup {
    /// The file to write. It must not exist.
    #[arg(value_name = "FILE")]
    file: PathBuf,
    #[command(flatten)]
    data: DataFlags,
}

#[derive(Args)]
pub struct Restore {
    /// What "craton server backup" wrote.
    #[arg(value_name = "FILE")]
    file: PathBuf,
    #[command(flatten)]
    data: DataFlags,
}

#[derive(Args)]
pub struct RotateKey {
    /// In the form of -root-key. A file that does not exist is made. Without it, a key file is replaced in place.
    #[arg(long, value_name = "KEY")]
    new_root_key: Option<RootKey>,
    #[command(flatten)]
    data: DataFlags,
}

impl Backup {
    pub fn run(self, shell: &Shell) -> Outcome {
        let manifest = backup::take(&self.data.location(), &self.file);
        let manifest = manifest.map_err(|error| failure("Cannot make a backup", &error.to_string()))?;
        shell.console.say(format_args!(
            "Wrote {}, with the database and {} blobs.\nThe root key is not in it, and it is useless without. When the data was encrypted, that was at: {}",
            self.file.display(),
            manifest.blobs,
            manifest.root_key
        ));
        Ok(())
    }
}

impl Restore {
    pub fn run(self, shell: &Shell) -> Outcome {
        let manifest = backup::restore(&self.file, &self.data.location());
        let manifest = manifest.map_err(|error| failure("Cannot restore the backup", &error.to_string()))?;
        shell.console.say(format_args!("Unpacked the backup of {} into {}.", manifest.taken_at, self.data.location()));
        if let RootKey::File(path) = self.data.root_key()
            && !path.exists()
        {
            let (path, old) = (path.display(), manifest.root_key);
            shell
                .console
                .say(format_args!("It needs its root key, which was {old}. Copy that to {path}, or use -root-key."));
            return Ok(());
        }
        let platform = self.data.inspect().inspect_err(|_| {
            shell.console.say("It could not be checked. With the right root key, a server starts on it as it is.");
        })?;
        let checked = platform.verify_objects().and_then(|count| platform.verify_audit(None).map(|_| count));
        let count = checked.map_err(|error| failure("The backup is damaged", &error.to_string()))?;
        shell.console.say(format_args!("All {count} objects decrypt, and the audit trail is whole."));
        Ok(())
    }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl RotateKey {
    pub fn run(self, shell: &Shell) -> Outcome {
        let (store, old) = (self.data.open(Access::Maintain)?, self.data.root_key());
        // The new key has a name of its own until the data is under it, so a crash leaves both keys on disk.
        let (new, in_place) = match (self.new_root_key.filter(|new| *new != old), &old) {
            (Some(new), _) => (new, None),
            (None, RootKey::File(path)) => (RootKey::File(beside(path, ".new")), Some(path)),
            (None, service) => (service.clone(), None),
        };
        let count = store.rotate(&new, if in_place.is_some() { &old } else { &new });
        let count = count.map_err(|error| failure("Cannot rotate the key", &error.to_string()))?;
        let Some(path) = in_place else {
            shell.console.say(format_args!("Rewrapped {count} keys. Start the server with -root-key={new}"));
            shell.console.say(format_args!("Earlier backups still need {old}"));
            return Ok(());
        };
        let retired = beside(path, &jiff::Timestamp::now().strftime(".until-%Y%m%dT%H%M%S%.3fZ").to_string());
        std::fs::rename(path, &retired).and_then(|()| std::fs::rename(beside(path, ".new"), path)).map_err(
            |error| Failure::new("Cannot put the new key in place", format!("{error}. The data is now under {new}.")),
        )?;
        shell.console.say(format_args!(
            "Rewrapped {count} keys. Keep a copy of the new {} elsewhere.\nEarlier backups need the old key: move {} away.",
            path.display(),
            retired.display()
        ));
        Ok(())
    }
}
