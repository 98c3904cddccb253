//! Counts a corpus's words on all threads, in memory that follows the distinct words.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fearless_simd::{Level, dispatch};

use super::sample::{Excerpt, Sample};
use super::table::{SHARDS, Tally, WordTable, shard_of};
use crate::pipeline::key::Probes;
use crate::pipeline::{Pipeline, Scratch, UNCUT_LIMIT, Words};
use crate::runtime::{Feed, InOrder, lock, share};
use crate::{Error, Part, Result, Text, Watch};

/// A thread hands in its own table at this size, which keeps that table in the processor's caches
/// and the memory the same for any number of threads.
const LOCAL_WORDS: usize = 90_000;

#[derive(Clone)]
pub struct WordCounts {
    /// Divided by [`shard_of`], so that many threads can hand in their counts at once.
    shards: Vec<WordTable>,
    /// The sum of all counts. While it fits, so does each of them.
    total: u64,
    /// The blocks counted so far. A word's first occurrence is `block << 28 | number in block`.
    blocks: u64,
}

const BLOCK_SHIFT: u32 = 28;

pub fn overflow() -> Error {
    Error::Argument("the counts add up to more than 64 bits can hold".into())
}

impl Default for WordCounts {
    fn default() -> Self {
        WordCounts { shards: vec![WordTable::default(); SHARDS], total: 0, blocks: 0 }
    }
}

impl WordCounts {
    /// The number of distinct words.
    pub fn len(&self) -> usize {
        self.shards.iter().map(WordTable::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.total == 0
    }

    /// In no fixed order.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], u64)> + Clone {
        self.shards.iter().flat_map(WordTable::iter).map(|(word, tally)| (word, tally.count))
    }

    pub fn in_order_of_first_occurrence(&self) -> Vec<(&[u8], u64)> {
        let mut words: Vec<_> = self.shards.iter().flat_map(WordTable::iter).collect();
        words.sort_unstable_by_key(|(_, tally)| tally.first);
        words.into_iter().map(|(word, tally)| (word, tally.count)).collect()
    }

    pub fn add(&mut self, word: &[u8], count: u64) -> Result<()> {
        if word.len() > UNCUT_LIMIT {
            return Err(Error::past_limit("the length of a word", UNCUT_LIMIT));
        }
        if count > 0 && !word.is_empty() {
            self.total = self.total.checked_add(count).ok_or_else(overflow)?;
            let first = self.blocks << BLOCK_SHIFT;
            self.shards[shard_of(word)].add(word, Tally { count, first });
            self.blocks += 1;
        }
        Ok(())
    }

    /// Counts the words of each text as often as it says.
    pub fn add_repeated<'a>(
        &mut self,
        pipeline: &Pipeline,
        texts: impl IntoIterator<Item = (Text<'a>, u64)>,
        watch: &Watch,
    ) -> Result<()> {
        let mut scratch = Scratch::default();
        texts.into_iter().try_for_each(|(text, count)| {
            pipeline.for_each_page(&[Part::whole(text)], false, &mut scratch, watch, |words| {
                (0..words.len()).try_for_each(|index| self.add(words.get(index), count))?;
                watch.check().map(|()| true)
            })
        })
    }

    /// Adds the counts of `other`, `times` over.
    pub fn absorb(&mut self, other: &WordCounts, times: u64) -> Result<()> {
        let more = other.total.checked_mul(times);
        self.total = more.and_then(|more| self.total.checked_add(more)).ok_or_else(overflow)?;
        let before = self.blocks << BLOCK_SHIFT;
        let adjust =
            |tally: Tally| Tally { count: tally.count * times, first: before + tally.first };
        for (shard, more) in self.shards.iter_mut().zip(&other.shards) {
            shard.absorb(&more.entries(), adjust);
        }
        self.blocks += other.blocks;
        Ok(())
    }

    /// Counts the words that each of `pipelines` finds in `feed`, and offers its text to `sample`.
    /// After an error the counts hold some part of the feed.
    pub fn count(
        &mut self,
        pipelines: &[Pipeline],
        feed: impl Feed,
        sample: Option<&mut Sample>,
        threads: Option<usize>,
        watch: &Watch,
    ) -> Result<()> {
        let shared = SharedCounts {
            shards: self.shards.iter_mut().map(Mutex::new).collect(),
            total: AtomicU64::new(self.total),
        };
        let blocks_before = self.blocks;
        let to_sample = sample.map(|sample| {
            InOrder::new(|excerpt: &Excerpt| {
                sample.add(excerpt);
                Ok(())
            })
        });
        let outcome = share(feed, threads, watch, |thread, blocks| {
            let (mut local, mut scratch) = (LocalCounts::default(), Scratch::default());
            let mut count_block = |block: u64, parts: &[Part]| {
                let mut first = (blocks_before + block) << BLOCK_SHIFT;
                pipelines.iter().try_for_each(|pipeline| {
                    pipeline.for_each_page(parts, false, &mut scratch, watch, |words| {
                        local.add_page(words, first);
                        first += words.len() as u64;
                        if local.table.fill() >= LOCAL_WORDS {
                            shared.take_from(&mut local, thread)?;
                        }
                        watch.check().map(|()| true)
                    })
                })
            };
            match &to_sample {
                None => blocks.for_each(count_block),
                Some(queue) => {
                    blocks.map_into(queue, &mut Excerpt::default(), |block, parts, copy| {
                        copy.set(parts);
                        count_block(block, parts)
                    })
                }
            }
            shared.take_from(&mut local, thread)
        });
        self.total = shared.total.into_inner();
        self.blocks += outcome?;
        Ok(())
    }
}

/// What one thread has counted since it last handed in.
#[derive(Default)]
struct LocalCounts {
    table: WordTable,
    total: u64,
    probes: Probes,
}

impl LocalCounts {
    fn add_page(&mut self, words: &Words, first: u64) {
        dispatch!(Level::new(), simd => self.table.add_page(simd, words, first, &mut self.probes));
        self.total += words.len() as u64;
    }
}

struct SharedCounts<'a> {
    shards: Vec<Mutex<&'a mut WordTable>>,
    total: AtomicU64,
}

impl SharedCounts<'_> {
    fn take_from(&self, local: &mut LocalCounts, thread: usize) -> Result<()> {
        let more = std::mem::take(&mut local.total);
        (self.total.fetch_update(Relaxed, Relaxed, |total| total.checked_add(more)))
            .map_err(|_| overflow())?;
        let entries = local.table.entries_by_shard();
        // Threads start at shards far apart, so that they seldom meet.
        let start = thread.reverse_bits() >> (usize::BITS - SHARDS.ilog2());
        for shard in (start..SHARDS).chain(0..start) {
            lock(&self.shards[shard]).absorb(&entries[shard], |tally| tally);
        }
        local.table.clear();
        Ok(())
    }
}
