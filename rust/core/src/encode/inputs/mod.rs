//! Model inputs: pairs, truncation, windows, and each token's type id, span and word id.
//!
//! All texts are first encoded bare, on all threads. Rows are then copied together from those.

mod arrangement;
mod assemble;
mod windows;

use std::iter::repeat_n;

pub use arrangement::{Arrangement, Detail, Inputs, Side, Truncation};

use super::call::Call;
use super::{Batch, Encoder, Options};
use crate::model::{Layout, PairItem};
use crate::pipeline::Span;
use crate::{Error, Result, Text, Watch};
use assemble::{Assembler, lengths_of};

/// Spans and word ids have 32 bits.
const TRACED_LIMIT: usize = i32::MAX as usize;

impl Encoder {
    /// The rows of `inputs`, as Hugging Face tokenizers arranges them.
    pub fn encode_inputs(
        &self,
        inputs: Inputs,
        options: &Options,
        arrangement: Arrangement,
        threads: Option<usize>,
        watch: &Watch,
    ) -> Result<Batch> {
        let is_plain = !inputs.are_pairs
            && inputs.word_offsets.is_none()
            && arrangement.detail == Detail::Ids
            && (options.max_length.is_none()
                || keeps_only_starts(arrangement)
                    && arrangement.truncation != Truncation::OnlySecond);
        let outcome = if is_plain {
            self.encode_batch(inputs.texts, options, threads, watch)
        } else {
            self.arrange(inputs, options, arrangement, threads, watch)
        };
        outcome.map_err(|error| self.name_the_row(error, inputs, options, watch))
    }

    /// One whole span for each id that `text` encodes to. The template's tokens span `[0, 0]`.
    pub fn spans(
        &self,
        text: Text,
        options: &Options,
        threads: Option<usize>,
        watch: &Watch,
    ) -> Result<Vec<Span>> {
        let template = self.template(options);
        let (before, after) = (template.before.len(), template.after.len());
        let max_length = options.room_beside(before + after)?;
        let bare = Options { add_special_tokens: false, max_length, ..options.clone() };
        let mut spans =
            self.encode_bare(Inputs::single(&[text]), &bare, true, threads, watch)?.spans;
        spans.splice(..0, repeat_n([0, 0], before));
        spans.extend(repeat_n([0, 0], after));
        for normalizer in &self.model().spec().stages.normalizers {
            normalizer.extend_over_marks(text, &mut spans);
        }
        Ok(spans)
    }

    fn arrange(
        &self,
        inputs: Inputs,
        options: &Options,
        arrangement: Arrangement,
        threads: Option<usize>,
        watch: &Watch,
    ) -> Result<Batch> {
        let template = &self.model().spec().template;
        let layout = self.layout(inputs.are_pairs, options.add_special_tokens)?;
        let room = options.room_beside(layout.len() - inputs.texts_per_input())?;
        let traced = arrangement.detail >= Detail::Spans;
        let encode = |max_length| {
            let options = Options { add_special_tokens: false, max_length, ..options.clone() };
            self.encode_bare(inputs, &options, traced, threads, watch)
        };
        // One token more than fits shows that a text is too long.
        let enough = room.filter(|_| keeps_only_starts(arrangement)).map(|room| room + 1);
        let mut texts = encode(enough)?;
        // Of two long texts the longer gets the odd token, and only all their tokens tell which.
        if let Some(enough) = enough.filter(|enough| inputs.are_pairs && enough.is_multiple_of(2)) {
            let are_both_long =
                |input| lengths_of(inputs, &texts, input).iter().all(|&n| n >= enough);
            if (0..inputs.len()).any(are_both_long) {
                texts = encode(None)?;
            }
        }
        let is_trimmed = traced && !template.trims.is_empty();
        let assembler = Assembler {
            inputs,
            arrangement,
            texts: &texts,
            layout: &layout,
            room: room.unwrap_or(usize::MAX),
            types_later_windows: template.is_roberta && options.add_special_tokens,
            trimmer: is_trimmed.then(|| self.spaces.trimmer(self.model())),
        };
        assembler.assemble(watch)
    }

    fn layout(&self, are_pairs: bool, add_special_tokens: bool) -> Result<Layout> {
        let template = &self.model().spec().template;
        let mut layout = if are_pairs { template.pair_layout() } else { template.single_layout() };
        let is_once = |text| layout.iter().filter(|(item, _)| *item == text).count() == 1;
        if are_pairs && !(is_once(PairItem::First) && is_once(PairItem::Second)) {
            return Err(Error::Unsupported(
                "a template for pairs that does not hold each text exactly once".into(),
            ));
        }
        layout.retain(|(item, _)| add_special_tokens || !matches!(item, PairItem::Token(_)));
        Ok(layout)
    }

    /// One row for each text. Words that the caller has split are encoded one by one, and joined.
    pub(super) fn encode_bare(
        &self,
        inputs: Inputs,
        options: &Options,
        traced: bool,
        threads: Option<usize>,
        watch: &Watch,
    ) -> Result<Batch> {
        if traced && inputs.texts.iter().any(|text| text.len() > TRACED_LIMIT) {
            return Err(Error::past_limit("the length of a text for spans", TRACED_LIMIT));
        }
        let Some(word_offsets) = inputs.word_offsets else {
            return self.call(options, watch, |call| {
                self.encode_texts(&Call { traced, ..*call }, inputs.texts, threads)
            });
        };
        let words = Inputs::single(inputs.texts);
        let whole = Options { max_length: None, ..options.clone() };
        let mut batch = self.encode_bare(words, &whole, traced, threads, watch)?;
        for text in word_offsets.windows(2).filter(|_| traced) {
            for (word, tokens) in batch.offsets[text[0]..=text[1]].windows(2).enumerate() {
                batch.word_ids[tokens[0]..tokens[1]].fill(word as i32);
            }
        }
        batch.offsets = word_offsets.iter().map(|&word| batch.offsets[word]).collect();
        Ok(batch)
    }

    /// Says which input holds what the vocabulary cannot spell. Texts share pages, so it takes
    /// another pass to tell.
    #[cold]
    fn name_the_row(
        &self,
        error: Error,
        inputs: Inputs,
        options: &Options,
        watch: &Watch,
    ) -> Error {
        if !matches!(error, Error::Unspellable(_)) || inputs.len() == 1 {
            return error;
        }
        let options = Options { max_length: None, ..options.clone() };
        for text in 0..inputs.len() * inputs.texts_per_input() {
            for &part in &inputs.texts[inputs.range_of(text)] {
                match self.encode_here(part, &options, watch, |_| ()) {
                    Ok(()) => {}
                    Err(Error::Unspellable(what)) => {
                        let row = text / inputs.texts_per_input();
                        return Error::Unspellable(format!("{what} in row {row}"));
                    }
                    Err(other) => return other,
                }
            }
        }
        error
    }
}

/// Whether what is cut off the end of a text is never needed.
fn keeps_only_starts(arrangement: Arrangement) -> bool {
    arrangement.side == Side::Right && arrangement.stride.is_none()
}
