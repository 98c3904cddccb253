//! Quick questions about many local files, on all threads. The answer for anything else, or for a
//! file that cannot be read, is `None`: the host then takes the slow way, which names the fault.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::UNIX_EPOCH;

use memchr::memchr;

use crate::runtime::{broadcast_watched, lock};
use crate::{Result, Watch};

/// A thread takes so many files at a time. Fewer are not worth waking one for.
const FILES_IN_BATCH: usize = 128;

/// A file's length, and the time of its last change in nanoseconds.
pub type Stamp = (u64, i128);

pub(super) fn stamp(metadata: &Metadata) -> io::Result<Stamp> {
    let modified_ns = match metadata.modified()?.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    };
    Ok((metadata.len(), modified_ns))
}

pub fn stamps(paths: &[PathBuf], watch: &Watch) -> Result<Vec<Option<Stamp>>> {
    ask_each(paths, watch, |_, metadata| stamp(metadata).ok())
}

/// The size of each file whose first `most` bytes are UTF-8 with no NUL.
pub fn plain_text_sizes(paths: &[PathBuf], most: u64, watch: &Watch) -> Result<Vec<Option<u64>>> {
    ask_each(paths, watch, |path, metadata| {
        let mut head = vec![0; metadata.len().min(most) as usize];
        File::open(path).ok()?.read_exact(&mut head).ok()?;
        let is_utf8 = match simdutf8::compat::from_utf8(&head) {
            Ok(_) => true,
            Err(error) => error.error_len().is_none() && metadata.len() > most,
        };
        (is_utf8 && memchr(0, &head).is_none()).then_some(metadata.len())
    })
}

fn ask_each<T: Clone + Send>(
    paths: &[PathBuf],
    watch: &Watch,
    question: impl Fn(&Path, &Metadata) -> Option<T> + Sync,
) -> Result<Vec<Option<T>>> {
    let ask = |path: &PathBuf| {
        // A relative name is a URL or standard input.
        let metadata = (path.is_absolute() && watch.check().is_ok()).then(|| fs::metadata(path))?;
        question(path, &metadata.ok().filter(Metadata::is_file)?)
    };
    let mut answers = vec![None; paths.len()];
    let batches = Mutex::new(paths.chunks(FILES_IN_BATCH).zip(answers.chunks_mut(FILES_IN_BATCH)));
    let next_batch = || lock(&batches).next();
    broadcast_watched((paths.len() <= FILES_IN_BATCH).then_some(1), watch, &|_| {
        while let Some((paths, answers)) = next_batch() {
            answers.iter_mut().zip(paths).for_each(|(answer, path)| *answer = ask(path));
        }
    });
    watch.check().map(|()| answers)
}
