//! Where in the caller's text each token came from: its span and its word.

use std::mem::take;
use std::ops::Range;

use super::words::WordEncoder;
use crate::model::{Model, Unknown};
use crate::pipeline::{Span, Words};

/// The span and the word id of each id in some [`Rows`](super::rows::Rows).
#[derive(Default)]
pub struct Trace {
    pub spans: Vec<Span>,
    pub word_ids: Vec<i32>,
    /// Where the part that is being read starts in its document, if this block holds that start.
    pub part_start: u32,
    /// How much this block holds of a document that it leaves open.
    pub open_length: u32,
    /// The words that have begun in the open document. If the block starts inside a word, that
    /// word has id -1 until the words of earlier blocks are added.
    pub words_begun: i32,
    /// Whether the next text comes right after the start of its document or an added token.
    starts_stretch: bool,
}

impl Trace {
    pub fn clear(&mut self) {
        self.truncate(0);
        (self.part_start, self.words_begun, self.starts_stretch) = (0, 0, false);
    }

    pub fn truncate(&mut self, length: usize) {
        self.spans.truncate(length);
        self.word_ids.truncate(length);
    }

    pub fn start_document(&mut self) {
        (self.part_start, self.words_begun, self.starts_stretch) = (0, 0, true);
    }

    /// An added token is a word.
    pub fn add_token(&mut self, span: Span) {
        self.spans.push(span.map(|at| at + self.part_start));
        self.word_ids.push(self.words_begun);
        self.words_begun += 1;
        self.starts_stretch = true;
    }

    pub fn add_words(
        &mut self,
        model: &Model,
        words: &Words,
        encoder: &WordEncoder,
        indices: Range<usize>,
    ) {
        // With no split, all the text between two added tokens is one word, wherever it was cut.
        let has_split = model.spec().stages.all_splits().next().is_some();
        let may_skip_text =
            model.spec().unknown == Unknown::Skip && !model.symbols.spell_everything;
        let Trace { spans, word_ids, .. } = self;
        spans.reserve(2 * indices.len());
        word_ids.reserve(2 * indices.len());
        let (part_start, mut word_id) = (self.part_start, self.words_begun - 1);
        let mut room = [0; 4];
        for index in indices {
            let begins = if has_split {
                !words.starts_at_seam(index)
            } else {
                take(&mut self.starts_stretch)
            };
            word_id += i32::from(begins);
            let (word, encoded) = (words.get(index), &encoder.encoded[index]);
            let origins = words.origins(index);
            let span_of = |bytes: Range<usize>| {
                [part_start + origins[bytes.start][0], part_start + origins[bytes.end - 1][1]]
            };
            // Most words are one token, whose length need not be fetched from the vocabulary.
            if encoded.len() == 1 && !may_skip_text {
                spans.push(span_of(0..word.len()));
                word_ids.push(word_id);
            } else {
                let ids = encoder.cache.ids(encoded, &mut room);
                model.token_ranges(word, ids, |bytes| spans.push(span_of(bytes)));
                word_ids.resize(spans.len(), word_id);
            }
        }
        self.words_begun = word_id + 1;
    }
}
