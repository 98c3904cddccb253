//! Which bytes of a word each of its tokens stands for.

use std::ops::Range;

use memchr::memmem::find;

use super::{Algorithm, Id, Kind, Model, Spec, Symbol, Unknown};

impl Model {
    /// Calls `take` with the bytes of `word` that each of its `ids` stands for. None is empty.
    /// As in Hugging Face tokenizers, BPE does not count symbols that it skipped.
    #[inline]
    pub fn token_ranges(&self, word: &[u8], ids: &[Id], mut take: impl FnMut(Range<usize>)) {
        let spec = self.spec();
        let may_skip = spec.unknown == Unknown::Skip && !self.symbols.spell_everything;
        match (&spec.algorithm, spec.unknown) {
            (Algorithm::Bpe, Unknown::Token { fuse, .. }) if !self.symbols.spell_everything => {
                walk_symbols(self, word, ids, fuse, take);
            }
            _ if ids.len() == 1 && !may_skip => take(0..word.len()),
            (Algorithm::Unigram(_) | Algorithm::ScoredBpe(_), _) => {
                walk_tokens(spec, word, ids, take)
            }
            _ => {
                (1..).zip(ids).fold(0, |at, (number, &id)| {
                    // Fetching a length mostly misses the processor's cache.
                    let takes_the_rest = number == ids.len() && !may_skip;
                    let length =
                        if takes_the_rest { word.len() } else { text_length(spec, id, at) };
                    let end = word.len().min(at + length);
                    take(at.min(end - 1)..end);
                    end
                });
            }
        }
    }
}

/// The length of a token that starts at byte `at` of a word. It includes any end-of-word suffix.
#[inline(always)]
fn text_length(spec: &Spec, id: Id, at: usize) -> usize {
    let prefix = if at > 0 { spec.affixes.continuing_prefix.len() } else { 0 };
    spec.vocab[id].len().saturating_sub(prefix).max(1)
}

/// For BPE, where a symbol that the vocabulary lacks, or with `fuse` a run of them, is one token.
fn walk_symbols(
    model: &Model,
    word: &[u8],
    ids: &[Id],
    fuse: bool,
    mut take: impl FnMut(Range<usize>),
) {
    let spec = model.spec();
    let unknown_at = |at: usize| match word.get(at).map(|_| model.symbols.at(spec, word, at)) {
        Some((Symbol::Unknown, length)) => Some(length),
        _ => None,
    };
    let is_unknown = |id: Id| spec.unknown == Unknown::Token { id, fuse };
    ids.iter().fold(0, |start: usize, &id| {
        let mut end = start;
        while let Some(length) =
            (is_unknown(id) && (fuse || end == start)).then(|| unknown_at(end)).flatten()
        {
            end += length;
        }
        if end == start {
            end = word.len().min(start + text_length(spec, id, start));
        }
        take(start.min(end - 1)..end);
        end
    });
}

/// For models in which a character may be known only as part of a longer token. Each fallback byte
/// of an unknown text spans all of it, as in Hugging Face.
fn walk_tokens(spec: &Spec, word: &[u8], mut ids: &[Id], mut take: impl FnMut(Range<usize>)) {
    let mut at = 0;
    let is_byte = |id: Id| spec.vocab.kind(id) == Some(Kind::ByteFallback);
    while let [id, later @ ..] = ids {
        let rest = &word[at..];
        let is_own_byte = |&(&id, &byte): &(&Id, &u8)| is_byte(id) && spec.vocab[id] == [byte];
        let bytes = ids.iter().zip(rest).take_while(is_own_byte).count();
        let (count, skipped, length) = match spec.unknown {
            _ if bytes > 0 => (bytes, 0, bytes),
            // Hugging Face also takes the name of a byte for that token.
            _ if is_byte(*id) => (1, 0, "<0x41>".len()),
            Unknown::Token { id: unknown, .. } if unknown == *id => {
                (1, 0, unknown_length(spec, unknown, rest, later))
            }
            Unknown::Skip => (1, find(rest, &spec.vocab[*id]).unwrap_or(0), spec.vocab[*id].len()),
            _ => (1, 0, spec.vocab[*id].len()),
        };
        let end = word.len().min(at + skipped + length);
        (0..count).for_each(|_| take((at + skipped).min(end - 1)..end));
        (at, ids) = (end, &ids[count..]);
    }
}

/// How much of `text` the `unknown` token at its start stands for: all up to where the `later` tokens
/// fit. The next one alone may fit too soon, as `xx` does in `xxx` if `x` is unknown.
fn unknown_length(spec: &Spec, unknown: Id, text: &[u8], later: &[Id]) -> usize {
    let is_own_text = |id: Id| id != unknown && spec.vocab.kind(id) != Some(Kind::ByteFallback);
    let count = later.iter().take_while(|&&id| is_own_text(id)).count();
    let tokens = later[..count].iter().map(|&id| &spec.vocab[id]);
    if count == later.len() {
        return text.len().saturating_sub(tokens.map(<[u8]>::len).sum()).max(1);
    }
    let following = if count == 0 { b"<0x".to_vec() } else { Vec::from_iter(tokens).concat() };
    // Hugging Face also takes the unknown token's name for that token, so no other starts inside it.
    let (name, is_matched) =
        (&spec.vocab[unknown], spec.vocab.kind(unknown) == Some(Kind::Ordinary));
    let step = |at: usize| if is_matched && text[at..].starts_with(name) { name.len() } else { 1 };
    let mut end = step(0);
    while end < text.len() && (step(end) > 1 || !text[end..].starts_with(&following)) {
        end += step(end);
    }
    end
}
