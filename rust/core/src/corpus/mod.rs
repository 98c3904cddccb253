//! Texts and files as blocks of documents.

mod block;
mod division;
mod feed;
mod files;
mod json_line;
mod piece;
mod stream;
pub mod survey;
#[cfg(test)]
mod tests;
mod texts;

pub use feed::{Feed, Part};
pub use files::{Files, RECORD_LIMIT};
pub use piece::{Compression, Layout, Piece, Reading, Transcoder};
pub use texts::Texts;
