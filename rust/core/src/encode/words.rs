//! Encodes the words of a page: from the cache where it can, and by merging where it must.

use std::hash::BuildHasher;

use fearless_simd::Simd;
use foldhash::fast::FixedState;

use super::cache::{Cache, Encoded, Miss};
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
    lanes: Lanes,
    in_lanes: Vec<Miss>,
    symbols: Vec<Id>,
}

impl WordEncoder {
    fn start(&mut self, words: &Words) {
        self.cache.tidy();
        self.lanes.clear();
        self.in_lanes.clear();
        if self.encoded.len() < words.len() + BATCH {
            self.encoded.resize(words.len() + BATCH, Encoded::default());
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
        let mut room = [0; BATCH];
        for first in (0..words.len()).step_by(BATCH) {
            for &number in self.look_up(simd, words, first, &mut room) {
                let index = first + usize::from(number);
                let miss =
                    Miss { key: *self.probes.key(number), slot: *self.probes.slot(number), index };
                match self.cache.find(miss, words.get(index)) {
                    Some(encoded) => self.encoded[index] = encoded,
                    None => self.start_merging(model, words, miss, watch)?,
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
    fn look_up<'a, S: Simd>(
        &mut self,
        simd: S,
        words: &Words,
        first: usize,
        room: &'a mut [u16; BATCH],
    ) -> &'a [u16] {
        let WordEncoder { cache, probes, encoded, .. } = self;
        let (count, hasher) = (BATCH.min(words.len() - first), cache.hasher);
        let encoded: &mut [Encoded; BATCH] =
            encoded[first..].first_chunk_mut().expect("there is a batch to spare");
        let batch = (words.text.bytes, &words.edges[first..=first + count]);
        probes.run(
            simd,
            batch,
            (cache.slots_mut(), hasher),
            |slot| &slot.key,
            |index, slot, _| encoded[index] = slot.encoded,
        );
        let misses = probes.list_misses(count, room);
        for &number in misses {
            if !probes.key(number).is_short() {
                let key = Key::hashed(
                    FixedState::default().hash_one(words.get(first + usize::from(number))),
                );
                *probes.key(number) = key;
                *probes.slot(number) = cache.request(key);
            }
        }
        misses
    }

    #[inline(always)]
    fn start_merging(
        &mut self,
        model: &Model,
        words: &Words,
        miss: Miss,
        watch: &Watch,
    ) -> Result<()> {
        let word = words.get(miss.index);
        if !may_be_piece(word)
            && let Some(token) = whole_token(model, word)
        {
            self.encoded[miss.index] =
                settle(&mut self.cache, model, words, miss, ([token].into_iter(), 1));
            return Ok(());
        }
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
                self.encoded[miss.index] = settle(&mut self.cache, model, words, miss, merged);
                return Ok(());
            }
            self.lanes.push_symbols(model, &self.symbols);
        }
        self.in_lanes.push(miss);
        Ok(())
    }

    #[inline(always)]
    fn finish_merging<S: Simd>(&mut self, simd: S, model: &Model, words: &Words) {
        simd.vectorize(
            #[inline(always)]
            || {
                self.lanes.merge(simd, model);
                for (lane, &miss) in self.in_lanes.iter().enumerate() {
                    self.encoded[miss.index] =
                        settle(&mut self.cache, model, words, miss, self.lanes.symbols(lane));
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

/// Packs a word's ids, and remembers them.
#[inline(always)]
fn settle(
    cache: &mut Cache,
    model: &Model,
    words: &Words,
    miss: Miss,
    (ids, count): (impl Iterator<Item = Id>, usize),
) -> Encoded {
    let word = words.get(miss.index);
    // A token that merging does not reach is taken as a word but not as a piece of one, so the same
    // bytes have two encodings, and neither is kept.
    let unreached = if count != 1 && may_be_piece(word) { whole_token(model, word) } else { None };
    let encoded = match unreached {
        Some(token) if !words.is_piece(miss.index) => cache.pack([token].into_iter(), 1, true),
        _ => cache.pack(ids, count, miss.key.is_short()),
    };
    if word.len() <= LONGEST_CACHED && unreached.is_none() {
        cache.insert(miss, word, encoded);
    }
    encoded
}

/// The token that `ignore_merges` makes of a word.
#[inline(always)]
fn whole_token(model: &Model, word: &[u8]) -> Option<Id> {
    model.spec().ignore_merges.then(|| model.spec().vocab.find(word))?
}

/// Under `ignore_merges`, seams lie only between three-byte characters.
#[inline(always)]
fn may_be_piece(word: &[u8]) -> bool {
    word.len() >= 3 && (word[0] >> 4 == 0xe || word[word.len() - 3] >> 4 == 0xe)
}
