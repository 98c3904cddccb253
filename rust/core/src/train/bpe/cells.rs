//! The distinct words as one array of symbols, in which a merge takes constant time.
//!
//! A merged symbol keeps all the cells of its parts. Its first and its last cell hold its id, so
//! both neighbours are one step away, and a cell where a symbol no longer starts never holds the
//! id that it started with. With `_` for a gap, the word `abcd` goes through:
//!
//! ```text
//! _ a b c d _      after a b -> X:  _ X X c d _      after X c -> Y:  _ Y X Y d _
//! ```

use crate::base::prefetch::prefetch;
use crate::model::{ID_LIMIT, Id};
use crate::{Error, Result, Watch};

/// Between words, and inside a merged symbol.
pub const GAP: Id = ID_LIMIT as Id;
const ID_BITS: u32 = GAP.count_ones();
/// A cell has room for its word's count below this; larger counts are looked up.
const HEAVY: u32 = u32::MAX >> ID_BITS;
/// Positions are 32 bits, and so are places in the lists of them, which are up to twice as long.
const CELL_LIMIT: usize = 1 << 31;

pub struct Cells {
    /// `count << ID_BITS | id`
    cells: Vec<u32>,
    /// The first position and the count of each word that is too heavy for its cells.
    heavy: Vec<(u32, u64)>,
    /// The number of cells of each symbol.
    widths: Vec<u32>,
    /// The number of symbols before any merge, with the words' repeats.
    corpus_length: u64,
}

impl Cells {
    /// Ids so far are below `id_count`.
    pub fn new(id_count: usize) -> Self {
        Cells {
            cells: vec![GAP, GAP],
            heavy: Vec::new(),
            widths: vec![1; id_count],
            corpus_length: 0,
        }
    }

    pub fn push_word(
        &mut self,
        symbols: impl Iterator<Item = Id>,
        count: u64,
        watch: &Watch,
    ) -> Result<()> {
        let start = self.cells.len();
        let weight = (count.min(HEAVY.into()) as u32) << ID_BITS;
        self.cells.extend(symbols.map(|id| weight | id));
        if self.cells.len() >= CELL_LIMIT {
            return Err(Error::past_limit("the total length of the distinct words", CELL_LIMIT));
        }
        if self.cells.len() >> 16 != start >> 16 {
            watch.check()?;
        }
        let length = count.saturating_mul((self.cells.len() - start) as u64);
        self.corpus_length = self.corpus_length.saturating_add(length);
        if self.cells.len() < start + 2 {
            self.cells.truncate(start);
            return Ok(());
        }
        if count >= HEAVY.into() {
            self.heavy.push((start as u32, count));
        }
        self.cells.push(GAP);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn corpus_length(&self) -> u64 {
        self.corpus_length
    }

    pub fn id_count(&self) -> usize {
        self.widths.len()
    }

    #[inline(always)]
    pub fn id(&self, at: usize) -> Id {
        self.cells[at] & GAP
    }

    /// Asks for both neighbours of a symbol, which often lie in two cache lines.
    #[inline(always)]
    pub fn prefetch(&self, at: usize, width: usize) {
        prefetch(&self.cells, at.wrapping_sub(1));
        prefetch(&self.cells, at + width);
    }

    /// For [`GAP`], a number that means nothing.
    #[inline(always)]
    pub fn width(&self, id: Id) -> usize {
        self.widths[(id as usize).min(self.widths.len() - 1)] as usize
    }

    /// The count of the word in which a symbol starts at `at`.
    #[inline(always)]
    pub fn weight(&self, at: usize) -> u64 {
        self.weight_in(self.cells[at], at)
    }

    /// An id together with the weight of the word at `at`, which [`Cells::unpack`] reads back
    /// without a visit to the word.
    #[inline(always)]
    pub fn pack(&self, id: Id, at: usize) -> u32 {
        self.cells[at] & !GAP | id
    }

    #[inline(always)]
    pub fn unpack(&self, packed: u32, at: usize) -> (Id, u64) {
        (packed & GAP, self.weight_in(packed, at))
    }

    #[inline(always)]
    fn weight_in(&self, cell: u32, at: usize) -> u64 {
        match cell >> ID_BITS {
            HEAVY => {
                self.heavy[self.heavy.partition_point(|&(start, _)| start as usize <= at) - 1].1
            }
            count => count.into(),
        }
    }

    /// Whether the pair that was seen at `at` is still there.
    #[inline(always)]
    pub fn holds(&self, at: usize, left: Id, right: Id) -> bool {
        self.id(at) == left && self.id(at + self.width(left)) == right
    }

    /// Calls `visit` with the position and the ids of each two neighbours, left to right. Either may
    /// be [`GAP`], which is cheaper to count than to tell apart.
    #[inline(always)]
    pub fn for_each_pair(&self, watch: &Watch, mut visit: impl FnMut(usize, Id, Id)) -> Result<()> {
        let (mut at, mut left_at, mut left) = (0, 0, GAP);
        let is_unmerged = self.widths.iter().all(|&width| width == 1);
        while at < self.cells.len() {
            let pause = self.cells.len().min(at + (1 << 16));
            while at < pause {
                let right = self.id(at);
                visit(left_at, left, right);
                (left_at, left) = (at, right);
                at += if is_unmerged || right == GAP { 1 } else { self.width(right) };
            }
            watch.check()?;
        }
        Ok(())
    }

    /// A new symbol that is as wide as these two.
    pub fn define(&mut self, left: Id, right: Id) -> Result<Id> {
        if self.widths.len() == ID_LIMIT {
            return Err(Error::past_limit("the size of the vocabulary", ID_LIMIT));
        }
        self.widths.push(self.widths[left as usize] + self.widths[right as usize]);
        Ok(self.widths.len() as Id - 1)
    }

    /// Makes one symbol of the two that start at `at` and `middle` and end before `end`.
    #[inline(always)]
    pub fn join(&mut self, at: usize, middle: usize, end: usize, merged: Id) {
        let cell = self.cells[at] & !GAP | merged;
        self.cells[middle] = GAP;
        self.cells[at] = cell;
        self.cells[end - 1] = cell;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "reserves 8 GiB, so only `make test-real` runs it"]
    fn symbols_past_the_limit_are_refused() {
        // Zeros take no memory until they are written.
        let mut cells = Cells { cells: vec![0; CELL_LIMIT], ..Cells::new(2) };
        cells.cells.truncate(CELL_LIMIT - 5);
        let mut push = || cells.push_word([0, 1].into_iter(), 1, &Watch::default());
        push().unwrap();
        assert!(matches!(push(), Err(Error::PastLimit { limit, .. }) if limit == 1 << 31));
    }
}
