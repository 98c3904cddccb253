//! One thread's memory of the words that it has encoded, of bounded size.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u32x4};

use crate::key::{Hasher, Key, Miss};
use crate::model::Id;
use crate::parallel::thread_count;
use crate::prefetch::prefetch;

/// A collision only costs a miss, so the hash needs no secret.
const SEEDS: [u64; 2] = [0x243f_6a88_85a3_08d3, 0x9e37_79b9_7f4a_7c15];

const FIRST_SLOTS: usize = 1 << 12;
/// 32 MiB for a thread, and 256 MiB for all of them together.
const MOST_SLOTS: usize = 1 << 20;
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

pub struct Cache {
    lines: Vec<Line>,
    /// Ids that do not fit a slot. After those of a long word come its bytes, to check a hit by.
    arena: Vec<u32>,
    insertions: usize,
    pub hasher: Hasher,
}

impl Default for Cache {
    fn default() -> Self {
        Cache {
            lines: bytemuck::zeroed_vec(FIRST_SLOTS / 2),
            arena: Vec::new(),
            insertions: 0,
            hasher: Hasher::new(SEEDS, FIRST_SLOTS),
        }
    }
}

impl Cache {
    #[inline(always)]
    pub fn slots_mut(&mut self) -> &mut [Slot] {
        bytemuck::cast_slice_mut(&mut self.lines)
    }

    #[inline(always)]
    fn slots(&self) -> &[Slot] {
        bytemuck::cast_slice(&self.lines)
    }

    /// The first slot of `key`, which is requested from memory.
    #[inline(always)]
    pub fn request(&self, key: Key) -> u32 {
        let slot = self.hasher.slot(key);
        prefetch(self.slots(), slot);
        slot as u32
    }

    /// The line of a slot, and which of the two it is.
    #[inline(always)]
    fn line(&mut self, slot: u32) -> (&mut [Slot; 2], usize) {
        (&mut self.lines[slot as usize / 2].0, slot as usize % 2)
    }

    /// Looks in the word's first slot and in the other, and moves a hit to the first.
    #[inline(always)]
    pub fn find(&mut self, Miss { key, slot, .. }: Miss, word: &[u8]) -> Option<Encoded> {
        let (line, first) = self.line(slot);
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
        Encoded([start, count as u32, 0, SPILLED << 24])
    }

    /// `encoded` is the latest result of [`Cache::pack`].
    #[inline(always)]
    pub fn insert(&mut self, Miss { key, slot, .. }: Miss, word: &[u8], encoded: Encoded) {
        if !key.is_short() {
            let start = self.arena.len();
            self.arena.resize(start + word.len().div_ceil(4), 0);
            bytemuck::cast_slice_mut(&mut self.arena[start..])[..word.len()].copy_from_slice(word);
        }
        self.place(slot, Slot { key, encoded });
        self.insertions += 1;
    }

    #[inline(always)]
    fn place(&mut self, at: u32, slot: Slot) {
        let (line, first) = self.line(at);
        // The slot's tenant moves next door, unless there is none or it is this word.
        let keeps_tenant = (line[first].key != Key::default()) & (line[first].key != slot.key);
        line[first ^ usize::from(keeps_tenant)] = line[first];
        line[first] = slot;
    }

    #[inline(always)]
    pub fn spilled(&self, encoded: &Encoded) -> &[Id] {
        &self.arena[encoded.0[0] as usize..][..encoded.0[1] as usize]
    }

    /// `room` holds the ids if the arena does not.
    pub fn ids<'a>(&'a self, encoded: &Encoded, room: &'a mut [Id; 4]) -> &'a [Id] {
        *room = encoded.0.map(|id| id & 0xff_ffff);
        if encoded.0[3] >> 24 == SPILLED { self.spilled(encoded) } else { &room[..encoded.len()] }
    }

    /// Between pages: grows a table that is filling up, and starts afresh if the arena is full.
    #[inline]
    pub fn tidy(&mut self) {
        if self.insertions > self.slots().len() / 2 || self.arena.len() > MOST_SLOTS {
            self.resize();
        }
    }

    #[cold]
    fn resize(&mut self) {
        let share = MOST_SLOTS_OF_ALL / thread_count(None).next_power_of_two();
        let most_slots = share.clamp(MOST_SLOTS / 16, MOST_SLOTS);
        if self.arena.len() > 4 * most_slots {
            self.lines.fill(Line::zeroed());
            (self.arena, self.insertions) = (Vec::new(), 0);
        } else if self.insertions > self.slots().len() / 2 && self.slots().len() < most_slots {
            let slots = (self.slots().len() * 4).min(most_slots);
            let old = std::mem::replace(&mut self.lines, bytemuck::zeroed_vec(slots / 2));
            self.hasher = Hasher::new(SEEDS, slots);
            let tenants =
                old.iter().flat_map(|line| line.0).filter(|slot| slot.key != Key::default());
            tenants.for_each(|slot| self.place(self.hasher.slot(slot.key) as u32, slot));
        }
    }
}
