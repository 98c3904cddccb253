//! Files, and rows from the host, as a feed.

use std::sync::Arc;

use super::block::FileBlock;
use super::file_range::{Compression, FileRange, Layout, Origin};
use super::lane::{FileRanges, Lane};
use super::read_ahead::{Access, Order, ReadAhead};
use super::reading::Reading;
use super::rows::Rows;
use super::survey;
use crate::pipeline::Pipeline;
use crate::runtime::Feed;
use crate::{Part, Result};

/// Small files share a lane until it has so many blocks.
const BLOCKS_OF_SMALL_FILES: u64 = 4;
const MOST_FILES_IN_LANE: usize = 256;
/// A plain file whose documents can be found from anywhere is divided into lanes of so many blocks.
const BLOCKS_OF_STRETCH: u64 = 8;

pub enum Input<'a> {
    File(FileRange),
    /// Rows that any thread may read.
    Table(Box<dyn Rows + 'a>),
    /// Rows that only the calling thread may read.
    Iterator(Box<dyn Rows + 'a>),
}

/// [`Feed::fill`] only gives a thread a block's number. The reading happens in [`Feed::parts`],
/// where several threads can be at once.
pub struct Files<'a>(Arc<Shared<'a>>);

struct Shared<'a> {
    lanes: ReadAhead<'a>,
    reading: Reading<'a>,
}

/// One thread's block, and the number of the one that it gets next.
#[derive(Default)]
pub struct Ticket<'a> {
    shared: Option<Arc<Shared<'a>>>,
    number: u64,
    block: FileBlock,
}

impl<'a> Files<'a> {
    /// Call this on the thread that may read an [`Input::Iterator`].
    pub fn new(
        inputs: Vec<Input<'a>>,
        reading: Reading<'a>,
        pipeline: &'a Pipeline,
        order: Order,
    ) -> Self {
        let lanes = Box::new(LanePlan {
            inputs: inputs.into_iter().peekable(),
            divided: None,
            reading: reading.clone(),
            pipeline,
        });
        Files(Arc::new(Shared { lanes: ReadAhead::new(lanes, order), reading }))
    }
}

impl<'a> Feed for Files<'a> {
    type Block = Ticket<'a>;

    fn fill(&mut self, ticket: &mut Ticket<'a>) -> Result<Option<u64>> {
        ticket.shared.get_or_insert_with(|| {
            self.0.lanes.add_thread();
            self.0.clone()
        });
        let Some(number) = self.0.lanes.next_number() else { return Ok(None) };
        ticket.number = number;
        // Reading reports its own progress.
        Ok(Some(0))
    }

    fn parts<'b>(ticket: &'b mut Ticket<'a>) -> Result<Vec<Part<'b>>> {
        let Shared { lanes, reading } = ticket.shared.as_deref().expect("`fill` comes first");
        lanes.take(ticket.number, &mut ticket.block, reading.watch)?;
        ticket.block.parts(reading)
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.shared.iter().for_each(|shared| shared.lanes.remove_thread());
    }
}

/// Makes lanes of the inputs. That happens under a lock, so it touches no file.
struct LanePlan<'a> {
    inputs: std::iter::Peekable<std::vec::IntoIter<Input<'a>>>,
    /// A large file, and how far it has been given out.
    divided: Option<(FileRange, u64)>,
    reading: Reading<'a>,
    pipeline: &'a Pipeline,
}

impl<'a> Iterator for LanePlan<'a> {
    type Item = (Lane<'a>, Access);

    fn next(&mut self) -> Option<Self::Item> {
        let (reading, pipeline) = (self.reading.clone(), Some(self.pipeline));
        let (file_ranges, access) = match self.divided.take() {
            Some((file_range, from)) => (self.stretch(file_range, from), Access::Anyone),
            None => match self.inputs.next()? {
                Input::Table(rows) => {
                    return Some((Lane::of_rows(rows, reading, pipeline), Access::LastReaderFirst));
                }
                Input::Iterator(rows) => {
                    return Some((Lane::of_rows(rows, reading, pipeline), Access::Caller));
                }
                Input::File(pipe) if pipe.is_pipe() => (listed(vec![pipe]), Access::InTurn),
                Input::File(large) if self.should_divide(&large) => {
                    let from = large.start;
                    (self.stretch(large, from), Access::Anyone)
                }
                Input::File(plain) if plain.compression == Compression::None => {
                    (self.with_next_files(plain), Access::Anyone)
                }
                Input::File(first) => (self.with_next_files(first), Access::LastReaderFirst),
            },
        };
        Some((Lane::of_files(file_ranges, reading, pipeline), access))
    }
}

impl<'a> LanePlan<'a> {
    fn stretch_bytes(&self) -> u64 {
        BLOCKS_OF_STRETCH * self.reading.block_bytes as u64
    }

    fn should_divide(&self, file_range: &FileRange) -> bool {
        file_range.size > 2 * self.stretch_bytes()
            && matches!(file_range.origin, Origin::File { .. })
            && file_range.compression == Compression::None
            && !matches!(file_range.layout, Layout::Whole | Layout::Csv(..))
    }

    fn stretch(&mut self, file_range: FileRange, from: u64) -> FileRanges<'a> {
        let to = Some(from + self.stretch_bytes());
        let to = to.filter(|&to| to < file_range.start + file_range.size);
        self.divided = to.map(|to| (file_range.clone(), to));
        let reading = self.reading.clone();
        let find = move || survey::stretch(&file_range, from, to, &reading).transpose();
        Box::new(std::iter::once_with(find).flatten())
    }

    fn with_next_files(&mut self, first: FileRange) -> FileRanges<'a> {
        let most = BLOCKS_OF_SMALL_FILES * self.reading.block_bytes as u64;
        let (mut size, mut file_ranges) = (first.size, vec![first]);
        while file_ranges.len() < MOST_FILES_IN_LANE
            && let Some(Input::File(next)) = self.inputs.next_if(|input| {
                matches!(input, Input::File(next) if size + next.size <= most
                    && matches!(next.origin, Origin::File { .. }))
            })
        {
            size += next.size;
            file_ranges.push(next);
        }
        listed(file_ranges)
    }
}

pub(super) fn listed<'a>(file_ranges: Vec<FileRange>) -> FileRanges<'a> {
    Box::new(file_ranges.into_iter().map(Ok))
}
