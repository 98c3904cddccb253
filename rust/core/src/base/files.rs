//! Whole files in and out.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// A file that is still being written has a name that starts like this, and is renamed when whole.
pub const DRAFT_PREFIX: &str = ".pairloom-";

const FILE_LIMIT: usize = 256 << 20;
const SYMLINK_LIMIT: usize = 40;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(Error::io(path))?;
    let too_large = || Error::past_limit(format!("the size of {}", path.display()), FILE_LIMIT);
    let size = file.metadata().map_err(Error::io(path))?.len();
    if size > FILE_LIMIT as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    // A pipe or a device does not know its size.
    file.take(FILE_LIMIT as u64 + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
    if bytes.len() > FILE_LIMIT { Err(too_large()) } else { Ok(bytes) }
}

/// UTF-8, or what a byte order mark names.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (_, encoding, true) => {
            Err(Error::Malformed(format!("the file is cut short or not {}", encoding.name())))
        }
    }
}

/// Replaces the file in one step, so that a crash or a full disk leaves the old one intact.
/// It follows symlinks and keeps the old file's permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    fill_atomically(path, |file| file.write_all(bytes)).map_err(Error::io(path))
}

/// Like [`write_atomically`], with what `fill` writes.
pub fn fill_atomically<T>(
    path: &Path,
    fill: impl FnOnce(&mut File) -> std::io::Result<T>,
) -> std::io::Result<T> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A pipe or a device is written to, not replaced; a folder gives its own error.
        return fill(&mut File::create(path)?);
    }
    let target = through_symlinks(path)?;
    let folder =
        target.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    let create = |draft: &Path| File::create_new(draft);
    let mut draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(folder, create)?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }
    let outcome = fill(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    // The new name outlasts a power cut once the folder is on disk. Some systems cannot do that to
    // a folder, and the file is saved all the same.
    _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(outcome)
}

/// Unlike `fs::canonicalize`, this follows a link to a file that does not exist yet.
fn through_symlinks(path: &Path) -> std::io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..SYMLINK_LIMIT {
        match fs::read_link(&path) {
            Ok(target) => path = path.with_file_name("").join(target),
            Err(_) => return Ok(path),
        }
    }
    path.canonicalize()
}

/// Writes at a position, so that threads can share the file.
#[cfg(unix)]
pub fn write_at(file: &File, position: u64, bytes: &[u8]) -> std::io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, position)
}

/// Writes at a position, so that threads can share the file.
#[cfg(windows)]
pub fn write_at(file: &File, position: u64, bytes: &[u8]) -> std::io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        let at = position + done as u64;
        match std::os::windows::fs::FileExt::seek_write(file, &bytes[done..], at)? {
            0 => return Err(std::io::ErrorKind::WriteZero.into()),
            written => done += written,
        }
    }
    Ok(())
}
