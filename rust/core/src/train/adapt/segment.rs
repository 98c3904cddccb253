//! A corpus's distinct words as a tokenizer encodes them.

use std::sync::Mutex;

use crate::model::merging::lanes::WIDTH;
use crate::model::merging::{Merged, merge_each};
use crate::model::{Id, Kind, Model, Spec, Unknown};
use crate::pipeline::{Seams, Stages};
use crate::runtime::{broadcast_watched, lock};
use crate::train::count::WordCounts;
use crate::{Result, Watch};

pub struct Segmenter {
    model: Model,
    seams: Option<Seams>,
}

/// The ids of words, in no fixed order.
pub struct Segmented(Vec<Portion>);

/// What one thread made.
#[derive(Default)]
struct Portion {
    ids: Vec<Id>,
    /// For each word, where its ids end, and its count.
    words: Vec<(usize, u64)>,
}

impl Segmenter {
    /// What the vocabulary cannot spell is no error here: it becomes an id past the vocabulary.
    pub fn new(spec: Spec) -> Result<Self> {
        let mut spec = Spec { stages: Stages::default(), ..spec };
        if spec.unknown == Unknown::Error {
            spec.unknown = Unknown::Token { id: spec.vocab.push(b"?", Kind::Added)?, fuse: false };
        }
        let model = Model::new(spec)?;
        Ok(Segmenter { seams: model.merges_stop_at_seams().then(|| model.spec().seams()), model })
    }

    pub fn segment(
        &self,
        counts: &WordCounts,
        threads: Option<usize>,
        watch: &Watch,
    ) -> Result<Segmented> {
        let (shards, portions) = (Mutex::new(counts.shards()), Mutex::new(Vec::new()));
        broadcast_watched(threads, watch, &|_| {
            let words = std::iter::from_fn(|| lock(&shards).next()).flatten();
            let portion = self.segment_words(words, watch);
            lock(&portions).push(portion);
        });
        lock(&portions).drain(..).collect::<Result<_>>().map(Segmented)
    }

    fn segment_words<'a>(
        &self,
        words: impl Iterator<Item = (&'a [u8], u64)>,
        watch: &Watch,
    ) -> Result<Portion> {
        // The last fragment of a word is tagged with the word and its count.
        let fragments = words.flat_map(|(word, count)| {
            let mut rest = word;
            std::iter::from_fn(move || {
                let fragment = rest.split_off(..self.first_fragment(rest)?)?;
                Some((rest.is_empty().then_some((word, count)), fragment))
            })
        });
        let (spec, mut portion) = (self.model.spec(), Portion::default());
        merge_each(&self.model, fragments, watch, |ended, Merged { ids, .. }| {
            portion.ids.extend_from_slice(ids);
            let Some((word, count)) = ended else { return };
            if spec.ignore_merges
                && let Some(token) = spec.vocab.find(word)
            {
                portion.ids.truncate(portion.words.last().map_or(0, |&(end, _)| end));
                portion.ids.push(token);
            }
            portion.words.push((portion.ids.len(), count));
        })?;
        Ok(portion)
    }

    /// How much of `text` to merge at once: up to a seam, and so little that it fits a lane if the
    /// seams allow. `None` if nothing is left.
    fn first_fragment(&self, text: &[u8]) -> Option<usize> {
        let seam = self.seams.as_ref().filter(|_| text.len() > WIDTH).and_then(|seams| {
            let mut places = (1..=WIDTH).rev().chain(WIDTH + 1..text.len());
            places.find(|&at| seams.lies_between(text[at - 1], text[at]))
        });
        (!text.is_empty()).then_some(seam.unwrap_or(text.len()))
    }
}

impl Segmented {
    /// Each word's ids and its count.
    pub fn iter(&self) -> impl Iterator<Item = (&[Id], u64)> {
        self.0.iter().flat_map(|Portion { ids, words }| {
            let starts = [0].into_iter().chain(words.iter().map(|&(end, _)| end));
            starts.zip(words).map(|(start, &(end, count))| (&ids[start..end], count))
        })
    }
}
