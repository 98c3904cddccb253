//! Writes one shard: a `.bin` of raw little-endian ids, and its index.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use super::IdType;
use super::index::IndexWriter;
use crate::model::Id;
use crate::{Error, Result};

const SEND_BYTES: u64 = 2 << 20;

pub struct ShardWriter {
    bin: File,
    bin_path: PathBuf,
    index: IndexWriter,
    index_path: PathBuf,
    id_type: IdType,
    eos: Option<Id>,
    buffer: Vec<u8>,
    /// The ids so far of the document that is open.
    open_length: usize,
    /// The bytes of the `.bin` that are written, and those that the disk has been asked to take.
    written: u64,
    sent: u64,
}

impl ShardWriter {
    /// Every id, `eos` too, has to fit `id_type`.
    pub fn create(
        bin_path: PathBuf,
        index_path: PathBuf,
        id_type: IdType,
        eos: Option<Id>,
    ) -> Result<Self> {
        let bin = File::create_new(&bin_path).map_err(Error::io(&bin_path))?;
        let index = IndexWriter::create(&index_path).map_err(Error::io(&index_path))?;
        let buffer = Vec::new();
        Ok(ShardWriter {
            bin,
            bin_path,
            index,
            index_path,
            id_type,
            eos,
            buffer,
            open_length: 0,
            written: 0,
            sent: 0,
        })
    }

    /// Appends `ids`, among which documents close at `ends`.
    pub fn push(&mut self, ids: &[Id], ends: &[usize]) -> Result<()> {
        let (mut start, eos) = (0, self.eos);
        for &end in ends {
            self.append(&ids[start..end]);
            self.append(eos.as_slice());
            let length = self.checked_length()?;
            self.index.push(length).map_err(Error::io(&self.index_path))?;
            (start, self.open_length) = (end, 0);
        }
        self.append(&ids[start..]);
        self.checked_length()?;
        self.bin.write_all(&self.buffer).map_err(Error::io(&self.bin_path))?;
        self.written += self.buffer.len() as u64;
        self.buffer.clear();
        if self.written - self.sent >= SEND_BYTES {
            let whole_steps = self.written - self.written % SEND_BYTES;
            start_writing_back(&self.bin, self.sent..whole_steps);
            self.sent = whole_steps;
        }
        Ok(())
    }

    /// Completes both files. Making them durable is left to the caller, who can work meanwhile.
    pub fn finish(self) -> Result<()> {
        self.index.finish(&self.index_path, self.id_type).map_err(Error::io(&self.index_path))
    }

    fn append(&mut self, ids: &[Id]) {
        self.open_length += ids.len();
        match self.id_type {
            IdType::Uint16 => {
                self.buffer.extend(ids.iter().flat_map(|&id| (id as u16).to_le_bytes()))
            }
            IdType::Int32 => self.buffer.extend(ids.iter().flat_map(|id| id.to_le_bytes())),
        }
    }

    fn checked_length(&self) -> Result<i32> {
        let what = "the number of ids in a document (`separator` or `by_line` divides a text file)";
        self.open_length.try_into().map_err(|_| Error::past_limit(what, i32::MAX as usize))
    }
}

/// Lets the disk work while we encode, so that little is left for the final `fsync` to wait for.
/// On pages that are still dirty, this advice starts the writing and drops nothing.
#[cfg(target_os = "linux")]
fn start_writing_back(file: &File, range: Range<u64>) {
    let length = std::num::NonZero::new(range.end - range.start);
    _ = rustix::fs::fadvise(file, range.start, length, rustix::fs::Advice::DontNeed);
}

#[cfg(not(target_os = "linux"))]
fn start_writing_back(_: &File, _: Range<u64>) {}
