//! The immutable tokenizer, validated once.

mod added;
mod algorithm;
pub mod classic;
mod decoding;
pub mod merging;
mod pairs;
mod spec;
pub mod spelling;
mod symbols;
mod template;
mod token_ranges;
mod vocab;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use once_cell::race::OnceBox;

pub use algorithm::{Affixes, Algorithm, Scored, Unigram};
pub use decoding::{Decoding, DecodingStep, LeadingSpaces};
pub(crate) use pairs::{NO_RANK, Pairs, Request};
pub use spec::{Alphabet, Merge, Spec, Unknown};
pub(crate) use symbols::{NO_SYMBOL, Symbol, Symbols, unspellable};
pub use template::{Layout, PairItem, Template, Trim};
pub use vocab::{ID_LIMIT, Kind, Vocab};

pub use crate::Id;

use crate::error::quoted;
use crate::{Error, Result};

/// In bytes. Each place in a text can cost as many steps as the longest token has symbols.
pub(crate) const UNIGRAM_TOKEN_LIMIT: usize = 2048;

pub struct Model {
    spec: Spec,
    pub(crate) symbols: Symbols,
    pub(crate) pairs: Arc<Pairs>,
    /// What decoding steps make of each token, worked out when first needed.
    pub(crate) decoded: OnceBox<Vocab>,
    names: OnceBox<spelling::Names>,
    is_special: Vec<bool>,
    added_ids: HashMap<String, Id>,
}

impl Model {
    pub fn new(spec: Spec) -> Result<Self> {
        validate(&spec)?;
        let mut is_special = vec![false; spec.vocab.len()];
        spec.stages.added.iter().for_each(|token| is_special[token.id as usize] = token.special);
        Ok(Model {
            symbols: Symbols::new(&spec),
            pairs: Arc::new(Pairs::new(&spec.merges)),
            decoded: OnceBox::new(),
            names: OnceBox::new(),
            is_special,
            added_ids: spec
                .stages
                .added
                .iter()
                .map(|token| (token.content.clone(), token.id))
                .collect(),
            spec,
        })
    }

    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The ids of `word` by merging alone.
    pub fn merge_word(&self, word: &[u8]) -> Result<Vec<Id>> {
        let mut symbols = Vec::with_capacity(word.len());
        self.symbols.spell(self.spec(), word, &mut symbols)?;
        merging::merge_by(&mut symbols, |left, right| self.pairs.merge_of(left, right));
        Ok(symbols)
    }

    /// The token as a file's decoder gets it. `id` is in the vocabulary.
    pub fn name_for_decoder(&self, id: Id) -> &str {
        &self.names.get_or_init(|| Box::new(spelling::names_for_decoder(&self.spec)))[id]
    }

    /// Whether merging starts from exactly the bytes of a word, whatever they are.
    pub(crate) fn has_byte_symbols(&self) -> bool {
        self.spec.alphabet == Alphabet::Bytes
            && self.symbols.spell_everything
            && self.spec.affixes.is_empty()
    }

    pub fn is_special(&self, id: Id) -> bool {
        self.is_special.get(id as usize) == Some(&true)
    }

    pub fn added_id(&self, content: &str) -> Option<Id> {
        self.added_ids.get(content).copied()
    }

    /// The token with these bytes: the ordinary one if there are several.
    pub fn token_to_id(&self, bytes: &[u8]) -> Option<Id> {
        let Spec { vocab, unknown, .. } = &self.spec;
        let added = || self.added_id(str::from_utf8(bytes).ok()?);
        let fallback = || if let [byte] = bytes { self.symbols.fallback_of(*byte) } else { None };
        let unknown = || match *unknown {
            Unknown::Token { id, .. } if &vocab[id] == bytes => Some(id),
            _ => None,
        };
        vocab.find(bytes).or_else(added).or_else(fallback).or_else(unknown)
    }
}

fn validate(spec: &Spec) -> Result<()> {
    let require = |id: Id, user: &dyn Fn() -> String| match spec.vocab.kind(id) {
        Some(_) => Ok(()),
        None => Err(Error::Malformed(format!(
            "{} names id {id}, which is not in the vocabulary",
            user()
        ))),
    };
    if spec.merges.len() >= ID_LIMIT {
        return Err(Error::past_limit("the number of merges", ID_LIMIT - 1));
    }
    let per_id = match &spec.algorithm {
        Algorithm::ScoredBpe(scored) => scored.ranks.len(),
        Algorithm::Unigram(unigram) => unigram.scores.len(),
        _ => usize::MAX,
    };
    if spec.vocab.iter().any(|(id, _, kind)| kind != Kind::Added && id as usize >= per_id) {
        return Err(Error::Malformed("the model has fewer scores than tokens".into()));
    }
    if matches!(&spec.algorithm, Algorithm::ScoredBpe(scored) if !scored.unused.is_sorted()) {
        return Err(Error::Malformed("the model's unused tokens are out of order".into()));
    }
    let is_too_long = |(_, token, kind): (_, &[u8], _)| {
        kind == Kind::Ordinary && token.len() > UNIGRAM_TOKEN_LIMIT
    };
    if matches!(spec.algorithm, Algorithm::Unigram(_)) && spec.vocab.iter().any(is_too_long) {
        return Err(Error::past_limit("the length of a Unigram token", UNIGRAM_TOKEN_LIMIT));
    }
    if !spec.affixes.is_empty() && spec.alphabet == (Alphabet::Chars { byte_fallback: true }) {
        return Err(Error::Unsupported(
            "byte_fallback with a subword prefix or an end-of-word suffix".into(),
        ));
    }
    let has_gaps = spec.vocab.iter().count() < spec.vocab.len();
    for (rank, merge) in spec.merges.iter().enumerate() {
        let ids = [merge.left, merge.right, merge.result];
        if has_gaps || ids.iter().any(|&id| id as usize >= spec.vocab.len()) {
            ids.iter().try_for_each(|&id| require(id, &|| format!("merge {rank}")))?;
        }
    }
    let (mut contents, mut ids) = (HashSet::new(), HashSet::new());
    for token in &spec.stages.added {
        let name = || format!("the added token {}", quoted(token.content.as_bytes()));
        require(token.id, &name)?;
        if token.content.is_empty() {
            return Err(Error::Malformed(format!("the added token with id {} is empty", token.id)));
        }
        if !contents.insert(&token.content) || !ids.insert(token.id) {
            return Err(Error::Malformed(format!(
                "{} or its id {} is listed twice",
                name(),
                token.id
            )));
        }
    }
    spec.named_ids().into_iter().try_for_each(|id| require(id, &|| "the template".into()))
}
