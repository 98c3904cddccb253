//! Hugging Face's `tokenizer.json`.

mod decoder;
mod entries;
mod merge_names;
mod model;
mod read;
mod read_stages;
mod schema;
mod splits;
mod tables;
mod template;
mod write;
mod write_stages;

pub use entries::{MergeList, TokenList};
pub use read::{parse, read, read_unguarded};
pub use tables::Tables;
pub use write::{JsonFile, write};
pub use write_stages::check_prefix_space;
