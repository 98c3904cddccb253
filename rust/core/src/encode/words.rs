//! Encodes the words of a page: from the cache where it can, and by merging where it must.

use std::hash::BuildHasher;
use std::ops::Range;

use fearless_simd::Simd;
use foldhash::fast::FixedState;

use super::cache::{Cache, Encoded};
use super::heap::merge_with_dropout;
use super::lanes::{LANES, Lanes, WIDTH};
use crate::key::{BATCH, Key, Miss, Probes, batches};
use crate::model::{Id, Model};
use crate::pipeline::Words;
use crate::{Result, Watch};

/// Longer words seldom come again.
const LONGEST_CACHED: usize = 256;

const RECENT_SLOTS: usize = 1024;

struct RecentSlots(Box<[u8; RECENT_SLOTS]>);

impl Default for RecentSlots {
    fn default() -> Self {
        RecentSlots(bytemuck::zeroed_box())
    }
}

/// One thread's cache and scratch space.
#[derive(Default)]
pub struct WordEncoder {
    pub cache: Cache,
    /// For each word of the latest page, and possibly more.
    pub encoded: Vec<Encoded>,
    probes: Box<Probes>,
    lanes: Lanes,
    in_lanes: Vec<Miss>,
    /// Finds a word that is in a lane already; what it names is checked, so it is never cleared.
    lane_of_slot: RecentSlots,
    /// Such words, each with its first occurrence.
    repeats: Vec<(usize, usize)>,
    symbols: Vec<Id>,
}

impl WordEncoder {
    fn start(&mut self, words: &Words) {
        self.cache.tidy();
        self.lanes.clear();
        self.in_lanes.clear();
        self.repeats.clear();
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
        for (number, batch) in batches(words).enumerate() {
            for at in 0..self.look_up(simd, words, batch) {
                let miss = self.probes.misses()[at];
                match self.cache.find(miss, words.get(miss.index)) {
                    Some(encoded) => self.encoded[miss.index] = encoded,
                    None => self.start_merging(model, words, miss, watch)?,
                }
                if self.in_lanes.len() == LANES {
                    self.finish_merging(simd, model, words);
                }
            }
            if number % 256 == 255 {
                watch.check()?;
            }
        }
        if !self.in_lanes.is_empty() {
            self.finish_merging(simd, model, words);
        }
        Ok(())
    }

    /// Takes what the first slot of each word in a batch holds, and counts those that it is not for.
    #[inline(always)]
    fn look_up<S: Simd>(&mut self, simd: S, words: &Words, batch: Range<usize>) -> usize {
        let WordEncoder { cache, probes, encoded, .. } = self;
        let encoded: &mut [Encoded; BATCH] =
            encoded[batch.start..].first_chunk_mut().expect("there is a batch to spare");
        let hasher = cache.hasher;
        probes.run(
            simd,
            (words, batch),
            (cache.slots_mut(), hasher),
            |slot| &slot.key,
            |index, slot, _| encoded[index] = slot.encoded,
        );
        for miss in probes.misses().iter_mut().filter(|miss| !miss.key.is_short()) {
            miss.key = Key::hashed(FixedState::default().hash_one(words.get(miss.index)));
            miss.slot = cache.request(miss.key);
        }
        probes.misses().len()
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
        let latest = &mut self.lane_of_slot.0[miss.slot as usize % RECENT_SLOTS];
        if let Some(earlier) = self.in_lanes.get(usize::from(*latest))
            && earlier.key == miss.key
            && (miss.key.is_short() || words.get(earlier.index) == word)
            && (!may_depend_on_place(model, word)
                || words.is_piece(earlier.index) == words.is_piece(miss.index))
        {
            self.repeats.push((miss.index, earlier.index));
            return Ok(());
        }
        *latest = self.in_lanes.len() as u8;
        if word.len() > WIDTH || !self.lanes.push_bytes(model, word) {
            self.symbols.clear();
            let is_token = || !words.is_piece(miss.index) && whole_token(model, word).is_some();
            if let Err(error) = model.symbols.spell(model.spec(), word, &mut self.symbols)
                && !is_token()
            {
                return Err(error);
            }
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
                for (index, earlier) in self.repeats.drain(..) {
                    self.encoded[index] = self.encoded[earlier];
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
    miss: Miss,
    (ids, count): (impl Iterator<Item = Id>, usize),
) -> Encoded {
    let word = words.get(miss.index);
    let is_that_token = count == 1 && model.symbols.spell_everything;
    let unreached = if is_that_token { None } else { whole_token(model, word) };
    let encoded = match unreached {
        Some(token) if !words.is_piece(miss.index) => {
            cache.pack([token].into_iter(), 1, miss.key.is_short())
        }
        _ => cache.pack(ids, count, miss.key.is_short()),
    };
    if word.len() <= LONGEST_CACHED && !(unreached.is_some() && may_depend_on_place(model, word)) {
        cache.insert(miss, word, encoded);
    }
    encoded
}

#[inline(always)]
fn whole_token(model: &Model, word: &[u8]) -> Option<Id> {
    model.spec().ignore_merges.then(|| model.spec().vocab.find(word))?
}

/// `ignore_merges` takes a token that merging does not reach if it is a word, but not if it is a
/// piece of one. Such a model has seams only between three-byte characters.
#[inline(always)]
fn may_depend_on_place(model: &Model, word: &[u8]) -> bool {
    model.spec().ignore_merges
        && word.len() >= 3
        && (word[0] >> 4 == 0xe || word[word.len() - 3] >> 4 == 0xe)
}
