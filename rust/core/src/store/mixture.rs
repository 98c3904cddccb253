//! Which item of which dataset stands at each position of a mixture, with no table of items.
//!
//! Two sources are interleaved by stratified sampling. If 3 of 10 items come from the smaller one,
//! the positions are divided into 3 nearly equal *strata* (0 to 3, 4 to 6, 7 to 9), and it gets one
//! random position in each. So any stretch holds its share to within two items, and yet there is
//! no period that could hand all of one source to one rank. More sources are halved, and halved
//! again. A seed means the same order in every release.

use super::reader::running_totals;
use super::shuffle::{Shuffle, mix};

pub struct Mixture {
    /// How many items each dataset has.
    lengths: Vec<u64>,
    /// How many are drawn from the datasets before each one, and then from all.
    drawn_before: Vec<u64>,
    seed: u64,
}

impl Mixture {
    /// Draws `draws[i]` items from a dataset of `lengths[i]`.
    pub fn new(lengths: Vec<u64>, draws: &[u64], seed: u64) -> Self {
        let drawn_before = running_totals(draws.iter().copied());
        Mixture { lengths, drawn_before, seed: mix(seed) }
    }

    /// The dataset, and the item in it. `None` past the end.
    ///
    /// A dataset is gone through in a shuffled order, and in a new one each time that it runs out.
    pub fn get(&self, position: u64) -> Option<(usize, u64)> {
        let (dataset, draw) = self.draw_at(position)?;
        let length = *self.lengths.get(dataset)?;
        let pass = draw.checked_div(length)?;
        let order = Shuffle::new(length, mix(self.seed ^ dataset as u64) ^ pass);
        Some((dataset, order.get(draw % length)?))
    }

    /// The dataset, and how many items have been drawn from it before this position.
    fn draw_at(&self, mut position: u64) -> Option<(usize, u64)> {
        let drawn = &self.drawn_before;
        let (mut first, mut end) = (0, drawn.len() - 1);
        if position >= drawn[end] {
            return None;
        }
        while end - first > 1 {
            let middle = first.midpoint(end);
            let (left, right) = (drawn[middle] - drawn[first], drawn[end] - drawn[middle]);
            let key = mix(!self.seed ^ middle as u64);
            let (is_smaller, rank) = interleave(left.min(right), left + right, position, key);
            (first, end) =
                if is_smaller == (left <= right) { (first, middle) } else { (middle, end) };
            position = rank;
        }
        Some((first, position))
    }
}

/// Whether `position` goes to the source that has `smaller` of the `total` items, and how many
/// earlier positions went to the same source.
fn interleave(smaller: u64, total: u64, position: u64, key: u64) -> (bool, u64) {
    if smaller == 0 {
        return (false, position);
    }
    let (smaller, total) = (u128::from(smaller), u128::from(total));
    let stratum = (u128::from(position) * smaller / total) as u64;
    let [start, end] = [stratum, stratum + 1]
        .map(|stratum| (u128::from(stratum) * total).div_ceil(smaller) as u64);
    let chosen = start + mix(key ^ stratum) % (end - start);
    if position == chosen {
        (true, stratum)
    } else {
        (false, position - stratum - u64::from(position > chosen))
    }
}

#[test]
fn each_dataset_gives_its_draws_in_order() {
    let mut rng = fastrand::Rng::with_seed(0);
    for seed in 0..200 {
        let draws: Vec<_> = (0..rng.usize(1..7)).map(|_| rng.u64(..30)).collect();
        let mixture = Mixture::new(vec![1; draws.len()], &draws, seed);
        let mut seen = vec![0; draws.len()];
        for (dataset, draw) in (0..).map_while(|position| mixture.draw_at(position)) {
            assert_eq!(draw, seen[dataset]);
            seen[dataset] += 1;
        }
        assert_eq!(seen, draws);
    }
}
