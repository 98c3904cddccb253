//! Learning merges: count the words, then choose and merge pairs.

mod cells;
pub mod classic;
mod counts;
mod fresh;
mod neighbours;
mod pairs;
mod table;
mod trainer;
mod training;

pub(crate) use cells::Cells;
pub use counts::WordCounts;
pub use fresh::{check_request, stages_for};
pub(crate) use trainer::{Tie, Trainer};
pub(crate) use training::MissingChar;
pub use training::{Limits, Training};
