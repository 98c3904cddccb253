//! Chooses pairs and merges them, at a cost that follows each pair's occurrences.
//!
//! Counts only fall, so a pair below a floor can be forgotten. If no pair is left above the floor,
//! the floor is lowered and all pairs are counted again, which keeps the result exact.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use super::cells::{Cells, GAP};
use super::pairs::{Occurrences, Pair, PairTable};
use crate::model::Id;
use crate::{Result, Watch};

/// Which of two pairs with the same count goes first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tie {
    SmallerIds,
    FirstOccurrence,
}

/// An entry of the queue. It may be out of date, but is never too low.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    count: u64,
    /// The pair's ids or its first position, and the pair.
    order: Reverse<(u64, Pair)>,
}

/// What one merge did to the pairs with the neighbours on one side, by the neighbour's id.
#[derive(Default)]
struct Side {
    changes: Vec<Occurrences>,
    touched: Vec<Id>,
    /// Each new pair's neighbour and position.
    seen: Vec<(Id, u32)>,
}

/// Pairs are of symbols, which are numbered like the ids except where [`Trainer::set_id`] says.
pub struct Trainer {
    cells: Cells,
    ids: Vec<Id>,
    table: PairTable,
    queue: BinaryHeap<Candidate>,
    tie: Tie,
    floor: u64,
    min_count: u64,
    is_counted: bool,
    refused: HashSet<Pair>,
    sides: [Side; 2],
}

impl Trainer {
    /// `symbols` (with repeats) and `merges` are estimates, which only set the first floor.
    pub fn new(cells: Cells, tie: Tie, min_count: u64, symbols: u64, merges: usize) -> Self {
        let min_count = min_count.max(1);
        // In natural text the last merge has a count near `symbols / (30 * merges)`.
        let floor = (symbols / 100 / merges.max(1) as u64).max(min_count).max(2);
        let (table, queue, refused, sides) = Default::default();
        let ids = (0..cells.id_count() as Id).collect();
        Trainer {
            cells,
            ids,
            table,
            queue,
            tie,
            floor,
            min_count,
            is_counted: false,
            refused,
            sides,
        }
    }

    /// The pair to merge next, and its count. The caller merges it or refuses it.
    pub fn best(&mut self, watch: &Watch) -> Result<Option<(Pair, u64)>> {
        watch.check()?;
        loop {
            while let Some(queued) = self.queue.peek() {
                let pair = queued.order.0.1;
                match self.table.pairs.get(&pair).map(|&seen| self.candidate(pair, seen)) {
                    Some(current) if current == *queued => return Ok(Some((pair, current.count))),
                    Some(current) => *self.queue.peek_mut().expect("it was just seen") = current,
                    None => drop(self.queue.pop()),
                }
            }
            if self.is_counted && self.floor == self.min_count {
                return Ok(None);
            }
            if std::mem::replace(&mut self.is_counted, true) {
                self.floor = (self.floor / 8).max(self.min_count);
            }
            self.table = PairTable::default();
            let keeps = |pair, count| count >= self.floor && !self.refused.contains(&pair);
            self.table = PairTable::new(&self.cells, keeps, watch)?;
            self.queue =
                self.table.pairs.iter().map(|(&pair, &seen)| self.candidate(pair, seen)).collect();
        }
    }

    fn candidate(&self, pair: Pair, seen: Occurrences) -> Candidate {
        let is_live = |&at: &u32| self.cells.holds(at as usize, pair.0, pair.1);
        let tie = match self.tie {
            Tie::SmallerIds => u64::from(self.id(pair.0)) << 32 | u64::from(self.id(pair.1)),
            Tie::FirstOccurrence => self.table.positions[seen.range()]
                .iter()
                .copied()
                .find(is_live)
                .map_or(0, u64::from),
        };
        Candidate { count: seen.count, order: Reverse((tie, pair)) }
    }

    pub fn id(&self, symbol: Id) -> Id {
        self.ids[symbol as usize]
    }

    /// Once pairs have been chosen, an id may only rise.
    pub fn set_id(&mut self, symbol: Id, id: Id) {
        self.ids[symbol as usize] = id;
    }

    /// Passes over a pair for good.
    pub fn refuse(&mut self, pair: Pair) {
        self.table.pairs.remove(&pair);
        self.refused.insert(pair);
    }

    /// Merges the pair from [`Trainer::best`] into a new symbol with this id.
    pub fn merge(&mut self, (left, right): Pair, id: Id) -> Result<()> {
        let occurrences =
            self.table.pairs.remove(&(left, right)).expect("the pair came from `best`");
        let merged = self.cells.define(left, right)?;
        self.ids.push(id);
        for side in &mut self.sides {
            side.changes.resize(self.cells.id_count(), Occurrences::default());
        }
        self.join_all(occurrences, (left, right), merged);
        self.table.reserve(self.sides.iter().map(|side| side.seen.len()).sum(), &self.cells);
        // Where two occurrences meet, the pair between them was (right, left).
        self.update(0, |before| {
            [(if before == merged { right } else { before }, left), (before, merged)]
        });
        self.update(1, |after| [(right, after), (merged, after)]);
        Ok(())
    }

    fn join_all(&mut self, occurrences: Occurrences, (left, right): Pair, merged: Id) {
        let (cells, [before_side, after_side]) = (&mut self.cells, &mut self.sides);
        let positions = &self.table.positions[occurrences.range()];
        let (left_width, width) = (cells.width(left), cells.width(merged));
        positions.iter().take(16).for_each(|&at| cells.prefetch(at as usize));
        for (index, &at) in positions.iter().enumerate() {
            if let Some(&later) = positions.get(index + 16) {
                cells.prefetch(later as usize);
            }
            let at = at as usize;
            if cells.id(at) != left || cells.id(at + left_width) != right {
                continue;
            }
            let (weight, before, after) =
                (cells.weight(at), cells.id(at - 1), cells.id(at + width));
            cells.join(at, at + left_width, at + width, merged);
            if before != GAP {
                before_side.note(before, at - cells.width(before), weight);
            }
            // An occurrence right after this one will count the pair between them.
            if after != GAP && !(after == left && cells.id(at + width + left_width) == right) {
                after_side.note(after, at, weight);
            }
        }
    }

    /// Moves one side's counts from each neighbour's old pair to its new one.
    fn update(&mut self, side: usize, pairs_with: impl Fn(Id) -> [Pair; 2]) {
        let mut own = std::mem::take(&mut self.sides[side]);
        let mut used = self.table.positions.len() as u32;
        for &neighbour in &own.touched {
            let change = &mut own.changes[neighbour as usize];
            self.table.reduce(pairs_with(neighbour)[0], change.count, self.floor);
            let length = if change.count >= self.floor { change.end } else { 0 };
            (change.start, change.end) = (used, used);
            used += length;
        }
        self.table.positions.resize(used as usize, 0);
        for (neighbour, at) in own.seen.drain(..) {
            let change = &mut own.changes[neighbour as usize];
            if change.count >= self.floor {
                self.table.positions[change.end as usize] = at;
                change.end += 1;
            }
        }
        for neighbour in own.touched.drain(..) {
            let (pair, seen) =
                (pairs_with(neighbour)[1], std::mem::take(&mut own.changes[neighbour as usize]));
            if seen.count >= self.floor {
                self.table.pairs.insert(pair, seen);
                self.queue.push(self.candidate(pair, seen));
            }
        }
        self.sides[side] = own;
    }
}

impl Side {
    #[inline(always)]
    fn note(&mut self, neighbour: Id, at: usize, weight: u64) {
        let change = &mut self.changes[neighbour as usize];
        if change.end == 0 {
            self.touched.push(neighbour);
        }
        change.count += weight;
        change.end += 1;
        self.seen.push((neighbour, at as u32));
    }
}
