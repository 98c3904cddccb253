//! Takes spaces off the spans of tokens, as the `trim_offsets` of Hugging Face tokenizers does.
//!
//! It counts the spaces at the ends of a token's name. For most tokens the vocabulary has that name.
//! But an added token that takes whitespace along, and Unigram's unknown token, are named by the
//! normalized text that they stand for, which has to be worked out again here.

use once_cell::race::OnceBox;

use crate::error::quoted;
use crate::model::spelling::{Spelling, names_for_decoder, swapped};
use crate::model::{Algorithm, Id, Kind, Model, Spec, Unknown};
use crate::pipeline::{AddedToken, Change, Normalizer, Span, normalized_content};
use crate::{Error, Result, Text};

/// How many spaces a token starts with and ends with.
type Counts = [u32; 2];

/// Stands for counts that only the text tells.
const IN_THE_TEXT: Counts = [u32::MAX; 2];

/// What a [`Trimmer`] needs to know of a model, made when first needed.
#[derive(Default)]
pub struct Spaces(OnceBox<Table>);

struct Table {
    /// By id.
    counts: Vec<Counts>,
    /// All but `Prepend` and `Strip`, which would take a token's edges for those of the text.
    normalizers: Vec<Normalizer>,
}

impl Spaces {
    pub fn trimmer<'a>(&'a self, model: &'a Model) -> Trimmer<'a> {
        let spec = model.spec();
        Trimmer { spec, table: self.0.get_or_init(|| Box::new(Table::of(spec))) }
    }
}

impl Table {
    fn of(spec: &Spec) -> Self {
        let mut counts = Vec::from_iter(names_for_decoder(spec).iter().map(spaces));
        for token in &spec.stages.added {
            let id = token.id as usize;
            if token.lstrip || token.rstrip || spaces(&token.content) != counts[id] {
                counts[id] = IN_THE_TEXT;
            }
        }
        if let (Algorithm::Unigram(_), Unknown::Token { id, .. }) = (&spec.algorithm, spec.unknown)
        {
            counts[id as usize] = IN_THE_TEXT;
        }
        let mut normalizers = spec.stages.normalizers.clone();
        normalizers
            .retain(|step| !matches!(step, Normalizer::Prepend(_) | Normalizer::Strip { .. }));
        Table { counts, normalizers }
    }
}

pub struct Trimmer<'a> {
    spec: &'a Spec,
    table: &'a Table,
}

impl Trimmer<'_> {
    /// Trims the spans of one window. `text_of` gives the text that the token at an index is from.
    pub fn trim<'t>(
        &self,
        ids: &[Id],
        spans: &mut [Span],
        text_of: impl Fn(usize) -> Text<'t>,
    ) -> Result<()> {
        for (index, (&id, span)) in ids.iter().zip(spans).enumerate() {
            let mut counts = self.table.counts[id as usize];
            if counts == IN_THE_TEXT {
                let token = text_of(index).slice(span[0] as usize..span[1] as usize);
                counts =
                    self.count(id, &String::from_utf8_lossy(token.to_utf8(&mut Vec::new())))?;
            }
            let [leading, trailing] = counts;
            for trim in &self.spec.template.trims {
                let [start, end] = *span;
                let is_prefix = trim.add_prefix_space & (leading == 1) & (index == 0 || start == 0);
                let start = end.min(start.saturating_add(if is_prefix { 0 } else { leading }));
                *span = [start, end.checked_sub(trailing).unwrap_or(end).max(start)];
            }
        }
        Ok(())
    }

    /// For a token that spans `text`. Where its name is not certain, trimming is refused.
    #[cold]
    fn count(&self, id: Id, text: &str) -> Result<Counts> {
        let is_unknown = matches!(self.spec.unknown, Unknown::Token { id: unk, .. } if unk == id);
        let added = self.spec.stages.added.iter().find(|token| token.id == id);
        let counts = match added {
            Some(token) if !is_unknown || text.contains(&token.content) => {
                self.of_added(token, text)?
            }
            _ => self.of_unknown(text)?,
        };
        counts.ok_or_else(|| {
            let text = quoted(text.as_bytes());
            Error::Unsupported(format!(
                "trim_offsets on {text}, whose spaces this tokenizer rewrites"
            ))
        })
    }

    fn of_added(&self, token: &AddedToken, text: &str) -> Result<Option<Counts>> {
        if !token.normalized {
            return Ok(Some(spaces(text)));
        }
        let stages = &self.spec.stages;
        let name = normalized_content(&self.table.normalizers, text)?;
        let content = normalized_content(&stages.normalizers, &token.content)?;
        // After these, a span need not cover just the text that became the token.
        let shifts = |step: &_| matches!(step, Normalizer::Prepend(_) | Normalizer::Precompiled(_));
        let is_certain = name.trim() == content.trim() && !stages.normalizers.iter().any(shifts);
        let [taken, own] = [name, content].map(|name| {
            spaces(&if stages.normalizes_to_metaspace() { swapped(&name) } else { name })
        });
        let leading = if token.lstrip { taken[0] } else { own[0] };
        Ok(is_certain.then_some([leading, if token.rstrip { taken[1] } else { own[1] }]))
    }

    fn of_unknown(&self, text: &str) -> Result<Option<Counts>> {
        let spelling = Spelling::of(self.spec);
        if self.spec.stages.rewrites.iter().any(|rewrite| rewrite.change == Change::ByteLevel) {
            return Ok(None);
        }
        if spelling == Spelling::ByteLevel {
            // A space that the vocabulary has is never a part of the unknown token.
            return Ok(self.spec.vocab.find(b" ").map(|_| [0, 0]));
        }
        // The token may stand for only a part of what a character was rewritten to.
        let normalized = normalized_content(&self.table.normalizers, text)?;
        let is_certain = normalized == text || !normalized.contains(is_space);
        Ok(is_certain.then(|| spaces(&spelling.write(normalized.as_bytes(), Kind::Ordinary))))
    }
}

/// `name` is a token as a file spells it.
fn spaces(name: &str) -> Counts {
    let leading = name.chars().take_while(|&c| is_space(c)).count();
    [leading as u32, name.chars().rev().take_while(|&c| is_space(c)).count() as u32]
}

/// `Ġ` is a byte-level space.
fn is_space(c: char) -> bool {
    c == 'Ġ' || c.is_whitespace()
}
