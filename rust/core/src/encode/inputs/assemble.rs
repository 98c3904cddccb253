//! Builds rows from the tokens of bare texts: cuts them into windows, and adds the template.

use std::ops::Range;

use super::arrangement::{Arrangement, Detail, Inputs, Truncation};
use super::windows::{Windows, combinations, kept_lengths};
use crate::encode::batch::{Batch, NO_INDEX};
use crate::encode::trim::Trimmer;
use crate::model::{Id, Layout, PairItem};
use crate::{Error, Result, Watch};

pub struct Assembler<'a> {
    pub inputs: Inputs<'a>,
    pub arrangement: Arrangement,
    /// One row for each text, with no template.
    pub texts: &'a Batch,
    pub layout: &'a Layout,
    /// How many tokens a row has for its texts.
    pub room: usize,
    /// Whether the text in a later window has the layout's type id, and not its sequence id.
    pub types_later_windows: bool,
    pub trimmer: Option<Trimmer<'a>>,
}

impl Assembler<'_> {
    pub fn assemble(&self, watch: &Watch) -> Result<Batch> {
        let mut batch = self.empty_batch();
        let second_leads = self.layout.iter().find_map(|(item, _)| match item {
            PairItem::Token(_) => None,
            text => Some(*text == PairItem::Second),
        }) == Some(true);
        let (leading, other) = if second_leads { (1, 0) } else { (0, 1) };
        for input in 0..self.inputs.len() {
            let windows = self.windows_of(input)?;
            for numbers in combinations(windows[leading].count, windows[other].count) {
                self.add_row(&mut batch, input, &windows, [numbers[leading], numbers[other]])?;
                if batch.offsets.len().is_multiple_of(1024) {
                    watch.check()?;
                }
            }
        }
        Ok(batch)
    }

    /// With room for all rows, unless there are windows.
    fn empty_batch(&self) -> Batch {
        let rows = self.inputs.len();
        let ids =
            self.texts.ids.len().min(self.room.saturating_mul(rows)) + rows * self.layout.len();
        let ids_from = |detail| if self.arrangement.detail >= detail { ids } else { 0 };
        Batch {
            ids: Vec::with_capacity(ids),
            offsets: vec![0],
            type_ids: Vec::with_capacity(ids_from(Detail::Types)),
            sequence_ids: Vec::with_capacity(ids_from(Detail::Types)),
            spans: Vec::with_capacity(ids_from(Detail::Spans)),
            word_ids: Vec::with_capacity(ids_from(Detail::Spans)),
            sources: Vec::new(),
        }
    }

    fn windows_of(&self, input: usize) -> Result<[Windows; 2]> {
        let Arrangement { truncation, side, stride, .. } = self.arrangement;
        let lengths = lengths_of(self.inputs, self.texts, input);
        let kept = kept_lengths(lengths, self.room, truncation).ok_or_else(|| {
            let (cut, whole) = match truncation {
                Truncation::OnlyFirst => ("first", "second"),
                _ => ("second", "first"),
            };
            Error::Argument(format!(
                "row {input} cannot be cut to max_length: only its {cut} text may be cut, and the \
                 {whole} alone fills the {} tokens that there is room for",
                self.room
            ))
        })?;
        let over = |text: usize| {
            Windows::new(lengths[text], kept[text], stride, side).ok_or_else(|| {
                Error::Argument(format!(
                    "stride must be less than the {} tokens that a window of row {input} has room for",
                    kept[text]
                ))
            })
        };
        Ok([over(0)?, over(1)?])
    }

    /// `numbers` says which window of each text the row holds.
    fn add_row(
        &self,
        batch: &mut Batch,
        input: usize,
        windows: &[Windows; 2],
        numbers: [usize; 2],
    ) -> Result<()> {
        for &(item, type_id) in self.layout {
            let sequence = match item {
                PairItem::First => 0,
                PairItem::Second => 1,
                PairItem::Token(id) => {
                    self.add_token(batch, id, type_id);
                    continue;
                }
            };
            let text = input * self.inputs.texts_per_input() + sequence;
            self.add_window(batch, text, windows[sequence].get(numbers[sequence]))?;
            let has_own_type = numbers[sequence] == 0 || self.types_later_windows;
            let type_id = if has_own_type { type_id } else { sequence as u32 };
            self.label(batch, type_id, sequence as i32);
        }
        batch.offsets.push(batch.ids.len());
        if self.arrangement.stride.is_some() {
            batch.sources.push(input);
        }
        Ok(())
    }

    fn add_token(&self, batch: &mut Batch, id: Id, type_id: u32) {
        batch.ids.push(id);
        self.label(batch, type_id, NO_INDEX);
        if self.arrangement.detail >= Detail::Spans {
            batch.spans.push([0, 0]);
            batch.word_ids.push(NO_INDEX);
        }
    }

    fn add_window(&self, batch: &mut Batch, text: usize, window: Range<usize>) -> Result<()> {
        let (from, to) = (self.texts.offsets[text], batch.ids.len());
        let tokens = from + window.start..from + window.end;
        batch.ids.extend_from_slice(&self.texts.ids[tokens.clone()]);
        if self.arrangement.detail < Detail::Spans {
            return Ok(());
        }
        batch.spans.extend_from_slice(&self.texts.spans[tokens.clone()]);
        batch.word_ids.extend_from_slice(&self.texts.word_ids[tokens]);
        if let Some(trimmer) = &self.trimmer {
            let texts = &self.inputs.texts[self.inputs.range_of(text)];
            let text_of = |token: usize| match texts {
                [whole] => *whole,
                words => words[batch.word_ids[to + token] as usize],
            };
            trimmer.trim(&batch.ids[to..], &mut batch.spans[to..], text_of)?;
        }
        Ok(())
    }

    /// Gives these ids to the tokens that have just been added.
    fn label(&self, batch: &mut Batch, type_id: u32, sequence_id: i32) {
        if self.arrangement.detail >= Detail::Types {
            batch.type_ids.resize(batch.ids.len(), type_id);
            batch.sequence_ids.resize(batch.ids.len(), sequence_id);
        }
    }
}

/// The number of tokens in the first and the second text of an input.
pub fn lengths_of(inputs: Inputs, texts: &Batch, input: usize) -> [usize; 2] {
    let length = |text: usize| texts.offsets[text + 1] - texts.offsets[text];
    if inputs.are_pairs { [length(2 * input), length(2 * input + 1)] } else { [length(input), 0] }
}
