//! Chooses pairs and merges them, at a cost that follows each pair's occurrences.
//!
//! Counts only fall, so a pair below a floor can be forgotten. If no pair is left above the floor,
//! the floor is lowered and all pairs are counted again, which keeps the result exact. In the same
//! way only the pairs above a higher bar are queued, which keeps the queue small.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::select_unpredictable;

use foldhash::HashSet;

use super::cells::{Cells, GAP};
use super::census;
use super::neighbours::Neighbours;
use super::pairs::{Occurrences, Pair, PairTable};
use super::positions::Positions;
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

/// The corpus as it is merged so far, and what orders its pairs.
struct Segmentation {
    cells: Cells,
    /// The id of each symbol.
    ids: Vec<Id>,
    tie: Tie,
}

/// Pairs are of symbols, which are numbered like the ids except where [`Trainer::set_id`] says.
pub struct Trainer {
    corpus: Segmentation,
    table: PairTable,
    positions: Positions,
    queue: BinaryHeap<Candidate>,
    /// The least count of a pair in the queue.
    bar: u64,
    /// The least count of a pair in the table.
    floor: u64,
    min_count: u64,
    is_counted: bool,
    /// An estimate, from which the floor is chosen. Zero once it has proved wrong.
    merges_left: usize,
    refused: HashSet<Pair>,
    /// Before and after the pair that is being merged.
    sides: [Neighbours; 2],
}

impl Trainer {
    /// `merges` is an estimate, which only decides the speed.
    pub fn new(cells: Cells, tie: Tie, min_count: u64, merges: usize) -> Self {
        let min_count = min_count.max(1);
        // In natural text the last merge has a count near `corpus_length / (30 * merges)`.
        let floor = (cells.corpus_length() / 80 / merges.max(1) as u64).max(min_count).max(2);
        let corpus = Segmentation { ids: (0..cells.id_count() as Id).collect(), cells, tie };
        let (table, positions, queue, refused, sides) = Default::default();
        Trainer {
            corpus,
            table,
            positions,
            queue,
            bar: floor,
            floor,
            min_count,
            is_counted: false,
            merges_left: merges,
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
                let seen = Some(self.table.get(pair)).filter(|seen| seen.count >= self.bar);
                match seen.map(|seen| self.corpus.candidate(&self.positions, pair, seen)) {
                    Some(current) if current == *queued => return Ok(Some((pair, current.count))),
                    Some(current) => *self.queue.peek_mut().expect("it was just seen") = current,
                    None => drop(self.queue.pop()),
                }
            }
            if self.table.is_empty() {
                if self.is_counted && self.floor == self.min_count {
                    return Ok(None);
                }
                self.count_pairs(watch)?;
            }
            self.raise_floor();
            self.lower_bar();
        }
    }

    fn count_pairs(&mut self, watch: &Watch) -> Result<()> {
        if std::mem::replace(&mut self.is_counted, true) {
            // An estimate mostly misses by little, and the rarest pairs are by far the most.
            let divisor = if std::mem::take(&mut self.merges_left) > 0 { 2 } else { 8 };
            self.floor = (self.floor / divisor).max(self.min_count);
        }
        // The old lists go first, so that both are never in memory at once.
        (self.table, self.positions) = Default::default();
        (self.table, self.positions) = census::list_pairs(&self.corpus.cells, self.floor, watch)?;
        self.refused.iter().for_each(|&pair| self.table.remove(pair));
        self.bar = self.table.count_at(0);
        Ok(())
    }

    /// With n merges left, the last will have about the count that the nth pair has now, or half of
    /// it for superwords of prose. Forgetting the pairs well below that keeps the table small.
    fn raise_floor(&mut self) {
        let floor = (self.table.count_at(self.merges_left) as f64 * 0.4) as u64;
        if self.merges_left > 0 && floor > self.floor + self.floor / 3 {
            self.table = self.table.reaching(floor).collect();
            self.floor = floor;
        }
    }

    fn lower_bar(&mut self) {
        let lower = if self.bar > 1 << 10 { self.bar / 8 } else { self.bar / 2 };
        self.bar = lower.max(self.floor);
        let above = self.table.reaching(self.bar);
        self.queue =
            above.map(|(pair, seen)| self.corpus.candidate(&self.positions, pair, seen)).collect();
    }

    pub fn id(&self, symbol: Id) -> Id {
        self.corpus.ids[symbol as usize]
    }

    /// Once pairs have been chosen, an id may only rise.
    pub fn set_id(&mut self, symbol: Id, id: Id) {
        self.corpus.ids[symbol as usize] = id;
    }

    /// Passes over a pair for good.
    pub fn refuse(&mut self, pair: Pair) {
        self.table.remove(pair);
        self.refused.insert(pair);
    }

    /// Merges the pair from [`Trainer::best`] into a new symbol with this id.
    pub fn merge(&mut self, (left, right): Pair, id: Id) -> Result<()> {
        let Trainer { corpus, table, positions, queue, sides: [before, after], .. } = self;
        let list = table.get((left, right)).range();
        table.remove((left, right));
        let merged = corpus.cells.define(left, right)?;
        corpus.ids.push(id);
        self.merges_left = self.merges_left.saturating_sub(1);
        let used_up = &mut positions.all[list.clone()];
        join_all(&mut corpus.cells, used_up, (left, right), merged, [before, after]);
        positions.give_up(list);
        positions.reserve(before.len() + after.len(), table, &corpus.cells);
        let mut created = |positions: &Positions, pair, seen: Occurrences| {
            if seen.count >= self.bar {
                queue.push(corpus.candidate(positions, pair, seen));
            }
        };
        // Where two occurrences meet, the pair between them was (right, left).
        let was = |symbol| if symbol == merged { right } else { symbol };
        before.withdraw(table, self.floor, |symbol| (was(symbol), left));
        before.enter((table, positions), self.floor, |symbol| (symbol, merged), &mut created);
        after.withdraw(table, self.floor, |symbol| (right, symbol));
        after.enter((table, positions), self.floor, |symbol| (merged, symbol), &mut created);
        Ok(())
    }
}

impl Segmentation {
    fn candidate(&self, positions: &Positions, pair: Pair, seen: Occurrences) -> Candidate {
        let id = |symbol: Id| u64::from(self.ids[symbol as usize]);
        let is_live = |&at: &u32| self.cells.holds(at as usize, pair.0, pair.1);
        let tie = match self.tie {
            Tie::SmallerIds => id(pair.0) << 32 | id(pair.1),
            Tie::FirstOccurrence => {
                positions.all[seen.range()].iter().copied().find(is_live).map_or(0, u64::from)
            }
        };
        Candidate { count: seen.count, order: Reverse((tie, pair)) }
    }
}

/// Merges the pair wherever it still is among `positions`, which are used up. Which of them are out
/// of date cannot be predicted, so each chunk is first sifted without a branch.
fn join_all(
    cells: &mut Cells,
    positions: &mut [u32],
    (left, right): Pair,
    merged: Id,
    [before_side, after_side]: [&mut Neighbours; 2],
) {
    const CHUNK: usize = 64;
    before_side.start(cells.id_count());
    after_side.start(cells.id_count());
    let (left_width, width) = (cells.width(left), cells.width(merged));
    positions.iter().take(CHUNK).for_each(|&at| cells.prefetch(at as usize, width));
    for start in (0..positions.len()).step_by(CHUNK) {
        let mut live = start;
        for index in start..positions.len().min(start + CHUNK) {
            cells.prefetch(positions.get(index + CHUNK).map_or(0, |&later| later as usize), width);
            let at = positions[index] as usize;
            positions[live] = at as u32;
            live += usize::from((cells.id(at) == left) & (cells.id(at + left_width) == right));
        }
        for at in positions[start..live].iter().map(|&at| at as usize) {
            // In a run of one symbol, the occurrence before may have taken this one's left part.
            if cells.id(at) != left {
                continue;
            }
            let (weight, before, after) =
                (cells.weight(at), cells.id(at - 1), cells.id(at + width));
            cells.join(at, at + left_width, at + width, merged);
            before_side.note(before, at.wrapping_sub(cells.width(before)), weight);
            // An occurrence right after this one will count the pair between them.
            let is_followed = after == left && cells.id(at + width + left_width) == right;
            after_side.note(select_unpredictable(is_followed, GAP, after), at, weight);
        }
    }
}
