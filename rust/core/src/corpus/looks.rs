//! What a file's first bytes show that it is, whatever it is called.

use memchr::memchr_iter;

use super::file_range::{Field, FileRange, Origin};
use super::json_record::{Fields, Value};
use super::stream::HEAD_BYTES;
use crate::{Error, Result};

/// How the formats start that are no text, and what to do about each.
const SIGNATURES: [(&[u8], &str); 6] = [
    (b"\x1f\x8b\x08", "gzip data. Decompress it, or end its name in .gz"),
    (b"\x28\xb5\x2f\xfd", "zstd data. Decompress it, or end its name in .zst"),
    (b"\xfd7zXZ\0", "xz data. Decompress it, or end its name in .xz"),
    (b"BZh91AY&SY", "bzip2 data. Decompress it, or end its name in .bz2"),
    (b"PAR1\x15", "Parquet. Say so with `format=\"parquet\"`"),
    (b"ARROW1\0", "Arrow. Say so with `format=\"arrow\"`"),
];

/// Names the format of a file that is misnamed, where "not UTF-8" would send its user astray.
pub fn refuse_other_formats(file_range: &FileRange, head: &[u8]) -> Result<()> {
    let found = SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature));
    found.map_or(Ok(()), |(_, format)| {
        Err(Error::Malformed(format!("{} is not text, but {format}", file_range.path.display())))
    })
}

/// NUL is valid UTF-8, so binary files and unmarked UTF-16 can pass for text. A file that is known
/// to be text may hold a few.
pub fn looks_binary(file_range: &FileRange, first_bytes: &[u8]) -> bool {
    let head = &first_bytes[..first_bytes.len().min(HEAD_BYTES)];
    let nuls = memchr_iter(0, head).count();
    let is_known_as_text =
        !file_range.layout_is_guessed || matches!(file_range.origin, Origin::StandardInput);
    let separates = file_range.layout.terminator().is_some_and(|end| end.bytes().contains(&0));
    nuls > 0 && !separates && (nuls * 3 > head.len().max(8) || !is_known_as_text)
}

/// It starts with an object that has a string under "text", or with two objects. They may be in an
/// array.
pub fn looks_like_records(first_bytes: &[u8]) -> bool {
    let mut rest = first_bytes.strip_prefix(b"[").map_or(first_bytes, <[u8]>::trim_ascii_start);
    let next_object = |rest: &mut &[u8]| Fields::default().object(rest, Field::DEFAULT_NAME);
    match rest.starts_with(b"{").then(|| next_object(&mut rest)).flatten() {
        None => false,
        Some(Value::Text(_)) => true,
        Some(_) => next_object(&mut rest.strip_prefix(b",").unwrap_or(rest)).is_some(),
    }
}
