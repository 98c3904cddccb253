//! Text to ids. The model is shared; caches and scratch space belong to workers.

mod batch;
mod bpe;
mod cache;
mod call;
pub mod chat;
pub mod chunks;
pub mod classic;
pub mod each;
mod inputs;
mod options;
mod pipelines;
mod rows;
mod trace;
mod trim;
pub mod usage;
mod waiting;
mod words;
mod worker;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use atomic_refcell::AtomicRefCell;

pub use batch::{Batch, NO_INDEX};
pub use inputs::{Arrangement, Detail, Inputs, Side, Truncation};
pub use options::{Allowed, Dropout, Options};

use crate::corpus::Texts;
use crate::model::{Id, Model, Template};
use crate::pipeline::{Mark, Pipeline};
use crate::runtime::{Feed, InOrder, join, most_threads, share, thread_count};
use crate::{Error, Part, Result, Text, Watch};
use batch::{Joiner, OpenDocument, Place};
use call::Call;
use pipelines::Pipelines;
use rows::Rows;
use trim::Spaces;
use words::Lexicon;
use worker::Worker;

/// Below this many stored units of text, a second thread costs more than it gives.
pub const WORTH_THREADS: usize = 8 << 10;

static NO_TEMPLATE: Template = Template::EMPTY;

/// Made when a thread first needs it.
type Workplace = Option<Box<(Worker, Rows)>>;

pub struct Encoder {
    lexicon: Lexicon,
    pipelines: Pipelines,
    spaces: Spaces,
    /// A thread takes the first free one from its own index on. They are only ever tried, so no
    /// call waits for another, nor for a thread that a `fork` left behind.
    workers: Vec<AtomicRefCell<Workplace>>,
}

impl Encoder {
    pub fn new(model: Arc<Model>) -> Result<Self> {
        let lexicon = Lexicon::new(model);
        let primed = |thread| {
            (thread < thread_count(None))
                .then(|| Box::new((Worker::primed(&lexicon), Rows::default())))
        };
        // The first two serve most calls, so they are made ready now.
        let (first, (pipelines, second)) =
            join(|| primed(0), || (Pipelines::new(&lexicon.model), primed(1)));
        let mut workers = vec![AtomicRefCell::new(first), AtomicRefCell::new(second)];
        workers.resize_with(2 * most_threads(), AtomicRefCell::default);
        Ok(Encoder { pipelines: pipelines?, spaces: Spaces::default(), lexicon, workers })
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.lexicon.model
    }

    /// Runs `work` with the pipeline that these options use, for a feed to cut its text by.
    #[inline(always)]
    pub fn with_pipeline<T>(
        &self,
        options: &Options,
        work: impl FnOnce(&Pipeline) -> Result<T>,
    ) -> Result<T> {
        self.pipelines.with(self.model(), &options.allowed_special, work)
    }

    #[inline(always)]
    fn template(&self, options: &Options) -> &Template {
        if options.add_special_tokens { &self.model().spec().template } else { &NO_TEMPLATE }
    }

    #[inline(always)]
    fn call<T>(
        &self,
        options: &Options,
        watch: &Watch,
        work: impl FnOnce(&Call) -> Result<T>,
    ) -> Result<T> {
        let template = self.template(options);
        options.room_beside(template.before.len() + template.after.len())?;
        self.with_pipeline(
            options,
            #[inline(always)]
            |pipeline| {
                work(&Call {
                    lexicon: &self.lexicon,
                    pipeline,
                    template,
                    options,
                    traced: false,
                    watch,
                })
            },
        )
    }

    #[inline(always)]
    fn with_worker<T>(&self, thread: usize, work: impl FnOnce(&mut Worker, &mut Rows) -> T) -> T {
        let mut own = self.workers.iter().skip(thread).find_map(|cell| cell.try_borrow_mut().ok());
        // It is out of its cell meanwhile, so that a panic leaves nothing half done there.
        let mut workplace = own.as_mut().and_then(|own| own.take()).unwrap_or_else(new_workplace);
        let (worker, rows) = &mut *workplace;
        let result = work(worker, rows);
        rows.shrink();
        if let Some(own) = &mut own {
            **own = Some(workplace);
        }
        result
    }

    /// Encodes one text on this thread, and lends its ids to `take`.
    #[inline]
    pub fn encode_here<T>(
        &self,
        text: Text,
        options: &Options,
        watch: &Watch,
        take: impl FnOnce(&[Id]) -> T,
    ) -> Result<T> {
        self.call(options, watch, |call| {
            self.with_worker(0, |worker, rows| {
                worker.encode(call, &[Part::whole(text)], 0, rows)?;
                Ok(take(rows.ids()))
            })
        })
    }

    pub fn encode_batch(
        &self,
        texts: &[Text],
        options: &Options,
        threads: Option<usize>,
        watch: &Watch,
    ) -> Result<Batch> {
        self.call(options, watch, |call| self.encode_texts(call, texts, threads))
    }

    fn encode_texts(&self, call: &Call, texts: &[Text], threads: Option<usize>) -> Result<Batch> {
        let size: usize = texts.iter().map(|text| text.len()).sum();
        let most = call.options.max_length.unwrap_or(usize::MAX).saturating_mul(texts.len());
        let joiner = Joiner::with_capacity(texts.len(), most.min(size / 2), call.traced);
        let mut open = OpenDocument::default();
        let queue = InOrder::placing(
            |rows| Ok(joiner.reserve(rows, &mut open)),
            |place: Place, rows| {
                place.fill(rows);
                Ok(())
            },
        );
        self.run(call, feed_of(texts, call), threads_for(size, threads), queue)?;
        Ok(joiner.finish())
    }

    /// Encodes a feed of any size, cut by [`Encoder::with_pipeline`], in bounded memory. `sink` gets
    /// the ids in order, a block at a time, with the ends of the documents that close among them.
    pub fn encode_feed(
        &self,
        feed: impl Feed,
        options: &Options,
        threads: Option<usize>,
        watch: &Watch,
        sink: impl FnMut(&[Id], &[usize]) -> Result<()> + Send,
    ) -> Result<()> {
        self.encode_feed_placing(feed, options, threads, watch, sink, |(), _, _| Ok(()))
    }

    /// Like [`Encoder::encode_feed`], for output that can be written in parallel: `reserve` finds
    /// each block's place in order, and `write` follows on any thread.
    pub fn encode_feed_placing<P: Send>(
        &self,
        feed: impl Feed,
        options: &Options,
        threads: Option<usize>,
        watch: &Watch,
        mut reserve: impl FnMut(&[Id], &[usize]) -> Result<P> + Send,
        write: impl Fn(P, &[Id], &[usize]) -> Result<()> + Sync,
    ) -> Result<()> {
        if options.max_length.is_some() || options.dropout.is_some() {
            return Err(Error::Unsupported("max_length or dropout on a stream of text".into()));
        }
        let queue = InOrder::placing(
            |rows: &Rows| reserve(rows.ids(), &rows.ends),
            |place, rows| write(place, rows.ids(), &rows.ends),
        );
        self.call(options, watch, |call| self.run(call, feed, threads, queue))
    }

    fn run<P: Send>(
        &self,
        call: &Call,
        feed: impl Feed,
        threads: Option<usize>,
        queue: InOrder<Rows, P>,
    ) -> Result<()> {
        share(feed, threads, call.watch, |thread, blocks| {
            self.with_worker(thread, |worker, rows| {
                blocks.map_into(&queue, rows, |number, parts, rows| {
                    worker.encode(call, parts, number, rows)
                });
            });
            Ok(())
        })
        .map(drop)
    }

    /// The ids of another vocabulary's token, taken as one word of normalized text.
    pub fn pieces(&self, token: &[u8]) -> Result<Vec<Id>> {
        match self.model().spec().vocab.find(token) {
            Some(id) => Ok(vec![id]),
            None => self.lexicon.cut(token),
        }
    }

    /// The number of ids that `text` encodes to.
    pub fn count(
        &self,
        text: Text,
        options: &Options,
        threads: Option<usize>,
        watch: &Watch,
    ) -> Result<usize> {
        if options.max_length.is_some() {
            return self.encode_here(text, options, watch, <[Id]>::len);
        }
        self.call(options, watch, |call| {
            let total = AtomicUsize::new(call.template.before.len() + call.template.after.len());
            let count_parts = |worker: &mut Worker, parts: &[Part]| {
                worker.for_each_page(call, parts, 0, |words, encoder| {
                    let added = words
                        .marks
                        .iter()
                        .filter(|(_, mark)| matches!(mark, Mark::Token(..)))
                        .count();
                    let merged: usize =
                        encoder.encoded[..words.len()].iter().map(|encoded| encoded.len()).sum();
                    total.fetch_add(added + merged, Ordering::Relaxed);
                    true
                })
            };
            if text.len() < WORTH_THREADS {
                self.with_worker(0, |worker, _| count_parts(worker, &[Part::whole(text)]))?;
            } else {
                share(
                    feed_of(&[text], call),
                    threads_for(text.len(), threads),
                    watch,
                    |thread, blocks| {
                        self.with_worker(thread, |worker, _| {
                            blocks.for_each(|_, parts| count_parts(worker, parts))
                        });
                        Ok(())
                    },
                )?;
            }
            Ok(total.into_inner())
        })
    }
}

#[cold]
#[inline(never)]
fn new_workplace() -> Box<(Worker, Rows)> {
    Box::default()
}

/// No more threads than a text of this size keeps busy.
fn threads_for(size: usize, threads: Option<usize>) -> Option<usize> {
    Some(thread_count(threads).min(size / (WORTH_THREADS / 2)))
}

fn feed_of<'a>(texts: &'a [Text<'a>], call: &Call<'a>) -> Texts<'a> {
    if call.options.dropout.is_some() {
        Texts::one_by_one(texts)
    } else if call.may_cut() && call.options.max_length.is_none() {
        Texts::new(texts, call.pipeline)
    } else {
        Texts::uncut(texts)
    }
}
