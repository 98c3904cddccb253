//! A tokenizer before training: its steps, its template and its reserved tokens, but no merges.

use super::count::Settings;
use crate::model::{Alphabet, Id, Kind, Spec, Template, Unknown};
use crate::{Error, Result};

/// The special tokens that have a job.
#[derive(Default)]
pub struct Roles {
    /// Stands for a character outside the alphabet.
    pub unknown: Option<String>,
    /// The template puts it before each text.
    pub begin: Option<String>,
    /// The template puts it after each text.
    pub end: Option<String>,
}

/// The special tokens of `settings`, which include those of `roles`, take the first ids.
pub fn new(settings: &Settings, alphabet: Alphabet, roles: &Roles) -> Result<Spec> {
    let mut spec = Spec { stages: settings.stages()?, alphabet, ..Spec::default() };
    settings.special_tokens.iter().try_for_each(|token| spec.check_special_token(token))?;
    let special = std::mem::take(&mut spec.stages.added);
    spec.add_tokens(special.into_iter().map(|token| (token, None)))?;
    let id_of = |role: &Option<String>| {
        let missing = |name| Error::Argument(format!("{name:?} is not among the special tokens"));
        role.as_ref().map(|name| spec.token_named(name).ok_or_else(|| missing(name))).transpose()
    };
    let (unknown, begin, end) = (id_of(&roles.unknown)?, id_of(&roles.begin)?, id_of(&roles.end)?);
    spec.unknown = unknown.map_or(Unknown::Error, |id| Unknown::Token { id, fuse: false });
    if begin.or(end).is_some() {
        spec.template = template(begin, end);
    }
    Ok(spec)
}

/// `<s> A </s>` for one text, and `<s> A </s> <s> B </s>` for two.
fn template(begin: Option<Id>, end: Option<Id>) -> Template {
    let (before, after) = (Vec::from_iter(begin), Vec::from_iter(end));
    let single = Template { before, after, ..Template::default() };
    Template { pair: single.pair_layout(), ..single }
}

/// `old` without what it learned. The tokens that stay are numbered from zero, in their old order.
pub fn like(old: &Spec) -> Result<Spec> {
    let mut is_named = vec![false; old.vocab.len()];
    old.named_ids().into_iter().for_each(|id| is_named[id as usize] = true);
    let falls_back = old.alphabet == Alphabet::Chars { byte_fallback: true };
    let (mut spec, mut new_ids) = (old.without_tables(), vec![0; old.vocab.len()]);
    for (id, bytes, kind) in old.vocab.iter() {
        let is_symbol = kind == Kind::Ordinary && old.alphabet.symbols_in(bytes) == 1;
        // With byte fallback no character has to be a token, so the others earn their place by
        // their frequency. A model's choice for ASCII, such as a newline left as a byte, is kept.
        let stays = kind == Kind::ByteFallback || falls_back && is_symbol && bytes.is_ascii();
        if stays || is_named[id as usize] {
            let kind = if kind == Kind::Ordinary && !is_symbol { Kind::Added } else { kind };
            new_ids[id as usize] = spec.vocab.push(bytes, kind)?;
        }
    }
    spec.named_ids_mut().for_each(|id| *id = new_ids[*id as usize]);
    Ok(spec)
}
