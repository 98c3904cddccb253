//! One thread's memory of the words that it has encoded, of bounded size.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u32x4};

use crate::base::prefetch::prefetch;
use crate::model::{Id, Vocab};
use crate::pipeline::key::{Hasher, Key, Miss, slot_of};
use crate::runtime::thread_count;

/// A collision only costs a miss, so the hash needs no secret.
pub const HASHER: Hasher = Hasher::new([0x85a3_08d3, 0x243f_6a88, 0x7f4a_7c15, 0x9e37_79b9]);

/// Longer words seldom come again.
pub const LONGEST_CACHED: usize = 256;
const FIRST_SLOTS: usize = 1 << 12;
/// A table that grows at all takes at least a whole huge page.
const HUGE_PAGE_SLOTS: usize = 1 << 16;
/// Up to here a table grows early. Beyond, fresh memory costs more than a few more misses do.
const CHEAP_SLOTS: usize = 1 << 18;
/// 16 MiB for a thread, and 256 MiB for all of them together. The arena is up to half as much.
const MOST_SLOTS: usize = 1 << 19;
const MOST_SLOTS_OF_ALL: usize = 1 << 23;

/// A word's ids: up to four in place, or a range of the cache's arena. The count or [`SPILLED`]
/// takes the top byte of the last place, which no id reaches.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Encoded([u32; 4]);

const SPILLED: u32 = 0xff;

impl Encoded {
    /// `ids` past `count` are ignored, but must be ids or zero.
    #[inline(always)]
    pub fn inline([a, b, c, d]: [Id; 4], count: usize) -> Self {
        Encoded([a, b, c, d | (count as u32) << 24])
    }

    /// `count` ids of the arena, from `start` on.
    #[inline(always)]
    pub fn in_arena(start: u32, count: u32) -> Self {
        Encoded([start, count, 0, SPILLED << 24])
    }

    /// Four ids of which the first so many count, or `None` if they are in the arena.
    #[inline(always)]
    pub fn as_inline<S: Simd>(&self, simd: S) -> Option<(u32x4<S>, usize)> {
        let count = self.0[3] >> 24;
        (count <= 4).then(|| (u32x4::from_slice(simd, &self.0) & 0xff_ffff, count as usize))
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        (if self.0[3] >> 24 == SPILLED { self.0[1] } else { self.0[3] >> 24 }) as usize
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Slot {
    pub key: Key,
    pub encoded: Encoded,
}

/// A word lives in the slot that its hash names, or in the other one of that cache line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([Slot; 2]);

#[derive(Clone)]
pub struct Cache {
    lines: Vec<Line>,
    /// Ids that do not fit a slot. After those of a long word come its bytes, to check a hit by.
    arena: Vec<u32>,
    /// How many ids at the end of the arena belong to the latest page alone.
    lent: usize,
    /// How many more empty slots may be filled before it is worth growing. A word that comes back
    /// after a collision fills none, so a table grows only for new words.
    vacancies_until_growth: usize,
    /// Whether it began as [`Cache::of_tokens`]. A word that it lacks is then seldom a token.
    pub has_tokens: bool,
}

impl Default for Cache {
    fn default() -> Self {
        Cache::with_slots(FIRST_SLOTS)
    }
}

impl Cache {
    fn with_slots(slots: usize) -> Self {
        let vacancies_until_growth =
            if slots < CHEAP_SLOTS { slots * 2 / 3 } else { slots * 7 / 8 };
        Cache {
            lines: bytemuck::zeroed_vec(slots / 2),
            arena: Vec::new(),
            lent: 0,
            vacancies_until_growth,
            has_tokens: false,
        }
    }

    /// A table of these short tokens, in which lower ids, being more frequent, win a collision.
    pub fn of_tokens(vocab: &Vocab, ids: &[Id]) -> Self {
        let mut cache =
            Cache::with_slots((2 * ids.len()).next_power_of_two().clamp(2, CHEAP_SLOTS));
        let mut batch = Vec::new();
        for ids in ids.rchunks(64) {
            batch.extend(ids.iter().rev().map(|&id| {
                let slot =
                    Slot { key: Key::of(&vocab[id]), encoded: Encoded::inline([id, 0, 0, 0], 1) };
                let hash = HASHER.hash(slot.key);
                cache.request(hash);
                (hash, slot)
            }));
            batch.drain(..).for_each(|(hash, slot)| cache.place(hash, slot));
        }
        Cache { has_tokens: true, ..cache }
    }

    #[inline(always)]
    pub fn slots_mut(&mut self) -> &mut [Slot] {
        bytemuck::cast_slice_mut(&mut self.lines)
    }

    #[inline(always)]
    pub fn request(&self, hash: u32) {
        prefetch(&self.lines, slot_of(hash, self.lines.len()));
    }

    /// The line for a hash, and which of its slots is the first.
    #[inline(always)]
    fn line(&mut self, hash: u32) -> (&mut [Slot; 2], usize) {
        let slot = slot_of(hash, 2 * self.lines.len());
        (&mut self.lines[slot / 2].0, slot % 2)
    }

    /// Like [`Cache::find`], in a table that is shared and holds only short words.
    #[inline(always)]
    pub fn peek(&self, Miss { key, hash, .. }: Miss) -> Option<Encoded> {
        let line = &self.lines[if key.is_short() { slot_of(hash, self.lines.len()) } else { 0 }].0;
        let slot = &line[usize::from(line[1].key == key)];
        (slot.key == key).then_some(slot.encoded)
    }

    /// Looks in the word's first slot and in the other, and moves a hit to the first.
    #[inline(always)]
    pub fn find(&mut self, Miss { key, hash, .. }: Miss, word: &[u8]) -> Option<Encoded> {
        let (line, first) = self.line(hash);
        if line[first ^ 1].key == key {
            line.swap(0, 1);
        }
        let Slot { key: found, encoded } = line[first];
        let is_same_word = || {
            let [start, count, ..] = encoded.0.map(|number| number as usize);
            bytemuck::cast_slice(&self.arena[start + count..]).starts_with(word)
        };
        (found == key && (key.is_short() || is_same_word())).then_some(encoded)
    }

    /// Packs a word's ids. The result is good until the next [`Cache::tidy`].
    #[inline(always)]
    pub fn pack(
        &mut self,
        mut ids: impl Iterator<Item = Id>,
        count: usize,
        is_short: bool,
    ) -> Encoded {
        if count <= 4 && is_short {
            return Encoded::inline(std::array::from_fn(|_| ids.next().unwrap_or(0)), count);
        }
        let start = self.arena.len() as u32;
        self.arena.extend(ids);
        Encoded::in_arena(start, count as u32)
    }

    /// [`Cache::pack`] for a word that is not to be inserted.
    #[inline]
    pub fn pack_uncached(&mut self, ids: &[Id]) -> Encoded {
        self.pack(ids.iter().copied(), ids.len(), true)
    }

    /// Holds `ids` until the next [`Cache::tidy`], before which nothing more may be packed. Returns
    /// where they start in the arena.
    #[inline]
    pub fn lend(&mut self, ids: &[Id]) -> u32 {
        self.lent = ids.len();
        self.arena.extend_from_slice(ids);
        (self.arena.len() - ids.len()) as u32
    }

    /// For a long word, `encoded` is the latest result of [`Cache::pack`].
    #[inline(always)]
    pub fn insert(&mut self, Miss { key, hash, .. }: Miss, word: &[u8], encoded: Encoded) {
        if !key.is_short() {
            let start = self.arena.len();
            self.arena.resize(start + word.len().div_ceil(4), 0);
            bytemuck::cast_slice_mut(&mut self.arena[start..])[..word.len()].copy_from_slice(word);
        }
        self.place(hash, Slot { key, encoded });
    }

    /// [`Cache::pack`] and, for a word that may well come again, [`Cache::insert`].
    #[inline]
    pub fn remember(&mut self, miss: Miss, word: &[u8], ids: &[Id]) -> Encoded {
        let encoded = self.pack(ids.iter().copied(), ids.len(), miss.key.is_short());
        if word.len() <= LONGEST_CACHED {
            self.insert(miss, word, encoded);
        }
        encoded
    }

    #[inline(always)]
    fn place(&mut self, hash: u32, slot: Slot) {
        let (line, first) = self.line(hash);
        // The slot's tenant moves next door, unless there is none or it is this word.
        let keeps_tenant = (line[first].key != Key::default()) & (line[first].key != slot.key);
        let last = first ^ usize::from(keeps_tenant);
        let was_vacant = line[last].key == Key::default();
        line[last] = line[first];
        line[first] = slot;
        self.vacancies_until_growth = self.vacancies_until_growth.saturating_sub(was_vacant.into());
    }

    #[inline(always)]
    pub fn spilled(&self, encoded: &Encoded) -> &[Id] {
        &self.arena[encoded.0[0] as usize..][..encoded.0[1] as usize]
    }

    /// Copies a word's ids to the start of `target`, which has room for 4 more, and counts them.
    #[inline(always)]
    pub fn copy_ids<S: Simd>(&self, simd: S, encoded: &Encoded, target: &mut [Id]) -> usize {
        if let Some((ids, count)) = encoded.as_inline(simd) {
            ids.store_slice(&mut target[..4]);
            return count;
        }
        let ids = self.spilled(encoded);
        target[..ids.len()].copy_from_slice(ids);
        ids.len()
    }

    /// `room` holds the ids if the arena does not.
    pub fn ids<'a>(&'a self, encoded: &Encoded, room: &'a mut [Id; 4]) -> &'a [Id] {
        *room = encoded.0.map(|id| id & 0xff_ffff);
        if encoded.0[3] >> 24 == SPILLED { self.spilled(encoded) } else { &room[..encoded.len()] }
    }

    /// Between pages: grows a table that is filling up, and starts afresh if the arena is full.
    #[inline]
    pub fn tidy(&mut self) {
        self.arena.truncate(self.arena.len() - std::mem::take(&mut self.lent));
        if self.vacancies_until_growth == 0 || self.arena.len() > MOST_SLOTS / 2 {
            self.resize();
        }
    }

    fn resize(&mut self) {
        let share = MOST_SLOTS_OF_ALL / thread_count(None).next_power_of_two();
        let (slots, most_slots) = (2 * self.lines.len(), share.clamp(MOST_SLOTS / 8, MOST_SLOTS));
        if self.arena.len() > 4 * most_slots {
            self.lines.fill(Line::zeroed());
            (self.arena, self.has_tokens) = (Vec::new(), false);
        } else if self.vacancies_until_growth == 0 && slots < most_slots {
            let grown = (2 * slots).max(HUGE_PAGE_SLOTS).min(most_slots);
            let old = std::mem::replace(self, Cache::with_slots(grown));
            for slot in
                old.lines.iter().flat_map(|line| &line.0).filter(|slot| slot.key != Key::default())
            {
                self.place(HASHER.hash(slot.key), *slot);
            }
            (self.arena, self.has_tokens) = (old.arena, old.has_tokens);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// All long words share one key here, as two of them may by chance.
    fn miss(word: &[u8]) -> Miss {
        let key = if word.len() <= Key::MAX_LENGTH { Key::of(word) } else { Key::hashed(1) };
        Miss { key, hash: HASHER.hash(key), index: 0 }
    }

    fn found(cache: &mut Cache, word: &[u8]) -> Option<Vec<Id>> {
        let encoded = cache.find(miss(word), word)?;
        Some(cache.ids(&encoded, &mut [0; 4]).to_vec())
    }

    #[test]
    fn a_hit_is_always_right_while_the_table_grows() {
        let (mut cache, mut rng, mut hits) = (Cache::default(), fastrand::Rng::with_seed(0), 0);
        for _ in 0..200_000 {
            let number = rng.u32(..30_000);
            let word = number.to_string().repeat(number as usize % 5 + 1).into_bytes();
            let word = [&word[..], &[b'a' + (number % 5) as u8]].concat();
            let ids: Vec<Id> = (number..number + number % 7).collect();
            match found(&mut cache, &word) {
                Some(known) => {
                    assert_eq!(known, ids);
                    hits += 1;
                }
                None => drop(cache.remember(miss(&word), &word, &ids)),
            }
            cache.tidy();
        }
        assert!(hits > 50_000 && cache.slots_mut().len() > FIRST_SLOTS);
    }

    #[test]
    fn long_words_with_one_key_are_told_apart() {
        let (mut cache, first, second) = (Cache::default(), [b'a'; 20], [b'b'; 20]);
        cache.remember(miss(&first), &first, &[1]);
        assert_eq!(found(&mut cache, &first), Some(vec![1]));
        assert_eq!(found(&mut cache, &second), None);
    }
}
