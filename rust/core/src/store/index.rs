//! The `.idx` file of Megatron's `IndexedDataset`, with one sequence a document.
//!
//! After the header come each document's length in ids (`i32`), each one's offset in the `.bin` in
//! bytes (`i64`), and the numbers from zero to the count of documents (`i64`), all little-endian.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

const MAGIC: &[u8] = b"MMIDIDX\0\0";
const VERSION: u64 = 1;
const HEADER_BYTES: usize = 34;
const BUFFER_BYTES: usize = 64 << 10;

/// The values are Megatron's codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdType {
    Int32 = 4,
    Uint16 = 8,
}

impl IdType {
    pub fn bytes(self) -> u64 {
        if self == IdType::Uint16 { 2 } else { 4 }
    }
}

fn header(id_type: IdType, documents: u64) -> Vec<u8> {
    let counts = [documents, documents + 1].map(u64::to_le_bytes);
    [MAGIC, &VERSION.to_le_bytes(), &[id_type as u8], counts.as_flattened()].concat()
}

/// Holds nothing for each document: the offsets are made from the lengths on disk.
pub(super) struct IndexWriter {
    file: BufWriter<File>,
    documents: u64,
}

impl IndexWriter {
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, File::create_new(path)?);
        file.write_all(&[0; HEADER_BYTES])?;
        Ok(IndexWriter { file, documents: 0 })
    }

    pub fn push(&mut self, length: i32) -> io::Result<()> {
        self.documents += 1;
        self.file.write_all(&length.to_le_bytes())
    }

    pub fn finish(mut self, path: &Path, id_type: IdType) -> io::Result<()> {
        self.file.flush()?;
        let mut lengths = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
        lengths.seek_relative(HEADER_BYTES as i64)?;
        let (mut offset, mut length) = (0_u64, [0; 4]);
        for _ in 0..self.documents {
            self.file.write_all(&offset.to_le_bytes())?;
            lengths.read_exact(&mut length)?;
            offset += u64::from(u32::from_le_bytes(length)) * id_type.bytes();
        }
        (0..=self.documents).try_for_each(|number| self.file.write_all(&number.to_le_bytes()))?;
        self.file.rewind()?;
        self.file.write_all(&header(id_type, self.documents))?;
        self.file.flush()
    }
}

/// The number of documents in `index`, if it describes a `.bin` of `bin_bytes` exactly.
pub fn checked_documents(index: &[u8], id_type: IdType, bin_bytes: u64) -> Option<u64> {
    let (head, tables) = index.split_at_checked(HEADER_BYTES)?;
    let documents = tables.len() / 20;
    if tables.len() % 20 != 8 || head != header(id_type, documents as u64) {
        return None;
    }
    let (lengths, rest) = tables.split_at(4 * documents);
    let (offsets, numbers) = rest.as_chunks::<8>().0.split_at(documents);
    let mut end = 0_u64;
    for (length, offset) in lengths.as_chunks().0.iter().zip(offsets) {
        let length = u64::try_from(i32::from_le_bytes(*length)).ok()?;
        end = (u64::from_le_bytes(*offset) == end).then_some(end)?;
        end = end.checked_add(length * id_type.bytes())?;
    }
    let in_order = (0..).zip(numbers).all(|(number, bytes)| u64::from_le_bytes(*bytes) == number);
    (in_order && end == bin_bytes).then_some(documents as u64)
}

/// Where a document lies in the `.bin`, in bytes.
pub fn locate(index: &[u8], id_type: IdType, document: usize) -> Option<(u64, u64)> {
    let tables = index.get(HEADER_BYTES..)?;
    let documents = tables.len() / 20;
    let (lengths, offsets) = tables.split_at(4 * documents);
    let length = u32::from_le_bytes(*lengths.as_chunks().0.get(document)?);
    let start = u64::from_le_bytes(*offsets.as_chunks().0.get(document)?);
    Some((start, start.checked_add(u64::from(length) * id_type.bytes())?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_change_to_an_index_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.idx");
        let mut writer = IndexWriter::create(&path).unwrap();
        [3, 0, 5].into_iter().try_for_each(|length| writer.push(length)).unwrap();
        writer.finish(&path, IdType::Uint16).unwrap();
        let index = std::fs::read(path).unwrap();
        assert_eq!(checked_documents(&index, IdType::Uint16, 16), Some(3));
        assert_eq!(locate(&index, IdType::Uint16, 2), Some((6, 16)));
        assert_eq!(locate(&index, IdType::Uint16, 3), None);
        for at in 0..index.len() {
            assert_eq!(checked_documents(&index[..at], IdType::Uint16, 16), None);
            for bit in 0..8 {
                let mut changed = index.clone();
                changed[at] ^= 1 << bit;
                assert_eq!(checked_documents(&changed, IdType::Uint16, 16), None);
            }
        }
    }
}
