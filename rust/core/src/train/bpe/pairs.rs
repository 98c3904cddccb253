//! The pairs that may still be merged, each with its count.
//!
//! A merge changes a few dozen pairs that lie all over the table. This table can ask for all of
//! their slots before it reads any, which a library's map does not offer.

use std::hash::BuildHasher;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use foldhash::fast::RandomState;

use crate::base::prefetch::prefetch;
use crate::model::Id;

pub type Pair = (Id, Id);

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Occurrences {
    pub count: u64,
    /// A range of [`super::positions::Positions`], ascending. Some may no longer hold the pair.
    pub start: u32,
    pub end: u32,
}

impl Occurrences {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Empty if the count is zero.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot {
    pair: [Id; 2],
    seen: Occurrences,
}

/// By linear probing, and at most half full.
pub struct PairTable {
    slots: Vec<Slot>,
    len: usize,
    hasher: RandomState,
}

impl Default for PairTable {
    fn default() -> Self {
        PairTable { slots: bytemuck::zeroed_vec(16), len: 0, hasher: RandomState::default() }
    }
}

impl FromIterator<(Pair, Occurrences)> for PairTable {
    fn from_iter<I: IntoIterator<Item = (Pair, Occurrences)>>(pairs: I) -> Self {
        let mut table = PairTable::default();
        pairs.into_iter().for_each(|(pair, seen)| table.insert(pair, seen));
        table
    }
}

impl PairTable {
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The pairs whose count is at least `least`, which is above zero.
    pub fn reaching(&self, least: u64) -> impl Iterator<Item = (Pair, Occurrences)> {
        let taken = self.slots.iter().filter(move |slot| slot.seen.count >= least);
        taken.map(|slot| (slot.pair.into(), slot.seen))
    }

    /// The count of the pair that has `rank` more frequent ones before it, or zero if there is none.
    pub fn count_at(&self, rank: usize) -> u64 {
        if rank >= self.len {
            return 0;
        }
        let mut counts: Vec<_> = self.slots.iter().map(|slot| slot.seen.count).collect();
        *counts.select_nth_unstable(self.slots.len() - 1 - rank).1
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Pair, &mut Occurrences)> {
        let taken = self.slots.iter_mut().filter(|slot| slot.seen.count > 0);
        taken.map(|slot| (slot.pair.into(), &mut slot.seen))
    }

    #[inline(always)]
    pub fn prefetch(&self, pair: Pair) {
        let home = self.home(pair.into());
        prefetch(&self.slots, home);
        prefetch(&self.slots, home + 2);
    }

    /// With a count of zero if the table lacks the pair.
    #[inline(always)]
    pub fn get(&self, pair: Pair) -> Occurrences {
        self.slots[self.place(pair)].seen
    }

    /// The pair is new, and its count is above zero.
    #[inline(always)]
    pub fn insert(&mut self, pair: Pair, seen: Occurrences) {
        self.len += 1;
        if 2 * self.len > self.slots.len() {
            self.grow();
        }
        let place = self.place(pair);
        self.slots[place] = Slot { pair: pair.into(), seen };
    }

    pub fn remove(&mut self, pair: Pair) {
        self.reduce(pair, 0, u64::MAX);
    }

    /// Takes `count` off a pair, and forgets it unless that leaves it above `too_few`.
    #[inline(always)]
    pub fn reduce(&mut self, pair: Pair, count: u64, too_few: u64) {
        let place = self.place(pair);
        let seen = &mut self.slots[place].seen;
        if seen.count > 0 {
            seen.count -= count;
            if seen.count <= too_few {
                self.vacate(place);
            }
        }
    }

    #[inline(always)]
    fn home(&self, pair: [Id; 2]) -> usize {
        self.hasher.hash_one(bytemuck::cast::<_, u64>(pair)) as usize & (self.slots.len() - 1)
    }

    /// The pair's slot, or else the empty one where it belongs.
    #[inline(always)]
    fn place(&self, pair: Pair) -> usize {
        let pair = pair.into();
        let mut place = self.home(pair);
        while (self.slots[place].pair != pair) & (self.slots[place].seen.count > 0) {
            place = (place + 1) & (self.slots.len() - 1);
        }
        place
    }

    /// Later pairs move back into the hole, where a search for them would otherwise stop.
    fn vacate(&mut self, mut hole: usize) {
        let mask = self.slots.len() - 1;
        let mut place = (hole + 1) & mask;
        while self.slots[place].seen.count > 0 {
            let from_home = place.wrapping_sub(self.home(self.slots[place].pair)) & mask;
            if from_home >= place.wrapping_sub(hole) & mask {
                self.slots[hole] = self.slots[place];
                hole = place;
            }
            place = (place + 1) & mask;
        }
        self.slots[hole] = Slot::zeroed();
        self.len -= 1;
    }

    #[cold]
    fn grow(&mut self) {
        let slots = bytemuck::zeroed_vec(2 * self.slots.len());
        for slot in std::mem::replace(&mut self.slots, slots) {
            if slot.seen.count > 0 {
                let place = self.place(slot.pair.into());
                self.slots[place] = slot;
            }
        }
    }
}
