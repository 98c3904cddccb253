//! Counts all pairs in the cells and lists where they are. Neither way hashes each occurrence: a
//! corpus has millions of distinct pairs, most of them rare, and their table fits in no cache.

use super::cells::{Cells, GAP};
use super::neighbours::Neighbours;
use super::pairs::{Occurrences, PairTable};
use super::positions::{Positions, SPARE};
use crate::model::Id;
use crate::train::count::overflow;
use crate::{Result, Watch};

/// The side of a grid for the 256 bytes, some special tokens and [`GAP`].
const GRID: Id = 320;

/// The pairs whose count reaches `floor`, which is at least 1.
pub fn list_pairs(cells: &Cells, floor: u64, watch: &Watch) -> Result<(PairTable, Positions)> {
    if cells.id_count() < GRID as usize && cells.len() >= (GRID * GRID) as usize {
        by_grid(cells, floor, watch)
    } else {
        by_left_symbol(cells, floor, watch)
    }
}

/// For few symbols in many cells, as before the first merge: each possible pair has its place in
/// an array.
fn by_grid(cells: &Cells, floor: u64, watch: &Watch) -> Result<(PairTable, Positions)> {
    // The first row and column are those of `GAP`, the id before zero.
    let place = |left: Id, right: Id| (((left + 1) & GAP) * GRID + ((right + 1) & GAP)) as usize;
    let mut grid = vec![Occurrences::default(); (GRID * GRID) as usize];
    let mut has_overflowed = false;
    cells.for_each_pair(watch, |at, left, right| {
        // Each word ends in one pair with a gap, and the sum of the words' counts fits.
        let seen = &mut grid[place(left, right)];
        let (count, overflows) = seen.count.overflowing_add(cells.weight(at));
        (seen.count, seen.end, has_overflowed) = (count, seen.end + 1, has_overflowed | overflows);
    })?;
    if has_overflowed {
        return Err(overflow());
    }
    let length = grid.iter().filter(|seen| seen.count >= floor).map(|seen| seen.end as usize).sum();
    let (mut table, mut positions) = (PairTable::default(), Positions::with_capacity(length));
    for pair in (0..GRID - 1).flat_map(|left| (0..GRID - 1).map(move |right| (left, right))) {
        let seen = &mut grid[place(pair.0, pair.1)];
        if seen.count >= floor {
            seen.start = positions.allot(seen.end as usize);
            seen.end += seen.start;
            table.insert(pair, *seen);
        }
    }
    cells.for_each_pair(watch, |at, left, right| {
        let seen = &mut grid[place(left, right)];
        positions.all[seen.start as usize] = at as u32;
        seen.start += u32::from(seen.start != SPARE);
    })?;
    Ok((table, positions))
}

/// For many symbols: sorts the occurrences by their left symbol, and then counts each symbol's
/// right neighbours in an array.
fn by_left_symbol(cells: &Cells, floor: u64, watch: &Watch) -> Result<(PairTable, Positions)> {
    // Pairs with a gap are sorted behind all others, where they share one place.
    let symbols = cells.id_count();
    let group = |left: Id, right: Id| if left.max(right) == GAP { symbols } else { left as usize };
    let mut next = vec![0; symbols + 1];
    cells.for_each_pair(watch, |_, left, right| next[group(left, right)] += 1)?;
    let mut total = 0;
    next.iter_mut().for_each(|size| (*size, total) = (total, total + *size));
    // The lists are written over the entries that have been read, which take twice their room.
    // Entry 0 is left out for `SPARE`.
    let mut positions = Positions::over(bytemuck::zeroed_vec(2 * (next[symbols] + 2)));
    let sorted = &mut positions.all.as_chunks_mut().0[1..];
    cells.for_each_pair(watch, |at, left, right| {
        let group = group(left, right);
        sorted[next[group]] = [at as u32, cells.pack(right, at)];
        next[group] += usize::from(group < symbols);
    })?;

    let (mut table, mut neighbours, mut start) = (PairTable::default(), Neighbours::default(), 0);
    neighbours.start(symbols);
    for (left, &end) in (0..).zip(&next[..symbols]) {
        let sorted = &positions.all.as_chunks().0[1..];
        for &[at, packed] in &sorted[std::mem::replace(&mut start, end)..end] {
            let (right, weight) = cells.unpack(packed, at as usize);
            neighbours.count(right).checked_add(weight).ok_or_else(overflow)?;
            neighbours.note(right, at as usize, weight);
        }
        neighbours.enter((&mut table, &mut positions), floor, |right| (left, right), |_, _, _| {});
        watch.check()?;
    }
    positions.trim();
    Ok((table, positions))
}
