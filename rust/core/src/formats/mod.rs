//! Tokenizer files in and out. Every format becomes a [`Spec`].

mod completion;
mod files;
mod json;
mod last_steps;
mod ranks;
mod sentencepiece;
mod spelling;
mod vocab_and_merges;

use std::path::Path;

pub use completion::{Completion, Settings};
pub use files::write_atomically;
pub use json::write as to_json;
pub(crate) use last_steps::last_steps;
pub use ranks::{Ranks, from_encoding};
pub use spelling::{check_special_token, is_sentencepiece_style};

use crate::Result;
use crate::model::Spec;

pub fn load(path: &Path, completion: Completion) -> Result<Spec> {
    from_bytes(&files::read(path)?, completion)
}

/// Reads a `tokenizer.json`, a SentencePiece model or a rank file, told apart by their content.
pub fn from_bytes(bytes: &[u8], completion: Completion) -> Result<Spec> {
    if sentencepiece::is_model(bytes) {
        completion.refuse_options("a SentencePiece model")?;
        return completion.apply(sentencepiece::read(bytes)?);
    }
    let text = files::text(bytes)?;
    if text.trim_start().starts_with(['{', '[']) {
        completion.refuse_options("a tokenizer.json")?;
        return json::read(&text);
    }
    ranks::read(&text, completion)
}

pub fn load_vocab_and_merges(vocab: &Path, merges: &Path, completion: Completion) -> Result<Spec> {
    let (vocab, merges) = (files::read(vocab)?, files::read(merges)?);
    vocab_and_merges::read(&files::text(&vocab)?, &files::text(&merges)?, completion)
}
