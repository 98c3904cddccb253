//! The steps from a text to its words, as plain data, in the order they run.

use super::Normalizer;
use crate::Id;
use crate::split::Split;

#[derive(Clone, Default)]
pub struct Stages {
    /// Cut out first, or after the normalizers where they say so. The stages below treat each
    /// stretch between them as a text of its own.
    pub added: Vec<AddedToken>,
    pub normalizers: Vec<Normalizer>,
    /// Reads `▁` as a space, as the Metaspace pre-tokenizer in effect does.
    pub metaspace: bool,
    pub prefix_space: PrefixSpace,
    /// Each split cuts the words of the one before. With none, a text is one word.
    pub splits: Vec<Split>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AddedToken {
    pub id: Id,
    pub content: String,
    /// A special token matches only when the caller allows it; others always match.
    pub special: bool,
    /// Matches the normalized text, with its own content normalized too.
    pub normalized: bool,
    /// Takes the whitespace before it along.
    pub lstrip: bool,
    /// Takes the whitespace after it along.
    pub rstrip: bool,
    /// Does not match next to a word character.
    pub single_word: bool,
}

impl AddedToken {
    pub fn special(id: Id, content: &str) -> Self {
        AddedToken { id, content: content.to_owned(), special: true, ..Self::default() }
    }
}

/// Which stretches get a space in front, unless they start with one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PrefixSpace {
    #[default]
    Never,
    /// Only the stretch at the very start of a document.
    First,
    Always,
}
