//! A corpus's distinct words as a tokenizer encodes them.

use std::sync::Arc;

use crate::corpus::Texts;
use crate::encode::{Encoder, Options};
use crate::model::{Id, Kind, Model, Spec, Unknown};
use crate::pipeline::Stages;
use crate::train::count::WordCounts;
use crate::{Result, Text, Watch};

/// An encoder that takes each text as one word.
pub struct Segmenter(Encoder);

impl Segmenter {
    /// What the vocabulary cannot spell is no error here: it becomes an id past the vocabulary.
    pub fn new(spec: Spec) -> Result<Self> {
        let mut spec = Spec { stages: Stages::default(), ..spec };
        if spec.unknown == Unknown::Error {
            spec.unknown = Unknown::Token { id: spec.vocab.push(b"?", Kind::Added)?, fuse: false };
        }
        Encoder::new(Arc::new(Model::new(spec)?)).map(Segmenter)
    }

    /// Calls `take` with each word's ids and its count, in no fixed order.
    pub fn segment(
        &self,
        counts: &WordCounts,
        threads: Option<usize>,
        watch: &Watch,
        mut take: impl FnMut(&[Id], u64) -> Result<()> + Send,
    ) -> Result<()> {
        let (words, counts): (Vec<_>, Vec<_>) =
            counts.iter().map(|(word, count)| (Text::Bytes(word), count)).unzip();
        // A long word comes in several blocks.
        let (mut counts, mut word) = (counts.into_iter(), Vec::new());
        let take_block = |ids: &[Id], ends: &[usize]| {
            let mut start = 0;
            for (&end, count) in ends.iter().zip(&mut counts) {
                word.extend_from_slice(&ids[start..end]);
                take(&word, count)?;
                word.clear();
                start = end;
            }
            word.extend_from_slice(&ids[start..]);
            Ok(())
        };
        // This is no progress of the kind that `watch` counts.
        let goes_on = |_| watch.check().is_ok();
        let options = Options { add_special_tokens: false, ..Options::default() };
        self.0.with_pipeline(&options, |pipeline| {
            let feed = Texts::new(&words, pipeline);
            self.0.encode_feed(feed, &options, threads, &Watch::new(&goes_on), take_block)
        })
    }
}
