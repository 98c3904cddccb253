//! Encodes the words of a page: from the cache where it can, and by merging where it must.

use std::hash::BuildHasher;

use fearless_simd::Simd;
use foldhash::fast::FixedState;

use super::cache::{Cache, Encoded};
use super::heap::merge_with_dropout;
use super::lanes::{LANES, Lanes, WIDTH};
use crate::key::{BATCH, Key, Probes};
use crate::model::{Id, Model};
use crate::pipeline::Words;
use crate::{Result, Watch};

/// Longer words seldom come again.
const LONGEST_CACHED: usize = 256;

/// One thread's cache and scratch space.
#[derive(Default)]
pub struct WordEncoder {
    pub cache: Cache,
    /// For each word of the latest page, and possibly more.
    pub encoded: Vec<Encoded>,
    probes: Box<Probes>,
    misses: Vec<(usize, Key)>,
    lanes: Lanes,
    /// The word and the key of each lane.
    in_lanes: Vec<(usize, Key)>,
    symbols: Vec<Id>,
}

impl WordEncoder {
    fn start(&mut self, words: &Words) {
        self.cache.tidy();
        self.lanes.clear();
        self.in_lanes.clear();
        if self.encoded.len() < words.len() {
            self.encoded.resize(words.len(), Encoded::default());
        }
    }

    /// Frees what one huge page made large.
    pub fn shrink(&mut self) {
        if self.encoded.capacity().max(self.symbols.capacity()) > 1 << 18 {
            (self.encoded, self.symbols) = Default::default();
            self.cache.tidy();
        }
    }

    #[inline(always)]
    pub fn encode<S: Simd>(
        &mut self,
        simd: S,
        model: &Model,
        words: &Words,
        watch: &Watch,
    ) -> Result<()> {
        self.start(words);
        for first in (0..words.len()).step_by(BATCH) {
            self.look_up(simd, words, first);
            for miss in 0..self.misses.len() {
                let (index, key) = self.misses[miss];
                match self.cache.find(key, words.get(index)) {
                    Some(encoded) => self.encoded[index] = encoded,
                    None => self.start_merging(model, words, index, key, watch)?,
                }
                if self.in_lanes.len() == LANES {
                    self.finish_merging(simd, model, words);
                }
            }
            // A few words wait for more to join them, but not so long that they come again.
            if self.in_lanes.len() >= LANES / 4 {
                self.finish_merging(simd, model, words);
            }
            if first / BATCH % 256 == 255 {
                watch.check()?;
            }
        }
        if !self.in_lanes.is_empty() {
            self.finish_merging(simd, model, words);
        }
        Ok(())
    }

    /// Takes what the first slot of each word in a batch holds, and lists those that it is not for.
    #[inline(always)]
    fn look_up<S: Simd>(&mut self, simd: S, words: &Words, first: usize) {
        let WordEncoder { cache, probes, encoded, misses, .. } = self;
        let count = BATCH.min(words.len() - first);
        let (edges, encoded, hasher) =
            (&words.edges[first..=first + count], &mut encoded[first..first + count], cache.hasher);
        let (text, slots) = (words.text.bytes, cache.slots_mut());
        simd.vectorize(
            #[inline(always)]
            || {
                probes.run(text, edges, slots, hasher, |index, key, slot| {
                    encoded[index] = slot.encoded;
                    slot.key == *key
                })
            },
        );
        probes.list_misses(first, count, misses);
        for (index, key) in misses.iter_mut().filter(|(_, key)| !key.is_short()) {
            let word = words.get(*index);
            *key = Key::hashed(FixedState::default().hash_one(word), word.len());
            cache.prefetch(*key);
        }
    }

    #[inline(always)]
    fn start_merging(
        &mut self,
        model: &Model,
        words: &Words,
        index: usize,
        key: Key,
        watch: &Watch,
    ) -> Result<()> {
        let word = words.get(index);
        if word.len() > WIDTH || !self.lanes.push_bytes(model, word) {
            self.symbols.clear();
            model.symbols.spell(model.spec(), word, &mut self.symbols)?;
            if self.symbols.len() > WIDTH {
                merge_with_dropout(
                    &mut self.symbols,
                    |left, right| model.merge_of(left, right),
                    || false,
                    watch,
                )?;
                let merged = (self.symbols.iter().copied(), self.symbols.len());
                self.encoded[index] = settle(&mut self.cache, model, words, index, key, merged);
                return Ok(());
            }
            self.lanes.push_symbols(model, &self.symbols);
        }
        self.in_lanes.push((index, key));
        Ok(())
    }

    #[inline(always)]
    fn finish_merging<S: Simd>(&mut self, simd: S, model: &Model, words: &Words) {
        simd.vectorize(
            #[inline(always)]
            || {
                self.lanes.merge(simd, model);
                for (lane, &(index, key)) in self.in_lanes.iter().enumerate() {
                    self.encoded[index] =
                        settle(&mut self.cache, model, words, index, key, self.lanes.symbols(lane));
                }
                self.lanes.clear();
                self.in_lanes.clear();
            },
        );
    }

    /// Encodes without the cache, dropping each merge with the given probability. Like Hugging Face
    /// tokenizers, this takes no whole word from the vocabulary.
    pub fn sample(
        &mut self,
        model: &Model,
        words: &Words,
        probability: f64,
        rng: &mut fastrand::Rng,
        watch: &Watch,
    ) -> Result<()> {
        self.start(words);
        for index in 0..words.len() {
            self.symbols.clear();
            model.symbols.spell(model.spec(), words.get(index), &mut self.symbols)?;
            let merge_of = |left, right| model.merge_of(left, right);
            merge_with_dropout(&mut self.symbols, merge_of, || rng.f64() < probability, watch)?;
            self.encoded[index] =
                self.cache.pack(self.symbols.iter().copied(), self.symbols.len(), true);
            if index % 4096 == 4095 {
                watch.check()?;
            }
        }
        Ok(())
    }
}

/// Takes what merging made of a word, applies `ignore_merges`, and remembers the outcome.
#[inline(always)]
fn settle(
    cache: &mut Cache,
    model: &Model,
    words: &Words,
    index: usize,
    key: Key,
    (merged, count): (impl Iterator<Item = Id>, usize),
) -> Encoded {
    let word = words.get(index);
    let unreachable =
        if model.spec().ignore_merges && count != 1 { model.spec().vocab.find(word) } else { None };
    let encoded = match unreachable {
        Some(token) if !words.is_piece(index) => cache.pack([token].into_iter(), 1, key.is_short()),
        _ => cache.pack(merged, count, key.is_short()),
    };
    // The same bytes are that token as a word but not as a piece of one, so neither is kept.
    let depends_on_place = unreachable.is_some() && starts_or_ends_wide(word);
    if word.len() <= LONGEST_CACHED && !depends_on_place {
        cache.insert(key, word, encoded);
    }
    encoded
}

fn starts_or_ends_wide(word: &[u8]) -> bool {
    word.len() >= 3 && (word[0] >> 4 == 0xe || word[word.len() - 3] >> 4 == 0xe)
}
