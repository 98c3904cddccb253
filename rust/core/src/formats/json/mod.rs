//! Hugging Face's `tokenizer.json`.

pub mod entries;
mod read;
mod read_stages;
pub mod schema;
pub mod tables;
mod template;
mod write;
mod write_stages;

pub use read::read;
pub use write::write;
