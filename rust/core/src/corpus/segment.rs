//! The bytes of a block that come from one file: whether they are text, and where a fault is.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr_iter, memmem};

use super::file_range::FileRange;
use super::input;
use super::looks::{looks_binary, looks_like_records};
use super::reading::Reading;
use super::stream::{ENCODING_ADVICE, not_utf8};
use crate::error::quoted;
use crate::{Error, Result, Watch};

pub struct Segment {
    pub file_range: Arc<FileRange>,
    /// Its place in the block.
    pub range: Range<usize>,
    /// Where it starts: the position in the stream, and the line within the file range.
    pub position: u64,
    pub line: u64,
    pub line_ends: usize,
    pub starts_file: bool,
    /// It starts, and ends, between documents.
    pub opens: bool,
    pub closes: bool,
}

pub fn count_lines(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
}

impl Segment {
    pub fn checked_text<'b>(&self, bytes: &'b [u8], stray_marker: Option<&str>) -> Result<&'b str> {
        // First, since a block that holds the marker may end anywhere.
        if let Some(marker) = stray_marker.filter(|_| self.file_range.layout.refuses_marker())
            && let Some(at) = memmem::find(bytes, marker.as_bytes())
        {
            let fault = format!(
                "the text holds {}, the `eos` token, which would be encoded as plain text. Give it \
                 as `separator` to end documents there, or list it in `allowed_special`",
                quoted(marker.as_bytes())
            );
            return Err(self.fault(&bytes[..at], &fault));
        }
        let text = simdutf8::compat::from_utf8(bytes).map_err(|error| {
            let (before, rest) = bytes.split_at(error.valid_up_to());
            self.fault(before, &not_utf8(self.position + before.len() as u64, rest[0]))
        })?;
        if self.starts_file && looks_binary(&self.file_range, bytes) {
            let fault = format!("the file is not text (it has NUL bytes). {ENCODING_ADVICE}");
            return Err(self.fault(&[], &fault));
        }
        if self.starts_file && self.file_range.layout_is_guessed && looks_like_records(bytes) {
            let fault = "this looks like JSON records, but is not named so. Give the key of the \
                         text in the `field` option, or read it as it is with `format=\"text\"`";
            return Err(self.fault(&[], fault));
        }
        Ok(text)
    }

    /// The file, and the line that follows the bytes `before` of this segment.
    pub fn place(&self, before: &[u8]) -> String {
        place(&self.file_range, self.line + count_lines(before) as u64)
    }

    pub fn fault(&self, before: &[u8], fault: &str) -> Error {
        Error::Malformed(format!("{}: {fault}", self.place(before)))
    }
}

/// Such as "a.txt, line 7", for a `line` that counts from 1 at the start of the file range.
pub fn place(file_range: &FileRange, line: u64) -> String {
    let path = file_range.path.display();
    match lines_before(file_range) {
        Ok(lines) => format!("{path}, line {}", lines + line),
        Err(_) => format!("{path}, line {line} from byte {}", file_range.start),
    }
}

/// Only an error message needs this, so a file range does not read what precedes it until then.
fn lines_before(file_range: &FileRange) -> std::io::Result<u64> {
    if file_range.start == 0 {
        return Ok(0);
    }
    let unwatched = Watch::default();
    let before = input::open(&file_range.whole_file(), &unwatched)?.take(file_range.start);
    let (mut reader, mut lines) = (BufReader::with_capacity(Reading::BLOCK_BYTES, before), 0);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        lines += count_lines(chunk) as u64;
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(lines)
}
