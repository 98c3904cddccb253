//! A store's shards as one run of ids. Documents and tokens are numbered across all shards.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::index;
use super::mapping::{Bytes, Mapping};
use super::open_shard::OpenShard;
use super::shard::{ShardFile, ShardFormat, Summary};
use crate::{Error, Result};

/// The label that the losses of PyTorch and transformers pass over.
pub const IGNORED_LABEL: i64 = -100;

pub struct Store {
    format: ShardFormat,
    shards: Vec<OpenShard>,
    /// The number of each shard's first document, and then the number of documents.
    first_documents: Vec<u64>,
    first_tokens: Vec<u64>,
}

/// One item of a dataset, under transformers' names.
#[derive(Default)]
pub struct Example {
    pub input_ids: Vec<i64>,
    pub labels: Vec<i64>,
    /// Empty unless the example is a packed row.
    pub position_ids: Vec<i64>,
}

impl Store {
    /// Checks the size of every file, and reads none.
    pub fn open(format: ShardFormat, shards: Vec<(PathBuf, Summary)>) -> Result<Self> {
        let open = |(stem, summary)| OpenShard::open(stem, format, summary);
        let shards = shards.into_iter().map(open).collect::<Result<Vec<_>>>()?;
        let first_documents = running_totals(shards.iter().map(|shard| shard.summary.documents));
        let first_tokens = running_totals(shards.iter().map(|shard| shard.summary.tokens));
        Ok(Store { format, shards, first_documents, first_tokens })
    }

    pub fn format(&self) -> ShardFormat {
        self.format
    }

    /// The position of the first token of each of `documents`, and then the end of the last.
    /// It stops where the shard of the first document ends.
    pub fn bounds(&self, documents: Range<u64>) -> Result<Vec<u64>> {
        let (number, wanted) = first_stretch(&self.first_documents, documents)?;
        let shard = &self.shards[number];
        let count = shard.summary.documents;
        // A document ends where the next one starts, and the last one with the shard.
        let starts = wanted.start..count.min(wanted.end + 1);
        let offsets = shard.file(ShardFile::Index)?.read(index::offsets_at(count, starts))?;
        let (first_token, id_bytes) = (self.first_tokens[number], self.format.id_type.bytes());
        let starts = index::numbers(&offsets, u64::from_le_bytes);
        let shard_end = (wanted.end == count).then_some(self.first_tokens[number + 1]);
        Ok(starts.map(|offset| first_token + offset / id_bytes).chain(shard_end).collect())
    }

    /// The stored ids of `tokens`, which lie in one shard.
    pub fn ids(&self, tokens: Range<u64>) -> Result<Bytes> {
        self.view(ShardFile::Ids, tokens)
    }

    /// Like [`Store::ids`], for the assistant's mask.
    pub fn mask(&self, tokens: Range<u64>) -> Result<Bytes> {
        if !self.format.has_mask {
            let problem = "the store has no assistant mask: it was not made with chat=True";
            return Err(Error::Argument(problem.into()));
        }
        self.view(ShardFile::Mask, tokens)
    }

    fn view(&self, file: ShardFile, tokens: Range<u64>) -> Result<Bytes> {
        if tokens.is_empty() {
            return Ok(Bytes::default());
        }
        Reading::of(self).stretch(file, tokens).map(|(bytes, _)| bytes)
    }

    /// The stored ids of the windows of `length` tokens at `starts`, one after another.
    pub fn window_ids(&self, starts: &[u64], length: u64) -> Result<Vec<u8>> {
        self.windows(ShardFile::Ids, starts, length)
    }

    /// Like [`Store::window_ids`], for the assistant's mask. `None` if the store has none.
    pub fn window_masks(&self, starts: &[u64], length: u64) -> Result<Option<Vec<u8>>> {
        self.format.has_mask.then(|| self.windows(ShardFile::Mask, starts, length)).transpose()
    }

    fn windows(&self, file: ShardFile, starts: &[u64], length: u64) -> Result<Vec<u8>> {
        let window_bytes = (length * self.token_bytes(file)) as usize;
        let mut stored = Vec::with_capacity(starts.len() * window_bytes);
        let mut reading = Reading::of(self);
        for &start in starts {
            let append = |bytes: &[u8]| stored.extend_from_slice(bytes);
            reading.for_each_stretch(file, start..start + length, append)?;
        }
        Ok(stored)
    }

    /// What one token takes in the file of ids or in that of the mask.
    fn token_bytes(&self, file: ShardFile) -> u64 {
        if file == ShardFile::Ids { self.format.id_type.bytes() } else { 1 }
    }

    /// A window of tokens, which may run across documents.
    pub fn example(&self, tokens: Range<u64>) -> Result<Example> {
        let mut example = Example::default();
        Reading::of(self).append(tokens, &mut example)?;
        Ok(example)
    }

    /// A row of `length` ids: the `segments`, each at least one token long, and then padding.
    ///
    /// Positions start again at each segment and at the padding, which is how transformers keeps
    /// them apart in attention. A segment's first token has no label, since the token before it
    /// belongs to another document.
    pub fn packed_example(
        &self,
        segments: &[Range<u64>],
        length: usize,
        pad_id: i64,
    ) -> Result<Example> {
        let (mut example, mut reading) = (Example::default(), Reading::of(self));
        for segment in segments {
            let start = example.labels.len();
            reading.append(segment.clone(), &mut example)?;
            example.labels[start] = IGNORED_LABEL;
            example.position_ids.extend(0..(segment.end - segment.start) as i64);
        }
        example.position_ids.extend(0..(length - example.labels.len()) as i64);
        example.input_ids.resize(length, pad_id);
        example.labels.resize(length, IGNORED_LABEL);
        Ok(example)
    }
}

/// `[3, 0, 2]` gives `[0, 3, 3, 5]`.
pub(super) fn running_totals(counts: impl Iterator<Item = u64>) -> Vec<u64> {
    let totals = counts.scan(0, |total, count| {
        *total += count;
        Some(*total)
    });
    [0].into_iter().chain(totals).collect()
}

/// The shard in which `wanted` starts, and as much of `wanted` as lies in it, counted from the
/// shard's start. `firsts` are [`running_totals`] of documents or of tokens.
fn first_stretch(firsts: &[u64], wanted: Range<u64>) -> Result<(usize, Range<u64>)> {
    let number = firsts.partition_point(|&first| first <= wanted.start) - 1;
    match firsts[number..] {
        [start, end, ..] if !wanted.is_empty() => {
            Ok((number, wanted.start - start..wanted.end.min(end) - start))
        }
        _ => Err(Error::Argument(format!("the store has nothing at {wanted:?}"))),
    }
}

/// One call's use of a store. It looks at each file only once, however often it reads from it.
struct Reading<'a> {
    store: &'a Store,
    files: foldhash::HashMap<(usize, ShardFile), Arc<Mapping>>,
}

impl<'a> Reading<'a> {
    fn of(store: &'a Store) -> Self {
        Reading { store, files: foldhash::HashMap::default() }
    }

    /// The ids or the mask of as many of `tokens` as lie in one shard, and how many those are.
    fn stretch(&mut self, file: ShardFile, tokens: Range<u64>) -> Result<(Bytes, u64)> {
        let (number, Range { start, end }) = first_stretch(&self.store.first_tokens, tokens)?;
        let mapping = match self.files.entry((number, file)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.store.shards[number].file(file)?),
        };
        let width = self.store.token_bytes(file);
        Ok((mapping.read(start * width..end * width)?, end - start))
    }

    fn for_each_stretch(
        &mut self,
        file: ShardFile,
        mut tokens: Range<u64>,
        mut take: impl FnMut(&[u8]),
    ) -> Result<()> {
        while !tokens.is_empty() {
            let (bytes, count) = self.stretch(file, tokens.clone())?;
            take(&bytes);
            tokens.start += count;
        }
        Ok(())
    }

    /// Adds the ids of `tokens`, and their labels: the same ids, in a chat only the assistant's.
    fn append(&mut self, tokens: Range<u64>, example: &mut Example) -> Result<()> {
        let Example { input_ids, labels, .. } = example;
        let format = self.store.format;
        let widen = |stored: &[u8]| format.id_type.widen(stored, input_ids);
        self.for_each_stretch(ShardFile::Ids, tokens.clone(), widen)?;
        if !format.has_mask {
            labels.extend_from_slice(&input_ids[labels.len()..]);
            return Ok(());
        }
        self.for_each_stretch(ShardFile::Mask, tokens, |mask| {
            let masked = input_ids[labels.len()..].iter().zip(mask);
            labels.extend(masked.map(|(&id, &mask)| if mask == 0 { IGNORED_LABEL } else { id }));
        })
    }
}
