//! Texts and files as blocks of documents.

mod feed;
mod texts;

pub use feed::{Feed, Part};
pub use texts::Texts;
