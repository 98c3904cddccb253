//! What outlives a run: shards of ids with their indexes, and word counts.

pub mod counts;
pub mod index;
mod shard;
mod shuffle;

pub use index::IdType;
pub use shard::ShardWriter;
pub use shuffle::Shuffle;
