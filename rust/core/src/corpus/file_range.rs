//! What to read.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use super::separator::Separator;

/// A file, or a stretch of one that starts and ends between documents.
#[derive(Clone)]
pub struct FileRange {
    /// For anything but a local file, this is only the name in messages.
    pub path: PathBuf,
    pub origin: Origin,
    pub compression: Compression,
    /// The encoding, unless the file has a byte order mark. `None` is UTF-8.
    pub encoding: Option<String>,
    pub layout: Layout,
    /// Nothing says that the file is plain text: it was only named like no other format.
    pub layout_is_guessed: bool,
    /// The bytes on disk that reading it takes.
    pub size: u64,
    /// Only a plain UTF-8 file can start past zero.
    pub start: u64,
    /// Counts UTF-8 bytes after decompressing and decoding.
    pub end: Option<u64>,
    pub shortened: Option<Shortened>,
}

/// A record that is too long for a sample, and gives only the start of its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortened {
    /// The position where the record ends.
    pub end: u64,
    pub text_bytes: usize,
}

#[derive(Clone)]
pub enum Origin {
    /// A regular file, as it was when the work was planned.
    File {
        length: u64,
        modified_ns: i128,
    },
    Pipe,
    StandardInput,
    Url(Arc<dyn Download>),
}

/// A file that the host fetches.
pub trait Download: Send + Sync {
    /// The bytes from `start` on. The reader fails rather than end early.
    fn open(&self, start: u64) -> io::Result<Box<dyn Read + Send>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

/// How a file divides into documents.
#[derive(Clone, Debug)]
pub enum Layout {
    Whole,
    /// Each line with its line end.
    Lines,
    /// What stands between separators, unless that is nothing.
    Separated(Separator),
    JsonLines(Field),
    /// An array of objects, objects that span lines, or JSON Lines: the file's start tells which.
    Json(Field),
    Csv(Field, Dialect),
}

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub is_tsv: bool,
    /// Whether double quotes enclose cells. By default they do in CSV, and TSV's rows tell.
    pub quoting: Option<bool>,
}

/// The key or the column that holds a record's text.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    /// The user named it, so a record has to be an object. If not, a bare string will do.
    pub is_stated: bool,
    /// A record in which it is null or absent is passed over, and is no error.
    pub skips_missing: bool,
}

impl Field {
    pub const DEFAULT_NAME: &str = "text";
}

impl Layout {
    /// Whether [`Reading::stray_marker`](super::Reading::stray_marker) is a fault in such a file.
    pub(super) fn refuses_marker(&self) -> bool {
        matches!(self, Layout::Whole | Layout::Lines)
    }

    /// What ends a document, if a search can find that without reading from the file's start.
    pub(super) fn terminator(&self) -> Option<&Separator> {
        static LINE_END: Separator = Separator::LINE_END;
        match self {
            Layout::Lines | Layout::JsonLines(_) => Some(&LINE_END),
            Layout::Separated(separator) => Some(separator),
            Layout::Whole | Layout::Json(_) | Layout::Csv(..) => None,
        }
    }
}

impl FileRange {
    /// It can be read only once, and may keep its reader waiting for ever.
    pub(super) fn is_pipe(&self) -> bool {
        matches!(self.origin, Origin::Pipe | Origin::StandardInput)
    }

    /// What is read of `text`, which is that of the record that ends at `end`.
    pub(super) fn kept<'t>(&self, text: &'t [u8], end: u64) -> &'t [u8] {
        let shortened = self.shortened.filter(|record| record.end == end);
        shortened.and_then(|record| text.get(..record.text_bytes)).unwrap_or(text)
    }

    /// The same file from its first byte to its last.
    pub(super) fn whole_file(&self) -> FileRange {
        FileRange { start: 0, end: None, ..self.clone() }
    }
}
