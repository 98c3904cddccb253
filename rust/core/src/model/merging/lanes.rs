//! Merges many short words in step. One word's merges form a chain of memory loads and hard
//! branches; taking one merge from each word in turn lets the loads overlap, and needs no branch.
//!
//! For each word, the outcome is that of this loop:
//!
//! ```text
//! while some pair of neighbours has a rank:
//!     place = where the pair with the lowest rank starts, the leftmost of equals
//!     ids[place] = the result of that merge; remove the symbol after it
//!     look up the ranks of the pairs that the new symbol makes with its two neighbours
//! ```
//!
//! [`Lanes::merge`] runs each line for all unfinished words before it goes on to the next line.

use std::hint::select_unpredictable;

use fearless_simd::{mask32x16, prelude::*, u32x16};

use crate::base::bits::ones;
use crate::model::{Id, NO_RANK, NO_SYMBOL, Pairs, Request, Symbols};

/// The most symbols that a lane holds.
pub const WIDTH: usize = 64;
/// How many words are in step at most.
pub const LANES: usize = 128;

/// Stands where a symbol was that has become part of the one before it.
pub const MERGED_AWAY: Id = Id::MAX;

const NO_PAIR: u32 = u32::MAX;

/// One word. A merged symbol stays in the place of its left part.
#[derive(Clone)]
#[repr(C, align(64))]
struct Lane {
    /// At each place, `rank * WIDTH + place` of the pair that starts there, so that the least
    /// entry is the next merge. The entry past the end takes the writes that belong nowhere.
    pairs: [u32; WIDTH + 16],
    ids: [Id; WIDTH + 1],
    /// The places that hold a symbol.
    live: u64,
    /// The number of symbols before any merge.
    length: usize,
    last_rank: u32,
}

/// A lane that is not finished, and the least entry of its `pairs`.
#[derive(Clone, Copy, Default)]
struct NextMerge {
    lane: u32,
    least: u32,
}

pub struct Lanes {
    lanes: Box<[Lane; LANES]>,
    count: usize,
    next_merges: [NextMerge; LANES],
    /// For each of those merges, the two new pairs: where each one's rank goes, and the request for it.
    asked: [[(usize, Request); 2]; LANES],
    /// The rank of each pair of single-byte symbols, filled in as they are met.
    byte_pairs: Box<[u32; 1 << 16]>,
}

impl Default for Lanes {
    fn default() -> Self {
        let lane = Lane {
            pairs: [NO_PAIR; WIDTH + 16],
            ids: [0; WIDTH + 1],
            live: 0,
            length: 0,
            last_rank: NO_RANK,
        };
        let lanes = vec![lane; LANES].try_into().ok().expect("the length is LANES");
        Lanes {
            lanes,
            count: 0,
            next_merges: [NextMerge::default(); LANES],
            asked: [[(0, Request::default()); 2]; LANES],
            byte_pairs: bytemuck::zeroed_box(),
        }
    }
}

#[inline(always)]
fn entry(rank: u32, place: usize) -> u32 {
    debug_assert!(rank <= NO_RANK && place <= WIDTH);
    rank * WIDTH as u32 + place as u32
}

impl Lane {
    #[inline(always)]
    fn reset(&mut self, length: usize) {
        debug_assert!(length <= WIDTH);
        self.pairs[..WIDTH].fill(NO_PAIR);
        self.live = u64::MAX.checked_shr((WIDTH - length) as u32).unwrap_or(0);
        self.last_rank = NO_RANK;
        self.length = length;
    }

    /// `pairs[..WIDTH].iter().min()`
    #[inline(always)]
    fn least<S: Simd>(&self, simd: S) -> u32 {
        let sixteen = |index: usize| u32x16::from_slice(simd, &self.pairs[index * 16..][..16]);
        let mut least = sixteen(0).min(sixteen(1));
        if self.length > 32 {
            least = least.min(sixteen(2).min(sixteen(3)));
        }
        debug_assert_eq!(Some(&least.reduce_min()), self.pairs[..WIDTH].iter().min());
        least.reduce_min()
    }
}

impl Lanes {
    pub fn clear(&mut self) {
        self.count = 0;
    }

    /// How many words have been pushed.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Takes a word of up to [`WIDTH`] bytes, if each of them is a symbol.
    #[inline(always)]
    pub fn push_bytes(&mut self, symbols: &Symbols, pairs: &Pairs, word: &[u8]) -> bool {
        let lane = &mut self.lanes[self.count];
        lane.reset(word.len());
        let (mut left, mut left_id) = (word[0], symbols.of_byte[usize::from(word[0])]);
        lane.ids[0] = left_id;
        for (place, &right) in (0..WIDTH - 1).zip(&word[1..]) {
            let right_id = symbols.of_byte[usize::from(right)];
            // Stored plus one, so that fresh memory means "not looked up yet".
            let known = &mut self.byte_pairs[usize::from(left) << 8 | usize::from(right)];
            if *known == 0 {
                if left_id.max(right_id) == NO_SYMBOL {
                    return false;
                }
                *known = pairs.rank(left_id, right_id) + 1;
            }
            (lane.pairs[place], lane.ids[place + 1]) = (entry(*known - 1, place), right_id);
            (left, left_id) = (right, right_id);
        }
        let is_spelled = left_id != NO_SYMBOL;
        self.count += usize::from(is_spelled);
        is_spelled
    }

    /// Takes a word of up to [`WIDTH`] symbols.
    #[inline(always)]
    pub fn push_symbols(&mut self, pairs: &Pairs, symbols: &[Id]) {
        let lane = &mut self.lanes[self.count];
        lane.reset(symbols.len());
        lane.ids[..symbols.len()].copy_from_slice(symbols);
        for (place, pair) in symbols.windows(2).enumerate() {
            lane.pairs[place] = entry(pairs.rank(pair[0], pair[1]), place);
        }
        self.count += 1;
    }

    /// Takes the first `length` of `ids`, up to [`WIDTH`], where `ranks[i]` is the rank of the pair
    /// that starts at `i`. Both slices go on to a multiple of 16.
    #[inline(always)]
    pub fn push_ranked<S: Simd>(&mut self, simd: S, ids: &[Id], ranks: &[u32], length: usize) {
        let lane = &mut self.lanes[self.count];
        lane.reset(length);
        for start in (0..length).step_by(16) {
            let places = u32x16::from_fn(simd, |at| at as u32) + start as u32;
            let entries =
                (u32x16::from_slice(simd, &ranks[start..][..16]) << WIDTH.ilog2()) | places;
            let has_pair = places.simd_lt(length as u32 - 1);
            (has_pair.select(entries, u32x16::splat(simd, NO_PAIR)))
                .store_slice(&mut lane.pairs[start..][..16]);
            lane.ids[start..][..16].copy_from_slice(&ids[start..][..16]);
        }
        self.count += 1;
    }

    /// Writes back all the `ids` that [`Lanes::push_ranked`] read for lane `index`, with each symbol
    /// in the place of its first part and [`MERGED_AWAY`] in those of the others.
    #[inline(always)]
    pub fn write_in_place<S: Simd>(&self, simd: S, index: usize, ids: &mut [Id]) {
        let lane = &self.lanes[index];
        let merged_away = !lane.live & u64::MAX >> (WIDTH - lane.length);
        for start in (0..lane.length).step_by(16) {
            let symbols = u32x16::from_slice(simd, &lane.ids[start..][..16]);
            mask32x16::from_bitmask(simd, merged_away >> start)
                .select(u32x16::splat(simd, MERGED_AWAY), symbols)
                .store_slice(&mut ids[start..][..16]);
        }
    }

    /// Merges every word to its end.
    #[inline(always)]
    pub fn merge<S: Simd>(&mut self, simd: S, pairs: &Pairs) {
        let Lanes { lanes, next_merges, asked, .. } = self;
        let mut active = self.count;
        (0..).zip(&mut next_merges[..active]).for_each(|(lane, next)| next.lane = lane);
        let pairs = pairs.borrow();
        while active > 0 {
            let mut kept = 0;
            for index in 0..active {
                let lane = next_merges[index % LANES].lane;
                let least = lanes[lane as usize % LANES].least(simd);
                pairs.request_result(least / WIDTH as u32);
                next_merges[kept % LANES] = NextMerge { lane, least };
                kept += usize::from(least < entry(NO_RANK, 0));
            }
            active = kept;
            for (next, asked) in next_merges[..active].iter().zip(asked.iter_mut()) {
                let lane = &mut lanes[next.lane as usize % LANES];
                lane.last_rank = next.least / WIDTH as u32;
                let (result, place) = (pairs.result(lane.last_rank), next.least as usize % WIDTH);
                // The places of the pair's right part and of its neighbours; `WIDTH` for none.
                let later = lane.live & (!1 << place);
                let right = later.trailing_zeros() as usize;
                let after = (later & later.wrapping_sub(1)).trailing_zeros() as usize;
                let before = (lane.live & ((1 << place) - 1)).leading_zeros() as usize;
                let before = (WIDTH - 1).wrapping_sub(before).min(WIDTH);
                debug_assert!(lane.live >> place & 1 == 1 && right < WIDTH, "no pair is there");
                lane.live ^= 1 << (right % WIDTH);
                (lane.ids[place], lane.pairs[place], lane.pairs[right]) =
                    (result, NO_PAIR, NO_PAIR);
                // With no neighbour on a side, the pair (0, 0), whose bucket is always at hand, is
                // asked for instead, and the answer goes to the spare entry.
                let beside = |neighbour: usize| select_unpredictable(neighbour < WIDTH, result, 0);
                *asked = [
                    (before, pairs.request(lane.ids[before], beside(before))),
                    (
                        select_unpredictable(after < WIDTH, place, WIDTH),
                        pairs.request(beside(after), lane.ids[after]),
                    ),
                ];
            }
            for (next, asked) in next_merges[..active].iter().zip(asked.iter()) {
                let lane = &mut lanes[next.lane as usize % LANES];
                for &(place, request) in asked {
                    lane.pairs[place] = entry(pairs.answer(request), place);
                }
            }
        }
    }

    /// The rank of the last merge in a lane, if there was one.
    pub fn last_rank(&self, index: usize) -> Option<u32> {
        Some(self.lanes[index].last_rank).filter(|&rank| rank != NO_RANK)
    }

    /// The symbols of the word that was pushed as number `index`, and how many they are.
    #[inline(always)]
    pub fn symbols(&self, index: usize) -> (impl Iterator<Item = Id>, usize) {
        let lane = &self.lanes[index];
        (ones(lane.live).map(|place| lane.ids[place]), lane.live.count_ones() as usize)
    }
}
