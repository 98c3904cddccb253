//! Tokenizer files in and out. Every format becomes a [`Spec`](crate::model::Spec).

mod fingerprint;
mod folder_settings;
pub mod id_text;
mod json;
mod lines;
mod load;
mod load_options;
mod piece_layout;
mod ranks;
mod sentencepiece;
mod vocab_and_merges;
mod vocab_txt;

pub use fingerprint::fingerprint;
pub use folder_settings::{BertSettings, FolderSettings, NamedTemplate, PieceLayout};
pub use json::{JsonFile, read_unguarded, write as to_json};
pub use load::{from_bytes, load, load_vocab_and_merges};
pub use load_options::LoadOptions;
pub use ranks::{Ranks, from_encoding};
pub use sentencepiece::require_list_of_merges;
