//! Counts the distinct words of a corpus.

mod counter;
mod counts;
pub mod file;
mod sample;
mod settings;
mod table;
mod weights;

pub use counter::Counter;
pub use counts::WordCounts;
pub(super) use counts::overflow;
pub use sample::Sample;
pub use settings::{NormalizerChoice, Settings, SplitChoice};
pub(super) use weights::{WEIGHT_UNIT, weighted_sum};
