//! The store's own copy of its tokenizer.

use std::io::BufWriter;
use std::path::Path;

use flate2::CrcWriter;

use crate::base::files::fill_atomically;
use crate::formats::JsonFile;
use crate::model::Spec;
use crate::{Error, Result};

/// The file passes through a buffer that stays in the second-level cache.
const BUFFER_BYTES: usize = 256 << 10;

/// Writes a `tokenizer.json`, and returns its CRC-32.
pub fn save_tokenizer(path: &Path, spec: &Spec) -> Result<u32> {
    let json = JsonFile::of(spec)?;
    let saved = fill_atomically(path, |file| {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, CrcWriter::new(file));
        json.write_to(&mut out)?;
        Ok(out.into_inner()?.crc().sum())
    });
    saved.map_err(Error::io(path))
}
