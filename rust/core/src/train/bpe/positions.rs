//! For each pair, a list of the cells where it was seen, all in one array. A pair gains no
//! occurrence after the merge that creates it, so its list is written once.

use std::ops::Range;

use super::cells::Cells;
use super::pairs::PairTable;

/// In no list. Writing here what is not to be kept saves a branch.
pub const SPARE: u32 = 0;

#[derive(Default)]
pub struct Positions {
    pub all: Vec<u32>,
    /// Where new lists go if they fit: mostly the list that was given up last, which is still in
    /// the processor's cache.
    free: Range<usize>,
}

impl Positions {
    /// For lists of this length in all, with room to spare for those that merges will create.
    pub fn with_capacity(length: usize) -> Self {
        let mut all = Vec::with_capacity(1 + length + length / 2);
        all.push(SPARE);
        Positions { all, free: 0..0 }
    }

    /// Lists will overwrite `all` from its start.
    pub fn over(all: Vec<u32>) -> Self {
        Positions { free: SPARE as usize + 1..all.len(), all }
    }

    /// Ends what [`Positions::over`] began. The rest of the array is room for later lists.
    pub fn trim(&mut self) {
        self.all.truncate(std::mem::take(&mut self.free).start);
    }

    pub fn give_up(&mut self, list: Range<usize>) {
        self.free = list;
    }

    /// The first of `length` places for new lists.
    pub fn allot(&mut self, length: usize) -> u32 {
        if length <= self.free.len() {
            self.free.start += length;
            return (self.free.start - length) as u32;
        }
        let start = self.all.len();
        self.all.resize(start + length, 0);
        start as u32
    }

    /// Makes room for `more` places, first by closing the gaps that forgotten pairs left.
    pub fn reserve(&mut self, more: usize, table: &mut PairTable, cells: &Cells) {
        let all = &mut self.all;
        if all.len() + more <= all.capacity() {
            return;
        }
        let is_near_limit = all.len() + more > u32::MAX as usize / 2;
        let mut lists: Vec<_> =
            table.iter_mut().map(|(pair, seen)| (seen.start, pair, seen)).collect();
        lists.sort_unstable_by_key(|&(start, ..)| start);
        let mut used = SPARE as usize + 1;
        for (_, (left, right), seen) in lists {
            let start = used;
            if is_near_limit {
                for index in seen.range() {
                    all[used] = all[index];
                    used += usize::from(cells.holds(all[used] as usize, left, right));
                }
            } else {
                all.copy_within(seen.range(), used);
                used += seen.range().len();
            }
            (seen.start, seen.end) = (start as u32, used as u32);
        }
        all.truncate(used);
        all.reserve_exact(more + used / 4);
        self.free = 0..0;
    }
}
