//! From a pair of ids to the rank of its merge, in one cache line.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;
use std::ops::Deref;

use super::{ID_LIMIT, Id, Merge};
use crate::base::prefetch::prefetch;

/// The rank of a pair that has no merge.
pub const NO_RANK: u32 = ID_LIMIT as u32;

const ID_BITS: u32 = 21;
/// Set in a bucket's last entry when some of its pairs had to move on to the next bucket.
const OVERFLOWED: u64 = 1 << 63;
const EMPTY: u64 = !OVERFLOWED;

/// An entry is `left, right, rank`, 21 bits each.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Bucket([u64; 4]);

pub struct Pairs<Buckets = Vec<Bucket>, Results = Vec<Id>> {
    buckets: Buckets,
    /// The result of each rank. Empty where results rise with the ranks, as they mostly do: then
    /// they serve as the ranks, which saves a load.
    results: Results,
    /// Random, so that no file can be made to fill one run of buckets.
    multiplier: u64,
}

/// A look-up that has been started with [`Pairs::request`].
#[derive(Clone, Copy, Default)]
pub struct Request {
    key: u64,
    bucket: usize,
}

impl Pairs {
    /// Of two merges for one pair the later counts, as in Hugging Face tokenizers.
    pub fn new(merges: &[Merge]) -> Self {
        let multiplier = foldhash::quality::RandomState::default().hash_one(0) | 1;
        let results_rise = merges.is_sorted_by(|earlier, later| earlier.result < later.result);
        let results = if results_rise {
            Vec::new()
        } else {
            merges.iter().map(|merge| merge.result).collect()
        };
        let mut pairs = Pairs {
            buckets: vec![Bucket([EMPTY; 4]); merges.len() * 11 / 16 + 1],
            results,
            multiplier,
        };
        for (rank, merge) in merges.iter().enumerate() {
            if let Some(later) = merges.get(rank + 16) {
                pairs.request(later.left, later.right);
            }
            let rank = if results_rise { merge.result.into() } else { rank as u64 };
            pairs.insert(pairs.request(merge.left, merge.right), rank);
        }
        pairs
    }

    fn insert(&mut self, Request { key, mut bucket }: Request, rank: u64) {
        loop {
            let entries = &mut self.buckets[bucket].0;
            let is_usable = |entry: u64| (entry == EMPTY) | ((entry & EMPTY ^ key) >> ID_BITS == 0);
            let usable = (0..4)
                .fold(0u32, |bits, index| bits | u32::from(is_usable(entries[index])) << index);
            if let Some(entry) = entries.get_mut(usable.trailing_zeros() as usize) {
                return *entry = *entry & OVERFLOWED | key | rank;
            }
            entries[3] |= OVERFLOWED;
            bucket = (bucket + 1) % self.buckets.len();
        }
    }

    /// A copy that a hot loop can keep in registers.
    #[inline(always)]
    pub fn borrow(&self) -> Pairs<&[Bucket], &[Id]> {
        Pairs { buckets: &self.buckets, results: &self.results, multiplier: self.multiplier }
    }
}

impl<Buckets: Deref<Target = [Bucket]>, Results: Deref<Target = [Id]>> Pairs<Buckets, Results> {
    pub fn ranks_are_ids(&self) -> bool {
        self.results.is_empty()
    }

    #[inline(always)]
    pub fn result(&self, rank: u32) -> Id {
        self.results.get(rank as usize).copied().unwrap_or(rank)
    }

    /// Starts loading what [`Pairs::result`] will need.
    #[inline(always)]
    pub fn request_result(&self, rank: u32) {
        if !self.ranks_are_ids() {
            prefetch(&self.results, (rank as usize).min(self.results.len()));
        }
    }

    /// The rank and the result of the merge of this pair.
    #[inline]
    pub fn merge_of(&self, left: Id, right: Id) -> Option<(u32, Id)> {
        let rank = self.rank(left, right);
        (rank != NO_RANK).then(|| (rank, self.result(rank)))
    }

    /// Starts loading the pair's bucket, so that several look-ups can wait for memory together.
    #[inline(always)]
    pub fn request(&self, left: Id, right: Id) -> Request {
        let key = (u64::from(left) << ID_BITS | u64::from(right)) << ID_BITS;
        let hash = (key ^ key >> 32).wrapping_mul(self.multiplier) >> 32;
        let bucket = ((hash * self.buckets.len() as u64) >> 32) as usize;
        prefetch(&self.buckets, bucket);
        Request { key, bucket }
    }

    #[inline(always)]
    pub fn answer(&self, Request { key, mut bucket }: Request) -> u32 {
        loop {
            // An entry with this key leaves just its rank; any other leaves a larger number.
            let [a, b, c, d] = self.buckets[bucket].0;
            let min = |a: u64, b: u64| select_unpredictable(a < b, a, b);
            let least =
                min(min(a ^ key, b ^ key), min(min(c ^ key, NO_RANK.into()), d & EMPTY ^ key));
            if d & OVERFLOWED == 0 || least != u64::from(NO_RANK) {
                return least as u32;
            }
            bucket = (bucket + 1) % self.buckets.len();
        }
    }

    #[inline(always)]
    pub fn rank(&self, left: Id, right: Id) -> u32 {
        self.answer(self.request(left, right))
    }
}
