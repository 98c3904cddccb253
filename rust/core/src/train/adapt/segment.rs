//! A corpus's distinct words as a tokenizer encodes them.

use std::sync::Arc;

use crate::model::{Id, Kind, Model, Spec, Unknown};
use crate::pipeline::Stages;
use crate::train::count::WordCounts;
use crate::{Result, Text, Watch};

/// Takes the ids of one text.
type Take<'a> = dyn FnMut(&[Id]) -> Result<()> + Send + 'a;

/// Training knows nothing of the encoder, so its caller lends it one.
#[derive(Clone, Copy)]
pub struct Segmenter {
    pub encode_each: EncodeEach,
    pub threads: Option<usize>,
}

/// Gives the ids of each text to `Take`, in order and with no template.
type EncodeEach = fn(Arc<Model>, &[Text], Option<usize>, &Watch, &mut Take) -> Result<()>;

/// `spec`, but it takes each text as one word. What the vocabulary cannot spell is no error: it
/// becomes an id past the vocabulary.
pub fn word_model(spec: Spec) -> Result<Arc<Model>> {
    let mut spec = Spec { stages: Stages::default(), ..spec };
    if spec.unknown == Unknown::Error {
        spec.unknown = Unknown::Token { id: spec.vocab.push(b"?", Kind::Added)?, fuse: false };
    }
    Model::new(spec).map(Arc::new)
}

impl Segmenter {
    /// Calls `take` with each word's ids and its count, in no fixed order. `model` is a
    /// [`word_model`].
    pub(super) fn segment(
        self,
        model: Arc<Model>,
        counts: &WordCounts,
        watch: &Watch,
        mut take: impl FnMut(&[Id], u64) -> Result<()> + Send,
    ) -> Result<()> {
        let (words, counts): (Vec<_>, Vec<_>) =
            counts.iter().map(|(word, count)| (Text::Bytes(word), count)).unzip();
        let mut counts = counts.into_iter();
        let mut take_word = |ids: &[Id]| take(ids, counts.next().expect("each word comes once"));
        // This is no progress of the kind that `watch` counts.
        let goes_on = |_| watch.check().is_ok();
        (self.encode_each)(model, &words, self.threads, &Watch::new(&goes_on), &mut take_word)
    }
}
