//! Chooses the most frequent pair and merges it, again and again.

pub(super) mod cells;
mod census;
mod neighbours;
pub(super) mod pairs;
mod positions;
pub(super) mod trainer;
