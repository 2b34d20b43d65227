//! Reads and writes small text files: as people save them, and all at once.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use craton_syntax::Diagnostic;

/// The largest CLI configuration, lock file or module manifest that is read.
const MAX_SETTINGS_BYTES: u64 = 32 << 20;

/// Words an I/O error. `title` says what could not be done.
pub fn failure<'a>(title: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Diagnostic + 'a {
    move |error| Diagnostic::error(title, format!("{}: {error}.", path.display()))
}

/// `None` if there is no such file.
pub fn read_text(path: &Path) -> io::Result<Option<String>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other?,
    };
    let mut bytes = Vec::new();
    if file.take(MAX_SETTINGS_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_SETTINGS_BYTES {
        return Err(io::Error::other(format!("it is over the limit of {} MiB", MAX_SETTINGS_BYTES >> 20)));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(Some(text.into_owned())),
        _ => Err(io::Error::other("it is not text")),
    }
}

/// A reader sees the old content or the new, and so does the next run after a crash.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    replace_with_mode(path, text, 0o644)
}

pub fn replace_with_mode(path: &Path, text: &str, mode: u32) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_data()?;
    draft.persist(path).map(drop).map_err(|failed| failed.error)
}
