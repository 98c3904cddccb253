//! Texts and files as blocks of documents.

mod feed;

pub use feed::{Feed, Part};
