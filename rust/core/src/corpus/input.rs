//! The stored bytes of a file: all that were planned, or an error.

use std::fs::{File, Metadata};
use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use super::file_range::{FileRange, Origin};
use super::local_files::stamp;
use crate::{Error, Watch};

pub type Reader<'a> = Box<dyn Read + Send + 'a>;

/// Reads from the range's start on, and advances `watch` by each byte.
pub fn open<'a>(file_range: &FileRange, watch: &'a Watch<'a>) -> io::Result<Reader<'a>> {
    let (path, start) = (file_range.path.clone(), file_range.start);
    Ok(match file_range.origin.clone() {
        Origin::File { length, modified_ns } => {
            let mut file = File::open(&path)?;
            if start > 0 {
                file.seek(SeekFrom::Start(start))?;
            }
            let (status_changed, position) = (None, start);
            Box::new(PlannedFile {
                file,
                path,
                length,
                modified_ns,
                status_changed,
                position,
                watch,
            })
        }
        Origin::Pipe => Box::new(Interruptible::new(move || File::open(path), watch)?),
        Origin::StandardInput => Box::new(Interruptible::new(|| Ok(io::stdin()), watch)?),
        Origin::Url(download) => Box::new(Interruptible::new(move || download.open(start), watch)?),
    })
}

/// A regular file that is looked at after every read, so no byte of a changed file gets out.
struct PlannedFile<'a> {
    file: File,
    path: PathBuf,
    length: u64,
    modified_ns: i128,
    /// As the first read found it. Unlike the time above, a program cannot set this one back.
    status_changed: Option<(i64, i64)>,
    position: u64,
    watch: &'a Watch<'a>,
}

impl PlannedFile<'_> {
    fn is_as_planned(&mut self) -> io::Result<bool> {
        let metadata = self.file.metadata()?;
        let status_changed = status_changed(&metadata);
        Ok(stamp(&metadata)? == (self.length, self.modified_ns)
            && *self.status_changed.get_or_insert(status_changed) == status_changed)
    }
}

#[cfg(unix)]
fn status_changed(metadata: &Metadata) -> (i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.ctime(), metadata.ctime_nsec())
}

#[cfg(not(unix))]
fn status_changed(_: &Metadata) -> (i64, i64) {
    (0, 0)
}

impl Read for PlannedFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Files that the system makes up as they are read claim to be empty.
        if buffer.is_empty() || (self.length > 0 && self.position == self.length) {
            return Ok(0);
        }
        let count = self.file.read(buffer)?;
        self.position += count as u64;
        self.watch.advance(count as u64);
        let ends_early = count == 0 && self.position < self.length;
        if ends_early || !self.is_as_planned()? {
            return Err(io::Error::other(Error::Malformed(format!(
                "{} changed while it was read. Run again once nothing writes to it",
                self.path.display()
            ))));
        }
        Ok(count)
    }
}

/// A pipe or a download, which may stall. A thread of its own waits for it, so that the reader
/// still hears Ctrl-C. That thread ends once its next chunk finds nobody to take it.
struct Interruptible<'a> {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
    ended: bool,
    watch: &'a Watch<'a>,
}

impl<'a> Interruptible<'a> {
    const CHUNK_BYTES: usize = 64 << 10;
    const CHUNKS_AHEAD: usize = 8;
    const TIME_BETWEEN_CHECKS: Duration = Duration::from_millis(20);

    fn new<R: Read>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
        watch: &'a Watch<'a>,
    ) -> io::Result<Self> {
        let (sender, chunks) = sync_channel(Self::CHUNKS_AHEAD);
        std::thread::Builder::new().name("pairloom-input".into()).spawn(move || {
            let outcome = open().and_then(|mut reader| {
                let mut buffer = vec![0; Self::CHUNK_BYTES];
                loop {
                    let count = match reader.read(&mut buffer) {
                        Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                        count => count?,
                    };
                    // An empty chunk marks the end.
                    if sender.send(Ok(buffer[..count].to_vec())).is_err() || count == 0 {
                        return Ok(());
                    }
                }
            });
            _ = outcome.map_err(|error| sender.send(Err(error)));
        })?;
        Ok(Interruptible { chunks, chunk: Cursor::default(), ended: false, watch })
    }
}

impl Read for Interruptible<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.ended && self.chunk.position() == self.chunk.get_ref().len() as u64 {
            self.watch.check().map_err(io::Error::other)?;
            match self.chunks.recv_timeout(Self::TIME_BETWEEN_CHECKS) {
                Ok(chunk) => {
                    self.chunk = Cursor::new(chunk?);
                    self.ended = self.chunk.get_ref().is_empty();
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(ErrorKind::BrokenPipe.into()),
            }
        }
        self.chunk.read(buffer).inspect(|&count| self.watch.advance(count as u64))
    }
}
