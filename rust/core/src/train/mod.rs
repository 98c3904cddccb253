//! Learning merges: count the words, then choose and merge pairs.

mod cells;
pub mod classic;
mod counts;
mod fresh;
mod pairs;
mod table;
mod trainer;

pub use counts::WordCounts;
pub use fresh::{Limits, Training, check_request, stages_for};
