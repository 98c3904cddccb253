//! What outlives a run: shards of ids with their indexes, and word counts.

pub mod counts;
mod fingerprint;
pub mod index;
mod shard;
mod shuffle;

pub use fingerprint::fingerprint;
pub use index::IdType;
pub use shard::ShardWriter;
pub use shuffle::Shuffle;
