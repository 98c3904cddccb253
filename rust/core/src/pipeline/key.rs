//! A short word as 16 bytes: the key of both the encoder's cache and the word counts, and the loop
//! that takes a batch of words through either table.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{i8x16, prelude::*, u8x16, u32x4, u32x8};

use crate::base::bits::ones;
use crate::base::prefetch::prefetch;
use crate::pipeline::Words;

/// Words are looked up this many at a time, and then the misses among them are dealt with.
pub const BATCH: usize = 512;
/// How far the requests for slots run ahead of reading them. A word takes about a nanosecond, and
/// memory over a hundred: with 32, encoding was a tenth slower.
const AHEAD: usize = 256;

/// Up to 15 bytes, filled up with their number. All zeros is no word.
#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Key([u8; 16]);

impl Key {
    pub const MAX_LENGTH: usize = 15;

    /// `word` is short.
    pub fn of(word: &[u8]) -> Key {
        Key(std::array::from_fn(|at| word.get(at).copied().unwrap_or(word.len() as u8)))
    }

    /// A key for a longer word, which other words may share.
    #[inline(always)]
    pub fn hashed(hash: u64) -> Key {
        Key(bytemuck::cast([hash, 0x8080_8080_8080_8080]))
    }

    #[inline(always)]
    pub fn is_short(&self) -> bool {
        usize::from(self.0[15]) <= Key::MAX_LENGTH
    }

    /// The word of a short key.
    pub fn word(&self) -> &[u8] {
        &self.0[..usize::from(self.0[15])]
    }
}

#[derive(Clone, Copy)]
pub struct Hasher {
    multipliers: [u32; 4],
}

const MIXER: u32 = 0x9e37_79b1;

/// The first slot for a hash in a table of `slots`, a power of two: the top bits of the hash.
#[inline(always)]
pub fn slot_of(hash: u32, slots: usize) -> usize {
    ((u64::from(hash) * slots as u64) >> 32) as usize
}

impl Hasher {
    pub const fn new([a, b, c, d]: [u32; 4]) -> Self {
        Hasher { multipliers: [a | 1, b | 1, c | 1, d | 1] }
    }

    #[inline(always)]
    pub fn hash(self, key: Key) -> u32 {
        let quarters: [u32; 4] = bytemuck::cast(key);
        let sum = (0..4).fold(0u32, |sum, at| {
            let product = quarters[at].wrapping_mul(self.multipliers[at]);
            sum.wrapping_add(product ^ product >> 15)
        });
        sum.wrapping_mul(MIXER)
    }

    /// [`Hasher::hash`] of eight keys.
    #[inline(always)]
    fn hashes<S: Simd>(self, simd: S, keys: &[Key; 8]) -> u32x8<S> {
        let multipliers = u32x8::block_splat(u32x4::from_slice(simd, &self.multipliers));
        let quarters: &[[u32; 8]; 4] = bytemuck::cast_ref(keys);
        let mixed = |pair: usize| {
            let products = u32x8::from_slice(simd, &quarters[pair]) * multipliers;
            products ^ products >> 15
        };
        let add_neighbours =
            |low: u32x8<S>, high: u32x8<S>| low.unzip_low(high) + low.unzip_high(high);
        let sums =
            add_neighbours(add_neighbours(mixed(0), mixed(1)), add_neighbours(mixed(2), mixed(3)));
        sums * MIXER
    }
}

/// The batches of a page.
pub fn batches(words: &Words) -> impl Iterator<Item = Range<usize>> {
    let count = words.len();
    (0..count).step_by(BATCH).map(move |start| start..count.min(start + BATCH))
}

/// The words of a batch on their way through a table. Each step is a short loop of its own, which
/// takes fewer instructions than one long one.
pub struct Probes {
    /// In each of the four bytes; -1 for a long word, so that its key is all ones.
    lengths: [u32; BATCH],
    keys: [Key; BATCH],
    hashes: [u32; BATCH],
    /// Those past the batch are stale, and only ever prefetched.
    slots: [u32; BATCH + AHEAD],
    misses: [Miss; BATCH],
    miss_count: usize,
}

/// A word that was not in its first slot. For a long word, the key and the hash mean nothing yet.
#[derive(Clone, Copy, Default)]
pub struct Miss {
    pub key: Key,
    pub hash: u32,
    /// Its number on the page.
    pub index: usize,
}

impl Default for Probes {
    fn default() -> Self {
        Probes {
            lengths: [0; BATCH],
            keys: [Key::default(); BATCH],
            hashes: [0; BATCH],
            slots: [0; BATCH + AHEAD],
            misses: [Miss::default(); BATCH],
            miss_count: 0,
        }
    }
}

impl Probes {
    /// Makes the keys of these words, at most a batch. `text` has 16 bytes of padding.
    #[inline(always)]
    fn prepare<S: Simd>(
        &mut self,
        simd: S,
        text: &[u8],
        (starts, ends): (&[u32], &[u32]),
        hasher: Hasher,
        slot_bits: u32,
    ) {
        for (length, (start, end)) in self.lengths.iter_mut().zip(starts.iter().zip(ends)) {
            let bytes = end.wrapping_sub(*start);
            *length = if bytes > Key::MAX_LENGTH as u32 { u32::MAX } else { bytes * 0x0101_0101 };
        }
        let (places, count) = (i8x16::from_fn(simd, |at| at as i8), starts.len());
        let last_start = text.len().checked_sub(16).expect("the text is padded");
        for ((key, &length), &start) in self.keys.iter_mut().zip(&self.lengths).zip(starts) {
            assert!(start as usize <= last_start);
            let window = u8x16::from_slice(simd, &text[start as usize..start as usize + 16]);
            let length: u8x16<S> = u32x4::splat(simd, length).bitcast();
            places.simd_lt(length.cast_signed()).select(window, length).store_slice(&mut key.0);
        }
        let outputs =
            self.hashes.as_chunks_mut::<8>().0.iter_mut().zip(self.slots.as_chunks_mut::<8>().0);
        for (keys, (hashes, slots)) in
            self.keys.as_chunks().0.iter().zip(outputs).take(count.div_ceil(8))
        {
            let eight = hasher.hashes(simd, keys);
            eight.store_slice(hashes);
            (eight >> (32 - slot_bits)).store_slice(slots);
        }
    }

    /// Calls `visit` with the number in `batch` and the first slot of each of its words, and whether
    /// the slot, whose key `key_of` gives, is that word's.
    #[inline(always)]
    pub fn run<S: Simd, T>(
        &mut self,
        simd: S,
        (words, batch): (&Words, Range<usize>),
        (table, hasher): (&mut [T], Hasher),
        key_of: impl Fn(&T) -> &Key,
        mut visit: impl FnMut(usize, &mut T, bool),
    ) {
        let count = batch.len().min(BATCH);
        self.prepare(
            simd,
            words.text.bytes,
            (&words.starts[batch.start..][..count], &words.ends[batch.start..][..count]),
            hasher,
            table.len().ilog2(),
        );
        for &slot in &self.slots[..count.min(AHEAD)] {
            prefetch(table, slot as usize);
        }
        let mut miss_count = 0;
        for first in (0..count).step_by(64) {
            let (end, mut bits) = (count.min(first + 64), 0u64);
            for index in first..end {
                prefetch(table, self.slots[index + AHEAD] as usize);
                let slot = &mut table[self.slots[index] as usize];
                let is_hit = *key_of(slot) == self.keys[index];
                visit(index, slot, is_hit);
                bits = 2 * bits + u64::from(!is_hit);
            }
            for index in ones(bits.reverse_bits()).map(|at| (at + end - 64) % BATCH) {
                self.misses[miss_count % BATCH] = Miss {
                    key: self.keys[index],
                    hash: self.hashes[index],
                    index: batch.start + index,
                };
                miss_count += 1;
            }
        }
        self.miss_count = miss_count;
    }

    /// The words of the latest run that were no hit.
    #[inline(always)]
    pub fn misses(&mut self) -> &mut [Miss] {
        &mut self.misses[..self.miss_count]
    }
}
