//! What the kernels share: a matrix, sums of its rows, and a way to share out tasks.

use std::ops::{Add, Div, Mul, Sub};
use std::sync::Mutex;

use fearless_simd::{Level, dispatch};

use crate::base::prefetch::prefetch;
use crate::runtime::{broadcast, lock};
use crate::{Error, Result};

/// Below this many bytes, waking a thread costs more than it saves.
const PARALLEL_BYTES: usize = 1 << 20;
/// Rows lie scattered in memory, so each is asked for this many terms before it is added.
const TERMS_AHEAD: usize = 16;
const CACHE_LINE: usize = 64;

pub trait Float:
    Copy
    + Default
    + Send
    + Sync
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    fn from_f64(value: f64) -> Self;
}

impl Float for f32 {
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Float for f64 {
    fn from_f64(value: f64) -> Self {
        value
    }
}

#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    values: &'a [T],
    pub(super) width: usize,
}

impl<'a, T: Float> Matrix<'a, T> {
    pub fn new(values: &'a [T], width: usize) -> Result<Self> {
        if width == 0 || !values.len().is_multiple_of(width) {
            return Err(Error::Argument(format!("expected vectors of {width} numbers")));
        }
        Ok(Matrix { values, width })
    }

    #[inline(always)]
    pub(super) fn row(self, row: usize) -> &'a [T] {
        &self.values[row * self.width..][..self.width]
    }

    pub(super) fn row_bytes(self) -> usize {
        self.width * size_of::<T>()
    }

    /// Every id must name a row.
    pub(super) fn check_ids<I: Copy + Into<i64>>(self, ids: &[I]) -> Result<()> {
        let rows = self.values.len() / self.width;
        let is_outside = |&id: &I| id.into() as u64 >= rows as u64;
        // A pass with no early exit runs in vectors, so the place is sought only after it.
        let has_fault = dispatch!(Level::new(), _simd => {
            let mut has_fault = false;
            for id in ids {
                has_fault |= is_outside(id);
            }
            has_fault
        });
        match has_fault.then(|| ids.iter().position(is_outside)).flatten() {
            None => Ok(()),
            Some(at) => Err(Error::Argument(format!(
                "id {} at position {at} is outside the embedding's {rows} rows",
                ids[at].into()
            ))),
        }
    }

    /// `vectors` must be `count` vectors as wide as the rows.
    pub(super) fn check_vectors(self, vectors: &[T], count: usize) -> Result<()> {
        if count.checked_mul(self.width) == Some(vectors.len()) {
            return Ok(());
        }
        Err(Error::Argument(format!("expected {count} vectors of {} numbers", self.width)))
    }

    /// Sets `sum` to the sum of the rows that `row_of` gives for `terms`, added in their order.
    ///
    /// Plainly, that is `sum[column] += self.row(row_of(term))[column]` for each term and column.
    /// Here a band of columns is added up at a time, so that its totals stay in registers.
    pub(super) fn add_up<I: Copy>(self, terms: &[I], row_of: impl Fn(I) -> usize, sum: &mut [T]) {
        debug_assert_eq!(sum.len(), self.width);
        // The compiler turns the loops into the widest vectors that this processor has.
        dispatch!(Level::new(), _simd => {
            let rest = self.add_up_bands::<256, I>(terms, &row_of, sum);
            let rest = self.add_up_bands::<128, I>(terms, &row_of, rest);
            let rest = self.add_up_bands::<64, I>(terms, &row_of, rest);
            let rest = self.add_up_bands::<32, I>(terms, &row_of, rest);
            let rest = self.add_up_bands::<16, I>(terms, &row_of, rest);
            let rest = self.add_up_bands::<4, I>(terms, &row_of, rest);
            self.add_up_bands::<1, I>(terms, &row_of, rest);
        });
    }

    /// `last_columns` is the end of a sum. Fills bands of `N` of them, and returns what is left.
    #[inline(always)]
    fn add_up_bands<'s, const N: usize, I: Copy>(
        self,
        terms: &[I],
        row_of: &impl Fn(I) -> usize,
        last_columns: &'s mut [T],
    ) -> &'s mut [T] {
        let mut column = self.width - last_columns.len();
        let (bands, rest) = last_columns.as_chunks_mut::<N>();
        for band in bands {
            let mut totals = [T::default(); N];
            for (index, &term) in terms.iter().enumerate() {
                if let Some(&later) = terms.get(index + TERMS_AHEAD) {
                    let start = row_of(later) * self.width + column;
                    for line in 0..size_of::<[T; N]>().div_ceil(CACHE_LINE) {
                        prefetch(self.values, start + line * (CACHE_LINE / size_of::<T>()));
                    }
                }
                let values = &self.values[row_of(term) * self.width + column..][..N];
                for lane in 0..N {
                    totals[lane] = totals[lane] + values[lane];
                }
            }
            (*band, column) = (totals, column + N);
        }
        rest
    }
}

/// Shares out tasks that together move about `bytes`.
pub(super) fn for_each<I: Iterator + Send>(
    tasks: I,
    bytes: usize,
    threads: Option<usize>,
    work: impl Fn(I::Item) + Sync,
) {
    let tasks = Mutex::new(tasks);
    broadcast(if bytes < PARALLEL_BYTES { Some(1) } else { threads }, |_| {
        std::iter::from_fn(|| lock(&tasks).next()).for_each(&work);
    });
}
