//! What each token of a new vocabulary is in an old one.
//!
//! Vocabularies mark the edges of words in different ways: GPT-2 has ` play` and `ing` where BERT
//! has `play` and `##ing`, and CLIP `play` and `ing</w>`. So a token is first read as its text and
//! its place in a word, and then spelled in the old vocabulary's way.

use crate::encode::Encoder;
use crate::model::merging::merge_by;
use crate::model::{Algorithm, Kind, Model, Spec, Unknown};
use crate::pipeline::{Pipeline, Scratch};
use crate::{Id, Part, Result, Text, Watch};

pub const NO_TWIN: i64 = -1;

pub struct TokenMap {
    /// For each new id, the old id of the same token, or [`NO_TWIN`].
    pub twins: Vec<i64>,
    /// New token `i` is spelled by the old tokens `spellings[offsets[i]..offsets[i + 1]]`. There
    /// are none if it has a twin, if it is special, or if the old vocabulary cannot spell it.
    pub spellings: Vec<Id>,
    pub offsets: Vec<i64>,
}

impl TokenMap {
    pub fn new(old: &Encoder, new: &Model, watch: &Watch) -> Result<Self> {
        let twins = twins(old.model(), new);
        let pipeline = Pipeline::matching(&old.model().spec().stages, |_| false, None)?;
        let mut speller = Speller { old, pipeline, scratch: Scratch::default(), watch };
        let (mut spellings, mut offsets) = (Vec::new(), vec![0]);
        for (id, &twin) in (0..).zip(&twins) {
            if twin == NO_TWIN && !new.is_special(id) && !new.spec().vocab[id].is_empty() {
                spellings.extend(speller.spell(new.spec(), id));
            }
            offsets.push(spellings.len() as i64);
            if id % 1024 == 0 {
                watch.check()?;
            }
        }
        watch.check()?;
        Ok(TokenMap { twins, spellings, offsets })
    }
}

fn twins(old: &Model, new: &Model) -> Vec<i64> {
    let marks_words_alike = old.spec().affixes == new.spec().affixes;
    let mut twins = vec![NO_TWIN; new.spec().vocab.len()];
    for (id, token, kind) in new.spec().vocab.iter() {
        let twin = match kind {
            Kind::Ordinary => old.spec().vocab.find(token).filter(|_| marks_words_alike),
            Kind::ByteFallback => old.symbols.fallback_of(token[0]),
            Kind::Added => None,
        };
        twins[id as usize] = twin.map_or(NO_TWIN, i64::from);
    }
    // Added tokens go by name. `stages` lacks those that only the template or the model gives.
    let named = |model: &'_ Model| -> foldhash::HashMap<Vec<u8>, Id> {
        let unlisted = model.spec().vocab.iter().filter(|&(_, _, kind)| kind == Kind::Added);
        let listed = model.spec().stages.added.iter();
        let unlisted = unlisted.map(|(id, token, _)| (token.to_vec(), id));
        unlisted.chain(listed.map(|token| (token.content.clone().into_bytes(), token.id))).collect()
    };
    let old_named = named(old);
    for (name, id) in named(new) {
        let ordinary = || old.spec().vocab.find(&name).filter(|_| new.is_special(id));
        if twins[id as usize] == NO_TWIN
            && let Some(twin) = old_named.get(&name).copied().or_else(ordinary)
        {
            twins[id as usize] = twin.into();
        }
    }
    twins
}

/// Whether a text lies at the start and at the end of its word.
#[derive(Clone, Copy)]
struct Edges {
    starts: bool,
    ends: bool,
}

/// A token without the marks of its place in a word.
fn read(spec: &Spec, id: Id) -> (&[u8], Edges) {
    let token = &spec.vocab[id];
    if spec.vocab.kind(id) == Some(Kind::Added) {
        return (token, Edges { starts: true, ends: true });
    }
    if spec.affixes.is_empty() {
        // Marks and Chinese characters are words of their own wherever they stand.
        let first = String::from_utf8_lossy(token).chars().next();
        let goes_on = first.is_some_and(|c| c.is_numeric() || c.is_lowercase() || c.is_uppercase());
        return (token, Edges { starts: !goes_on, ends: true });
    }
    let (prefix, suffix) = (&spec.affixes.continuing_prefix[..], &spec.affixes.end_suffix[..]);
    let is_shorter = |whole: &[u8], part: &[u8]| (1..whole.len()).contains(&part.len());
    let continuing = token.strip_prefix(prefix).filter(|rest| is_shorter(token, rest));
    let text = continuing.unwrap_or(token);
    let ending = text.strip_suffix(suffix).filter(|rest| is_shorter(text, rest));
    let ends = ending.is_some() || suffix.is_empty();
    (ending.unwrap_or(text), Edges { starts: continuing.is_none(), ends })
}

struct Speller<'a> {
    old: &'a Encoder,
    /// The old tokenizer's normalizers and splits.
    pipeline: Pipeline,
    scratch: Scratch,
    watch: &'a Watch<'a>,
}

impl Speller<'_> {
    fn spell(&mut self, new: &Spec, id: Id) -> Vec<Id> {
        let (text, edges) = read(new, id);
        if !self.old.model().spec().affixes.is_empty() {
            return self.by_words(text, edges);
        }
        let follows_space = edges.starts && !new.affixes.continuing_prefix.is_empty();
        let text = [if follows_space { &b" "[..] } else { &[] }, text].concat();
        // Normalizing may make a text known, as where the old vocabulary is all in lower case.
        cut(self.old, &text, edges).unwrap_or_else(|| self.by_words(&text, edges))
    }

    /// The tokens of those words of `text` that the old vocabulary can spell.
    fn by_words(&mut self, text: &[u8], edges: Edges) -> Vec<Id> {
        let Ok(text) = str::from_utf8(text) else { return Vec::new() };
        // Text from inside a document gets no prefix space.
        let part = Part { text: Text::Utf8(text), opens: false, closes: false };
        let mut ids = Vec::new();
        let outcome =
            self.pipeline.for_each_page(&[part], false, &mut self.scratch, self.watch, |words| {
                for index in 0..words.len() {
                    let starts = edges.starts || index > 0;
                    let ends = edges.ends || index + 1 < words.len();
                    let spelled = cut(self.old, words.get(index), Edges { starts, ends });
                    ids.extend(spelled.unwrap_or_default());
                }
                Ok(true)
            });
        outcome.map_or(Vec::new(), |()| ids)
    }
}

/// The tokens of one word, or of a stretch of one. `None` if any of it is unknown.
fn cut(old: &Encoder, text: &[u8], edges: Edges) -> Option<Vec<Id>> {
    let spec = old.model().spec();
    let prefix = &spec.affixes.continuing_prefix[..];
    let ids = match spec.algorithm {
        Algorithm::WordPiece { .. } if !edges.starts => {
            // The longest token at the start of `##ing` is one that goes on with a word, or `#`.
            let ids = old.pieces(&[prefix, text].concat()).ok()?;
            (spec.vocab[*ids.first()?].len() > prefix.len()).then_some(ids)?
        }
        Algorithm::Bpe if !spec.affixes.is_empty() => merge_with_affixes(old.model(), text, edges)?,
        _ => old.pieces(text).ok()?,
    };
    let has_unknown = matches!(spec.unknown, Unknown::Token { id, .. } if ids.contains(&id));
    (!has_unknown && !ids.is_empty()).then_some(ids)
}

fn merge_with_affixes(model: &Model, text: &[u8], edges: Edges) -> Option<Vec<Id>> {
    let Spec { affixes, alphabet, vocab, .. } = model.spec();
    let (mut symbols, mut at) = (Vec::new(), 0);
    while at < text.len() {
        let end = at + alphabet.symbol_length(&text[at..]);
        let prefix = if at == 0 && edges.starts { &[] } else { &affixes.continuing_prefix[..] };
        let suffix = if end == text.len() && edges.ends { &affixes.end_suffix[..] } else { &[] };
        symbols.push(vocab.find(&[prefix, &text[at..end], suffix].concat())?);
        at = end;
    }
    merge_by(&mut symbols, |left, right| model.pairs.merge_of(left, right));
    Some(symbols)
}
