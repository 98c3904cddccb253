//! What one merge does to the pairs with the symbols on one side of it. The changes are added up in
//! a plain array, so that the pair table is touched once for each distinct neighbour.

use std::hint::select_unpredictable;

use super::cells::GAP;
use super::pairs::{Occurrences, Pair, PairTable};
use super::positions::{Positions, SPARE};
use crate::model::Id;

#[derive(Default)]
pub struct Neighbours {
    /// By symbol, and then one for [`GAP`], so that the edge of a word needs no branch.
    changes: Vec<Occurrences>,
    touched: Vec<Id>,
    touched_count: usize,
    /// Each occurrence's place in `changes`, and the position of its new pair.
    seen: Vec<(Id, u32)>,
}

impl Neighbours {
    pub fn start(&mut self, symbols: usize) {
        self.changes.resize(symbols + 1, Occurrences::default());
        self.touched.resize(symbols + 2, 0);
    }

    /// How many occurrences have been noted.
    pub fn len(&self) -> usize {
        self.seen.len()
    }

    #[inline(always)]
    pub fn note(&mut self, neighbour: Id, at: usize, weight: u64) {
        let place = neighbour.min(self.changes.len() as Id - 1);
        let change = &mut self.changes[place as usize];
        self.touched[self.touched_count] = place;
        self.touched_count += usize::from((change.end == 0) & (neighbour != GAP));
        change.count = change.count.wrapping_add(weight);
        change.end += 1;
        self.seen.push((place, at as u32));
    }

    /// The sum of the weights that were noted for a neighbour, which wraps around.
    #[inline(always)]
    pub fn count(&self, neighbour: Id) -> u64 {
        self.changes[neighbour as usize].count
    }

    fn touched(&self) -> &[Id] {
        &self.touched[..self.touched_count]
    }

    /// Takes the noted counts off the pair that each neighbour was in.
    pub fn withdraw(&self, table: &mut PairTable, floor: u64, old_pair: impl Fn(Id) -> Pair) {
        for some in self.touched().chunks(64) {
            some.iter().for_each(|&neighbour| table.prefetch(old_pair(neighbour)));
            for &neighbour in some {
                table.reduce(old_pair(neighbour), self.count(neighbour), floor - 1);
            }
        }
    }

    /// Lists each neighbour's new pair if it reaches `floor`, and calls `created` with it. Nothing
    /// is noted afterwards.
    pub fn enter(
        &mut self,
        (table, positions): (&mut PairTable, &mut Positions),
        floor: u64,
        new_pair: impl Fn(Id) -> Pair,
        mut created: impl FnMut(&Positions, Pair, Occurrences),
    ) {
        let touched = &mut self.touched[..std::mem::take(&mut self.touched_count)];
        let (mut kept, mut length) = (0, 0);
        for index in 0..touched.len() {
            let change = &mut self.changes[touched[index] as usize];
            let is_kept = change.count >= floor;
            *change = select_unpredictable(is_kept, *change, Occurrences::default());
            touched[kept] = touched[index];
            (kept, length) = (kept + usize::from(is_kept), length + change.end as usize);
        }
        let (kept, mut next) = (&touched[..kept], positions.allot(length));
        for &neighbour in kept {
            table.prefetch(new_pair(neighbour));
            let change = &mut self.changes[neighbour as usize];
            (change.start, change.end, next) = (next, next, next + change.end);
        }
        // The gap and the pairs below the floor now have the empty list at `SPARE`.
        let gap = self.changes.len() - 1;
        self.changes[gap] = Occurrences::default();
        for (place, at) in self.seen.drain(..) {
            let change = &mut self.changes[place as usize];
            positions.all[change.end as usize] = at;
            change.end += u32::from(change.end != SPARE);
        }
        for &neighbour in kept {
            let seen = std::mem::take(&mut self.changes[neighbour as usize]);
            table.insert(new_pair(neighbour), seen);
            created(positions, new_pair(neighbour), seen);
        }
    }
}
