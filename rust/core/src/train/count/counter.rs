//! What training keeps of a corpus as it is read.

use super::counts::WordCounts;
use super::sample::Sample;
use crate::corpus::Texts;
use crate::pipeline::{Pipeline, Stages};
use crate::runtime::Feed;
use crate::split::{Grammar, Split};
use crate::{Result, Text, Watch};

pub struct Counter {
    /// Tells a feed where it may cut a long text.
    cutter: Pipeline,
    /// Each of them counts all of the text.
    pipelines: Vec<Pipeline>,
    pub counts: WordCounts,
    pub sample: Option<Sample>,
}

impl Counter {
    pub fn new(stages: &Stages, sample: Option<Sample>) -> Result<Self> {
        let cutter = Pipeline::new(stages)?;
        let pipelines = vec![cutter.clone()];
        Ok(Counter { cutter, pipelines, counts: WordCounts::default(), sample })
    }

    /// Counts nothing. A sample joins a text's parts again, so any split can serve to cut them.
    pub fn only_sampling(sample: Sample) -> Result<Self> {
        let stages = Stages { splits: vec![Split::Grammar(Grammar::O200k)], ..Stages::default() };
        Ok(Counter { pipelines: Vec::new(), ..Counter::new(&stages, Some(sample))? })
    }

    /// Also counts the words that the text has where its special tokens are not allowed.
    pub fn with_special_tokens_as_text(stages: &Stages) -> Result<Self> {
        let mut counter = Counter::new(stages, None)?;
        counter.pipelines.push(Pipeline::matching(stages, |token| !token.special, None)?);
        Ok(counter)
    }

    /// What a feed for this counter must cut its text by.
    pub fn pipeline(&self) -> &Pipeline {
        &self.cutter
    }

    /// Whether superwords are to be trained, which takes both the counts and a sample.
    pub fn needs_running_text(&self) -> bool {
        self.sample.is_some() && !self.pipelines.is_empty()
    }

    /// Leaves this counter empty, and returns one with all that it held.
    pub fn take(&mut self) -> Self {
        let (counts, sample) = (std::mem::take(&mut self.counts), self.sample.take());
        Counter { cutter: self.cutter.clone(), pipelines: self.pipelines.clone(), counts, sample }
    }

    pub fn add(&mut self, feed: impl Feed, threads: Option<usize>, watch: &Watch) -> Result<()> {
        self.counts.count(&self.pipelines, feed, self.sample.as_mut(), threads, watch)
    }

    /// For text whose words are counted elsewhere.
    pub fn add_to_sample(
        &mut self,
        feed: impl Feed,
        threads: Option<usize>,
        watch: &Watch,
    ) -> Result<()> {
        self.counts.count(&[], feed, self.sample.as_mut(), threads, watch)
    }

    /// Adds each text as often as it says.
    pub fn add_repeated(&mut self, texts: &[(Text, u64)], watch: &Watch) -> Result<()> {
        if let Some(sample) = &mut self.sample {
            texts.iter().for_each(|&(text, count)| sample.add_repeated(text, count));
        }
        (self.pipelines.iter())
            .try_for_each(|pipeline| self.counts.add_repeated(pipeline, texts.to_vec(), watch))
    }
}

impl Sample {
    /// The words that `stages` find in it. `watch` can cancel this, but is not advanced.
    pub fn count(
        self,
        stages: &Stages,
        threads: Option<usize>,
        watch: &Watch,
    ) -> Result<WordCounts> {
        let goes_on = |_| watch.check().is_ok();
        let (watch, pipeline) = (&Watch::new(&goes_on), &Pipeline::new(stages)?);
        let mut counts = WordCounts::default();
        counts.add_repeated(pipeline, self.repeated(), watch)?;
        let documents: Vec<_> = self.documents().into_iter().map(Text::Bytes).collect();
        let feed = Texts::new(&documents, pipeline);
        counts.count(std::slice::from_ref(pipeline), feed, None, threads, watch)?;
        Ok(counts)
    }
}
