//! Encodes the words of a page: from the thread's cache, else from the lexicon, else by cutting.
//!
//! The cache serves every kind of model, since only a word that it lacks is given to the model.

mod lattice;
mod lexicon;
mod queue;
mod scored_bpe;
mod trie;
pub mod unigram;
mod unknown;
mod wordpiece;

use std::hash::BuildHasher;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use foldhash::fast::FixedState;

use super::bpe::merger::{Merger, OpenPage};
use super::bpe::superwords::{LateMerger, LateMerges};
use super::cache::{Cache, Encoded, HASHER};
use crate::model::Algorithm;
use crate::model::merging::merge_with_dropout;
use crate::pipeline::key::{BATCH, Key, Probes, batches};
use crate::pipeline::{Fragments, Words};
use crate::{Result, Watch};
use lexicon::Cutter;
pub use lexicon::Lexicon;
use queue::{Queue, QueuedPage};

/// One thread's cache and scratch space.
#[derive(Default)]
pub struct WordEncoder {
    pub cache: Cache,
    /// For each word of the latest page, and a batch more.
    pub encoded: Vec<Encoded>,
    probes: Box<Probes>,
    merger: Box<Merger>,
    queue: Queue,
    /// Made when tokens that span words first need it.
    superword_room: Option<Box<(Fragments, LateMerger)>>,
}

impl WordEncoder {
    pub fn with_cache(cache: Cache) -> Self {
        WordEncoder { cache, ..Self::default() }
    }

    #[inline]
    fn start(&mut self, words: &Words) {
        self.cache.tidy();
        self.merger.clear();
        self.queue.clear();
        if self.encoded.len() < words.len() + BATCH {
            self.encoded.resize(words.len() + BATCH, Encoded::default());
        }
    }

    /// Frees what one huge page made large.
    #[inline]
    pub fn shrink(&mut self) {
        if self.encoded.capacity() > 1 << 18 {
            (self.encoded, self.superword_room) = (Vec::new(), None);
        }
        self.queue.room.shrink();
        self.cache.tidy();
    }

    #[inline(always)]
    pub fn encode<S: Simd>(
        &mut self,
        simd: S,
        lexicon: &Lexicon,
        words: &Words,
        watch: &Watch,
    ) -> Result<()> {
        if let Cutter::Bpe(tables) = &lexicon.cutter
            && let Some(late) = &tables.late
            && !words.is_empty()
        {
            return self.encode_superwords(lexicon, late, words, watch);
        }
        self.encode_each(simd, lexicon, words, watch)
    }

    /// Encodes the fragments of `words` with the early merges, and goes on from their tokens.
    #[inline(never)]
    fn encode_superwords(
        &mut self,
        lexicon: &Lexicon,
        late: &LateMerges,
        words: &Words,
        watch: &Watch,
    ) -> Result<()> {
        let mut room = self.superword_room.take().unwrap_or_default();
        let (fragments, merger) = &mut *room;
        dispatch!(Level::new(), simd => {
            let fragments = &fragments.of(simd, words, &late.seams);
            self.encode_each(simd, lexicon, fragments, watch)?;
            merger.merge(simd, late, (words, fragments), &mut self.cache, &mut self.encoded, watch)
        })?;
        self.superword_room = Some(room);
        Ok(())
    }

    #[inline(always)]
    fn encode_each<S: Simd>(
        &mut self,
        simd: S,
        lexicon: &Lexicon,
        words: &Words,
        watch: &Watch,
    ) -> Result<()> {
        self.start(words);
        let WordEncoder { cache, encoded, probes, merger, queue, .. } = self;
        for (number, batch) in batches(words).enumerate() {
            look_up(simd, (lexicon, words), cache, encoded, probes, batch);
            for &mut miss in probes.misses() {
                let word = words.get(miss.index);
                if let Some(known) = cache.find(miss, word) {
                    encoded[miss.index] = known;
                } else if !cache.has_tokens
                    && let Some(token) = lexicon.tokens.peek(miss)
                {
                    cache.insert(miss, word, token);
                    encoded[miss.index] = token;
                } else if let Cutter::Bpe(tables) = &lexicon.cutter {
                    merger.add(
                        simd,
                        &mut OpenPage { tables, words, cache, encoded },
                        miss,
                        watch,
                    )?;
                } else {
                    queue.add(&mut QueuedPage { lexicon, words, cache, encoded }, miss, watch)?;
                }
            }
            if number % 256 == 255 {
                watch.check()?;
            }
        }
        if let Cutter::Bpe(tables) = &lexicon.cutter {
            merger.finish(simd, &mut OpenPage { tables, words, cache, encoded });
            return Ok(());
        }
        queue.finish(&mut QueuedPage { lexicon, words, cache, encoded }, watch)
    }

    /// Encodes while dropping each merge with the given probability. Like Hugging Face tokenizers,
    /// this takes no whole word from the vocabulary.
    pub fn sample(
        &mut self,
        lexicon: &Lexicon,
        words: &Words,
        probability: f64,
        rng: &mut fastrand::Rng,
        watch: &Watch,
    ) -> Result<()> {
        let model = &*lexicon.model;
        if model.spec().algorithm != Algorithm::Bpe {
            model.spec().require_plain_bpe("dropout in")?;
        }
        // A word that loses no merge has its usual ids. Where each byte is a symbol, those tell how
        // many merges it takes, so the draws can be tried before any merging.
        let usual = match &lexicon.cutter {
            Cutter::Bpe(tables) if tables.late.is_none() && model.has_byte_symbols() => {
                Some(tables)
            }
            _ => None,
        };
        match usual {
            Some(_) => {
                dispatch!(Level::new(), simd => self.encode_each(simd, lexicon, words, watch))?
            }
            None => self.start(words),
        }
        let mut symbols = Vec::new();
        for index in 0..words.len() {
            let word = words.get(index);
            if usual.is_some_and(|tables| tables.unreached(word).is_none()) {
                let (merges, mut trial) = (word.len() - self.encoded[index].len(), rng.clone());
                if (0..merges).all(|_| trial.f64() >= probability) {
                    *rng = trial;
                    continue;
                }
            }
            symbols.clear();
            model.symbols.spell(model.spec(), word, &mut symbols)?;
            let merge_of = |left, right| model.pairs.merge_of(left, right);
            merge_with_dropout(&mut symbols, merge_of, || rng.f64() < probability, watch)?;
            self.encoded[index] = self.cache.pack_uncached(&symbols);
            if index % 4096 == 4095 {
                watch.check()?;
            }
        }
        Ok(())
    }
}

/// Takes what the first slot of each word in a batch holds, and for the words that it is not for,
/// requests from memory where to look next.
#[inline(always)]
fn look_up<S: Simd>(
    simd: S,
    (lexicon, words): (&Lexicon, &Words),
    cache: &mut Cache,
    encoded: &mut [Encoded],
    probes: &mut Probes,
    batch: Range<usize>,
) {
    let encoded: &mut [Encoded; BATCH] =
        encoded[batch.start..].first_chunk_mut().expect("there is a batch to spare");
    probes.run(
        simd,
        (words, batch),
        (cache.slots_mut(), HASHER),
        |slot| &slot.key,
        |index, slot, _| encoded[index] = slot.encoded,
    );
    for miss in probes.misses() {
        if !miss.key.is_short() {
            miss.key = Key::hashed(FixedState::default().hash_one(words.get(miss.index)));
            miss.hash = HASHER.hash(miss.key);
            cache.request(miss.hash);
        } else if !cache.has_tokens {
            lexicon.tokens.request(miss.hash);
        }
    }
}
