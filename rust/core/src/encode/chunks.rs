//! Cuts a text into parts that each fit a budget of tokens when they are encoded on their own.
//!
//! The whole text's spans propose where to cut. A part can encode differently from the same text
//! in context, so each is counted again and shortened until it fits.

use std::ops::Range;

use super::{Encoder, Options};
use crate::error::quoted;
use crate::pipeline::Span;
use crate::{Error, Result, Text, Watch};

struct Cutter<'a> {
    encoder: &'a Encoder,
    text: Text<'a>,
    /// Without the template, whose tokens are taken off the budget instead.
    options: Options,
    budget: usize,
    spans: Vec<Span>,
    watch: &'a Watch<'a>,
}

/// In both calls, each unit of `text` is one character.
impl Encoder {
    /// The length of the start of `text` that fits `max_tokens`, the template's among them.
    pub fn truncate(
        &self,
        text: Text,
        max_tokens: usize,
        options: &Options,
        watch: &Watch,
    ) -> Result<usize> {
        Cutter::new(self, text, max_tokens, options, true, watch)?.end_from(0)
    }

    /// Each part after the first starts up to `overlap` tokens before the end of the one before.
    pub fn chunk(
        &self,
        text: Text,
        max_tokens: usize,
        overlap: usize,
        options: &Options,
        watch: &Watch,
    ) -> Result<Vec<Range<usize>>> {
        let cutter = Cutter::new(self, text, max_tokens, options, false, watch)?;
        if overlap >= cutter.budget {
            return Err(Error::Argument(format!(
                "max_tokens={max_tokens} leaves room for {} tokens of text, which must be more than overlap={overlap}",
                cutter.budget
            )));
        }
        let (mut chunks, mut start, mut covered) = (Vec::new(), 0, 0);
        while covered < text.len() {
            let end = cutter.end_from(start)?;
            if end > covered {
                chunks.push(start..end);
                let back = cutter.start_of(cutter.token_at(end).saturating_sub(overlap));
                (start, covered) = (back.clamp(start + 1, end), end);
            } else if start < covered {
                // The overlap leaves no room for anything new, so it gives way.
                start = cutter.start_of(cutter.token_at(start + 1)).min(covered);
            } else {
                let character = quoted(text.slice(start..start + 1).to_utf8(&mut Vec::new()));
                return Err(Error::Argument(format!(
                    "max_tokens={max_tokens} is too small for the character {character} at position {start}"
                )));
            }
        }
        Ok(chunks)
    }
}

impl<'a> Cutter<'a> {
    fn new(
        encoder: &'a Encoder,
        text: Text<'a>,
        max_tokens: usize,
        options: &Options,
        only_start: bool,
        watch: &'a Watch<'a>,
    ) -> Result<Self> {
        let with_budget = Options { max_length: Some(max_tokens), ..options.clone() };
        let budget = max_tokens - encoder.count(text.slice(0..0), &with_budget, watch)?;
        let options = Options { add_special_tokens: false, ..options.clone() };
        let max_length = only_start.then_some(budget.saturating_add(1));
        let spans = encoder.spans(text, &Options { max_length, ..options.clone() }, watch)?;
        Ok(Cutter { encoder, text, options, budget, spans, watch })
    }

    /// The first token that starts at `position` or later.
    fn token_at(&self, position: usize) -> usize {
        self.spans.partition_point(|span| (span[0] as usize) < position)
    }

    fn start_of(&self, token: usize) -> usize {
        self.spans.get(token).map_or(self.text.len(), |span| span[0] as usize)
    }

    /// The end of the part that starts at `start`, which is `start` if not one character fits.
    fn end_from(&self, start: usize) -> Result<usize> {
        let excess = |end: usize| {
            let count = self.encoder.encode_here(
                self.text.slice(start..end),
                &self.options,
                self.watch,
                <[_]>::len,
            )?;
            Ok::<_, Error>(count.saturating_sub(self.budget))
        };
        let first_end = self.start_of(self.token_at(start + 1));
        let mut end =
            self.start_of(self.token_at(start).saturating_add(self.budget)).max(first_end);
        while end > start {
            end = match excess(end)? {
                0 => break,
                // Not even the first token fits on its own, so characters go instead of tokens.
                excess if end <= first_end => {
                    end.saturating_sub(excess.min((end - start).div_ceil(2)))
                }
                excess => self
                    .start_of(self.token_at(end).saturating_sub(excess))
                    .clamp(first_end, end - 1),
            };
        }
        Ok(end)
    }
}
