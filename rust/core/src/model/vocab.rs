//! The table of tokens: id to bytes, and bytes to id.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::{HashTable, hash_table::Entry};

use crate::base::prefetch::prefetch;
use crate::error::quoted;
use crate::{Error, Id, Result};

/// Ids and merge ranks stay below this, so that two ids and a rank fit in one machine word.
pub const ID_LIMIT: usize = (1 << 21) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An alphabet symbol or a merge's part or result. It may be listed as an added token too.
    Ordinary,
    /// One byte of a character that the alphabet lacks, spelled `<0x41>` in files.
    ByteFallback,
    /// Reached only as an added token, a template token or the unknown token.
    Added,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    start: u32,
    end: u32,
    /// `None` for a gap between ids.
    kind: Option<Kind>,
}

/// Tokens hold the bytes that they decode to: a real space, never `Ġ` or `▁`.
#[derive(Clone, Default)]
pub struct Vocab {
    bytes: Vec<u8>,
    slots: Vec<Slot>,
    ordinary: HashTable<Id>,
    hasher: RandomState,
}

impl Vocab {
    pub fn with_capacity(tokens: usize) -> Self {
        let (slots, ordinary) = (Vec::with_capacity(tokens), HashTable::with_capacity(tokens));
        Vocab { slots, ordinary, ..Self::default() }
    }

    /// Refuses an id that is taken or too large, and an ordinary token that is empty or known.
    pub fn insert(&mut self, id: u64, bytes: &[u8], kind: Kind) -> Result<()> {
        let malformed =
            |fault: String| Err(Error::Malformed(format!("token {} {fault}", quoted(bytes))));
        if id >= ID_LIMIT as u64 {
            return Err(Error::past_limit(
                format!("id {id} of token {}", quoted(bytes)),
                ID_LIMIT - 1,
            ));
        }
        let id = id as Id;
        let Ok(end) = u32::try_from(self.bytes.len() + bytes.len()) else {
            return Err(Error::past_limit("the total length of all tokens", u32::MAX as usize));
        };
        // Whisper has an empty token, which no text encodes to.
        if bytes.is_empty() && kind != Kind::Added {
            return malformed(format!("with id {id} is empty"));
        }
        if let Some(other) = self.get(id) {
            return malformed(format!("has id {id}, which {} has too", quoted(other)));
        }
        if kind == Kind::Ordinary {
            let Vocab { bytes: all, slots, ordinary, hasher } = self;
            let spelling = |id: &Id| slots[*id as usize].of(all);
            let rehash = |id: &Id| hasher.hash_one(spelling(id));
            match ordinary.entry(hasher.hash_one(bytes), |id| spelling(id) == bytes, rehash) {
                Entry::Occupied(other) => {
                    return malformed(format!("has two ids, {} and {id}", other.get()));
                }
                Entry::Vacant(vacant) => vacant.insert(id),
            };
        }
        if self.slots.len() <= id as usize {
            self.slots.resize(id as usize + 1, Slot::default());
        }
        self.slots[id as usize] = Slot { start: self.bytes.len() as u32, end, kind: Some(kind) };
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    /// Gives other bytes to a token of [`Kind::Added`].
    pub fn replace_added(&mut self, id: Id, bytes: &[u8]) -> Result<()> {
        debug_assert_eq!(self.kind(id), Some(Kind::Added));
        self.slots[id as usize] = Slot::default();
        self.insert(id.into(), bytes, Kind::Added)
    }

    /// Adds a token after the highest id.
    pub fn push(&mut self, bytes: &[u8], kind: Kind) -> Result<Id> {
        let id = self.len() as Id;
        self.insert(id.into(), bytes, kind).map(|()| id)
    }

    /// The highest id plus one.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn kind(&self, id: Id) -> Option<Kind> {
        self.slots.get(id as usize)?.kind
    }

    pub fn get(&self, id: Id) -> Option<&[u8]> {
        self.kind(id).map(|_| &self[id])
    }

    /// The length of a token, and 16 bytes that start with it. `None` for a gap, a longer token, and
    /// the last few.
    #[inline(always)]
    pub fn get_padded(&self, id: Id) -> Option<(&[u8; 16], usize)> {
        let slot = self.slots.get(id as usize).filter(|slot| slot.kind.is_some())?;
        let (start, length) = (slot.start as usize, (slot.end - slot.start) as usize);
        let padded = self.bytes.get(start..start + 16).filter(|_| length <= 16)?;
        Some((padded.try_into().ok()?, length))
    }

    /// Starts loading the bytes of `soon`, and the place of those of `later`. Any ids will do.
    #[inline(always)]
    pub fn request(&self, soon: Id, later: Id) {
        prefetch(&self.bytes, self.slots.get(soon as usize).map_or(0, |slot| slot.start as usize));
        prefetch(&self.slots, later as usize);
    }

    /// The ordinary token with these bytes.
    pub fn find(&self, bytes: &[u8]) -> Option<Id> {
        self.ordinary.find(self.hasher.hash_one(bytes), |&id| &self[id] == bytes).copied()
    }

    /// Every token in the order of ids.
    pub fn iter(&self) -> impl Iterator<Item = (Id, &[u8], Kind)> + Clone {
        (0..).zip(&self.slots).filter_map(|(id, slot)| Some((id, slot.of(&self.bytes), slot.kind?)))
    }
}

impl Slot {
    #[inline]
    fn of(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start as usize..self.end as usize]
    }
}

/// The bytes of an id below [`Vocab::len`]; empty for a gap.
impl std::ops::Index<Id> for Vocab {
    type Output = [u8];

    #[inline]
    fn index(&self, id: Id) -> &[u8] {
        self.slots[id as usize].of(&self.bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "reserves 4 GiB, so only `make test-real` runs it"]
    fn bytes_past_the_limit_are_refused() {
        // Zeros take no memory until they are written.
        let mut vocab = Vocab { bytes: vec![0; u32::MAX as usize], ..Vocab::default() };
        vocab.bytes.pop();
        vocab.insert(0, b"a", Kind::Ordinary).unwrap();
        let refusal = vocab.insert(1, b"b", Kind::Ordinary);
        assert!(matches!(refusal, Err(Error::PastLimit { limit, .. }) if limit == (1 << 32) - 1));
    }
}
