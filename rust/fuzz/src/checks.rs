//! What must hold for any tokenizer, judged by the ids that it gives a whole text.

use pairloom_core::corpus::Texts;
use pairloom_core::decode::Decoder;
use pairloom_core::encode::chunks::{Boundary, Budget};
use pairloom_core::encode::{Arrangement, Batch, Detail, Dropout, Encoder, Inputs, Options, Side};
use pairloom_core::model::Model;
use pairloom_core::pipeline::Pipeline;
use pairloom_core::runtime::Feed;
use pairloom_core::{Id, Part, Result, Text, Watch};

use crate::{all_special, ids_of};

/// Does everything that can be done with a text. `budget` is the length to cut it to.
pub fn check_tools(encoder: &Encoder, text: &str, budget: usize) {
    let (options, watch) = (all_special(), Watch::default());
    let Some(ids) = ids_of(encoder, Text::Utf8(text), &options) else { return };
    check_every_cut(encoder, text, &ids);
    let points: Vec<u32> = text.chars().map(u32::from).collect();
    let text = Text::Ucs4(&points);
    assert_eq!(encoder.count(text, &options, None, &watch).unwrap(), ids.len());
    let model = encoder.model();
    assert_eq!(decoded(model, ids.chunks(1)), decoded(model, [&ids[..]]));

    let spans = encoder.spans(text, &options, Some(1), &watch).unwrap();
    assert_eq!(spans.len(), ids.len());
    assert!(spans.iter().all(|&[start, end]| start <= end && end as usize <= text.len()));

    let short = Options { max_length: Some(budget), ..all_special() };
    if let Some(kept) = ids_of(encoder, text, &short) {
        let template = &model.spec().template;
        let start = ids.len().min(budget) - template.after.len();
        assert_eq!(kept, [&ids[..start], &template.after].concat());
    }

    let dropout = Some(Dropout { probability: 0.3, seed: 0 });
    ids_of(encoder, text, &Options { dropout, ..all_special() });

    check_windows(encoder, text.slice(0..text.len().min(60)), budget);
    check_chunks(encoder, text.slice(0..text.len().min(200)), budget);
}

/// The bytes of a row whose ids arrive in these `runs`.
pub fn decoded<'a>(model: &Model, runs: impl IntoIterator<Item = &'a [Id]>) -> Vec<u8> {
    let (mut decoder, mut text) = (Decoder::new(false), Vec::new());
    runs.into_iter().for_each(|ids| decoder.decode(model, ids, &mut text).unwrap());
    decoder.finish(model, &mut text).unwrap();
    text
}

/// A pair of the text and its first third, with all columns.
pub fn pair_rows(
    encoder: &Encoder,
    text: Text,
    max_length: Option<usize>,
    side: Side,
) -> Option<Batch> {
    let texts = [text, text.slice(0..text.len() / 3)];
    let inputs = Inputs { are_pairs: true, ..Inputs::single(&texts) };
    let (stride, detail) = (max_length.map(|length| length / 8), Detail::Spans);
    let arrangement = Arrangement { side, stride, detail, ..Arrangement::default() };
    let options = Options { max_length, ..all_special() };
    encoder.encode_inputs(inputs, &options, arrangement, Some(1), &Watch::default()).ok()
}

/// Each window fits, and holds a run of the tokens of each text.
fn check_windows(encoder: &Encoder, text: Text, budget: usize) {
    let (max_length, side) = (budget + 4, [Side::Left, Side::Right][text.len() % 2]);
    let Some(whole) = pair_rows(encoder, text, None, side) else { return };
    let Some(windows) = pair_rows(encoder, text, Some(max_length), side) else { return };
    let columns = [windows.type_ids.len(), windows.spans.len(), windows.word_ids.len()];
    assert_eq!(columns, [windows.ids.len(); 3]);
    for sequence in [0, 1] {
        let tokens = |batch: &Batch, row: &[usize]| -> Vec<_> {
            let own = (row[0]..row[1]).filter(|&at| batch.sequence_ids[at] == sequence);
            own.map(|at| (batch.ids[at], batch.word_ids[at])).collect()
        };
        let all = tokens(&whole, &whole.offsets);
        for row in windows.offsets.windows(2) {
            let run = tokens(&windows, row);
            assert!(row[1] - row[0] <= max_length);
            assert!(run.is_empty() || all.windows(run.len()).any(|other| other == run));
        }
    }
}

/// What `truncate` and `chunk` keep fits the budget, and the chunks cover the text.
fn check_chunks(encoder: &Encoder, text: Text, budget: usize) {
    let (options, watch) = (all_special(), Watch::default());
    let fits = |part| ids_of(encoder, text.slice(part), &options).unwrap().len() <= budget;
    let Ok(cutter) = Budget::new(encoder, budget, &options, None, &watch) else { return };
    for side in [Side::Left, Side::Right] {
        assert!(cutter.truncate(text, side).ok().is_none_or(fits));
    }
    for boundary in [Boundary::Character, Boundary::Word, Boundary::Sentence] {
        let Ok(chunks) = cutter.chunk(text, budget / 3, boundary) else { continue };
        let mut covered = 0;
        for chunk in chunks {
            assert!(chunk.start <= covered && covered < chunk.end && fits(chunk.clone()));
            covered = chunk.end;
        }
        assert_eq!(covered, text.len());
    }
}

/// A feed with one block, in which a text is cut wherever the pipeline allows.
struct Cuts<'a>(Vec<Part<'a>>);

impl<'a> Cuts<'a> {
    fn new(text: Text<'a>, pipeline: &Pipeline) -> Self {
        let (mut parts, mut start) = (Vec::new(), 0);
        while let Some(end) = pipeline.find_cut(text, start + 1) {
            parts.push(Part { text: text.slice(start..end), opens: start == 0, closes: false });
            start = end;
        }
        parts.push(Part { text: text.slice(start..text.len()), opens: start == 0, closes: true });
        Cuts(parts)
    }
}

impl<'a> Feed for Cuts<'a> {
    type Block = Vec<Part<'a>>;

    fn fill(&mut self, block: &mut Self::Block) -> Result<Option<u64>> {
        *block = std::mem::take(&mut self.0);
        Ok((!block.is_empty()).then_some(0))
    }

    fn parts(block: &mut Self::Block) -> Result<Vec<Part<'_>>> {
        Texts::parts(block)
    }
}

/// The parts between any of the places where a text may be cut give the ids of the whole.
fn check_every_cut(encoder: &Encoder, text: &str, expected: &[Id]) {
    let (options, mut ids) = (all_special(), Vec::<Id>::new());
    let cuts = encoder.with_pipeline(&options, |cutter| Ok(Cuts::new(Text::Utf8(text), cutter)));
    let sink = |more: &[Id], _: &[usize]| {
        ids.extend(more);
        Ok(())
    };
    encoder.encode_feed(cuts.unwrap(), &options, Some(1), &Watch::default(), sink).unwrap();
    assert_eq!(ids, expected, "{text:?}");
}
