//! The steps from a text to its words, as plain data, in the order they run.

use super::normalize::Normalizer;
use crate::Id;
use crate::split::{Grammar, Split, always_cut};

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
    pub rewrites: Vec<Rewrite>,
}

impl Stages {
    pub fn all_splits(&self) -> impl Iterator<Item = &Split> {
        self.splits.iter().chain(self.rewrites.iter().flat_map(|rewrite| &rewrite.splits))
    }

    pub fn normalizes_to_metaspace(&self) -> bool {
        self.normalizers.iter().any(|step| matches!(step, Normalizer::Metaspace))
    }

    /// Whether a word may go on past a space, as with no split or one that only parts lines.
    pub fn has_long_words(&self) -> bool {
        // Asking a pattern compiles it, which takes a fifth as long as training on 100 kB.
        let is_named = |own| Grammar::NAMED.iter().any(|(_, named)| named == own);
        match self.splits.first() {
            Some(Split::Grammar(grammar)) if is_named(grammar) => false,
            _ => !always_cut(&self.splits, 'a', ' '),
        }
    }

    /// Whether words are cut as for tokens that span them, which leaves most of a sentence whole.
    pub fn has_superword_split(&self) -> bool {
        matches!(self.splits[..], [Split::Grammar(Grammar::DigitTriples | Grammar::SuperBpe)])
    }

    /// Whether the file writes `▁` for spaces, while our text and our tokens keep them.
    pub fn has_metaspace(&self) -> bool {
        self.metaspace
            || self.normalizes_to_metaspace()
            || self.rewrites.iter().any(|rewrite| rewrite.change == Change::Metaspace)
    }
}

/// A change to each word so far, and the splits that follow it.
#[derive(Clone)]
pub struct Rewrite {
    pub change: Change,
    pub prefix: PrefixSpace,
    pub splits: Vec<Split>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    /// As [`Normalizer::Metaspace`].
    Metaspace,
    /// Spaces, and the prefix too, become this character.
    SpacesTo(char),
    /// Each byte becomes its printable character.
    ByteLevel,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AddedToken {
    pub id: Id,
    pub content: String,
    /// A special token can be left out in decoding. See also [`AddedToken::is_control`].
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
    /// Whether the token matches only where the caller allows it. Some files, such as DeepSeek's,
    /// forget to mark the tokens of chat roles as special, so the shape `<|…|>` counts as well.
    pub fn is_control(&self) -> bool {
        let is_between = |(open, close)| {
            self.content.strip_prefix(open).is_some_and(|rest: &str| rest.ends_with(close))
        };
        self.special || [("<|", "|>"), ("<｜", "｜>")].into_iter().any(is_between)
    }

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

#[test]
fn every_named_split_ends_a_word_before_a_space() {
    for (name, grammar) in Grammar::NAMED {
        assert!(always_cut(&[Split::Grammar(grammar)], 'a', ' '), "{name}");
    }
}
