//! A tokenizer as plain data. Every file format and the trainer produce a [`Spec`].

use super::{Id, Kind, Vocab};
use crate::pipeline::{Seams, Stages};

#[derive(Clone, Default)]
pub struct Spec {
    /// How a text becomes words.
    pub stages: Stages,
    /// How a word becomes symbols, before any merge.
    pub alphabet: Alphabet,
    pub unknown: Unknown,
    pub vocab: Vocab,
    /// In rank order. The engine always merges the lowest-ranked pair present, leftmost first.
    pub merges: Vec<Merge>,
    /// A word that is an ordinary token is that token, whatever the merges would give.
    pub ignore_merges: bool,
    pub template: Template,
    /// Decoding drops one space from the start of the text.
    pub strip_leading_space: bool,
}

impl Spec {
    pub fn seams(&self) -> Seams {
        let ordinary = self
            .vocab
            .iter()
            .filter(|&(_, _, kind)| kind == Kind::Ordinary)
            .map(|(_, token, _)| token);
        // After a split, only the seams between three-byte characters are looked for.
        let matters = |token: &&[u8]| self.stages.splits.is_empty() || !token.is_ascii();
        Seams::new(ordinary.filter(matters), self.alphabet != Alphabet::Bytes)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Alphabet {
    #[default]
    Bytes,
    /// With `byte_fallback`, a character that is no token becomes its bytes' fallback tokens.
    Chars { byte_fallback: bool },
}

impl Alphabet {
    /// The length of an ordinary token.
    pub fn symbols_in(self, token: &[u8]) -> usize {
        match self {
            Alphabet::Bytes => token.len(),
            Alphabet::Chars { .. } => token.iter().filter(|&&byte| byte & 0xc0 != 0x80).count(),
        }
    }
}

/// What becomes of a symbol that the vocabulary cannot spell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unknown {
    #[default]
    Error,
    Skip,
    /// With `fuse`, a run of such symbols in a word is one token.
    Token {
        id: Id,
        fuse: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Merge {
    pub left: Id,
    pub right: Id,
    pub result: Id,
}

/// The tokens that `add_special_tokens` puts around a text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Template {
    pub before: Vec<Id>,
    pub after: Vec<Id>,
    /// The layout for two texts, each item with its type id. It is only kept for saving.
    pub pair: Vec<(PairItem, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PairItem {
    First,
    Second,
    Token(Id),
}
