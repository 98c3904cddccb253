//! Texts and files as blocks of documents.
//!
//! A file's bytes pass through `input` (checked against the plan), `decompress` and `stream`
//! (decoded to UTF-8). A `lane` puts them in blocks, and `files` reads several lanes at once.

mod block;
mod csv;
mod csv_row;
mod decompress;
mod division;
mod file_range;
mod files;
mod gitignore;
mod input;
mod json_record;
mod json_stream;
mod lane;
pub mod local_files;
mod looks;
mod packer;
mod read_ahead;
mod reading;
mod rows;
mod segment;
mod separator;
mod stream;
pub mod survey;
#[cfg(test)]
mod tests;
mod texts;
mod window;

pub use file_range::{Compression, Dialect, Download, Field, FileRange, Layout, Origin, Shortened};
pub use files::{Files, Input};
pub use gitignore::IgnoreRules;
pub use json_stream::JsonRecords;
pub use packer::{Packer, unpacked};
pub use read_ahead::Order;
pub use reading::{Reading, Transcoder};
pub use rows::{Rows, TakeRow};
pub use segment::place;
pub use separator::Separator;
pub use stream::decoded;
pub use texts::Texts;
