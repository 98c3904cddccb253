//! Token stores: shards of ids on disk, and the ways in which training reads them.

mod index;
mod mapping;
mod mixture;
mod open_shard;
mod packing;
mod reader;
mod shard;
mod shuffle;
mod tokenizer;
mod writer;

pub use index::IdType;
pub use mapping::Bytes;
pub use mixture::Mixture;
pub use packing::Packing;
pub use reader::{Example, IGNORED_LABEL, Store};
pub use shard::{ShardFormat, Summary, inspect_all};
pub use shuffle::Shuffle;
pub use tokenizer::save_tokenizer;
pub use writer::{Rows, ShardWriter};
