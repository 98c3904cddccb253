//! Reading several lanes at once, and numbering their blocks as one thread would have.
//!
//! No thread is set aside for reading. One that waits for block 7 reads the earliest lane that is
//! free meanwhile, whether or not block 7 will come from there. The lock is held only to claim a
//! lane and to hand in a block.

use std::collections::{BTreeMap, VecDeque};
use std::iter::Peekable;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, ThreadId};

use super::block::FileBlock;
use super::lane::Lane;
use crate::runtime::lock;
use crate::runtime::serial_time::Activity;
use crate::{Result, Watch};

/// How much may lie read, for each thread, while it waits for earlier lanes to end.
const BYTES_AHEAD: usize = 2 << 20;
/// How many blocks a thread keeps in stock for each other thread, when it alone reads a lane.
const BLOCKS_IN_STOCK: u64 = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// Blocks are numbered in the order of the inputs, so later inputs are read only so far ahead.
    Kept,
    /// Blocks are numbered as they are read, and any number of large files can be read at once.
    Any,
}

/// Who may read a lane, and when.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Anyone,
    /// Anyone may, but the last reader goes on while the others need blocks. A decompressor has
    /// megabytes of state in that core's cache, and moving it costs a third of its speed.
    LastReaderFirst,
    /// Only once the lanes before it have ended. A pipe's writer may be waiting for just that.
    InTurn,
    /// The same, and only the calling thread. Python's iterators may be tied to it.
    Caller,
}

pub type Lanes<'a> = Box<dyn Iterator<Item = (Lane<'a>, Access)> + Send + 'a>;

pub struct ReadAhead<'a> {
    state: Mutex<State<'a>>,
    /// Grows when there may be something new for the threads that wait.
    changes: AtomicU64,
    caller: ThreadId,
}

struct State<'a> {
    order: Order,
    upcoming: Peekable<Lanes<'a>>,
    /// The lanes that have been started and whose blocks are not all numbered, by their own number.
    started: BTreeMap<u64, Started<'a>>,
    lanes_started: u64,
    /// The size of the blocks in `started`.
    bytes_ahead: usize,
    numbered: BTreeMap<u64, Result<FileBlock>>,
    blocks_numbered: u64,
    blocks_asked_for: u64,
    spare: Vec<FileBlock>,
    threads: usize,
    /// No more blocks will be numbered.
    ended: bool,
}

struct Started<'a> {
    /// `None` while a thread reads it, and after its end.
    lane: Option<Lane<'a>>,
    access: Access,
    last_reader: ThreadId,
    blocks: VecDeque<Result<FileBlock>>,
    ended: bool,
}

impl<'a> ReadAhead<'a> {
    pub fn new(lanes: Lanes<'a>, order: Order) -> Self {
        let mut upcoming = lanes.peekable();
        let state = State {
            order,
            ended: upcoming.peek().is_none(),
            upcoming,
            started: BTreeMap::new(),
            lanes_started: 0,
            bytes_ahead: 0,
            numbered: BTreeMap::new(),
            blocks_numbered: 0,
            blocks_asked_for: 0,
            spare: Vec::new(),
            threads: 0,
        };
        ReadAhead {
            state: Mutex::new(state),
            changes: AtomicU64::new(0),
            caller: thread::current().id(),
        }
    }

    /// The number of the next block that nobody has asked for, unless there is known to be none.
    pub fn next_number(&self) -> Option<u64> {
        let mut state = lock(&self.state);
        let number = state.blocks_asked_for;
        state.blocks_asked_for += 1;
        (!state.ended || number < state.blocks_numbered).then_some(number)
    }

    pub fn add_thread(&self) {
        lock(&self.state).threads += 1;
    }

    /// A thread leaves only at the end, or once the call has failed. Then nobody may be left
    /// waiting for a block that it was to read.
    pub fn remove_thread(&self) {
        lock(&self.state).ended = true;
        self.changes.fetch_add(1, Relaxed);
    }

    /// Exchanges `block` for the one with this number, which is empty if the inputs end before it.
    pub fn take(&self, number: u64, block: &mut FileBlock, watch: &Watch) -> Result<()> {
        let reader = thread::current().id();
        let mut state = lock(&self.state);
        state.spare.push(std::mem::take(block));
        loop {
            let is_there = state.numbered.contains_key(&number);
            let should_read = !state.ended && (!is_there || state.should_restock(reader));
            if should_read
                && let Some((lane_number, lane)) =
                    Activity::Locked.during(|| state.claim(reader, reader == self.caller))
            {
                state = self.read(state, lane_number, lane, watch);
            } else if let Some(found) = state.numbered.remove(&number) {
                return found.map(|found| *block = found);
            } else if state.ended {
                return Ok(());
            } else {
                let seen = self.changes.load(Relaxed);
                drop(state);
                watch.wait_for(|| (self.changes.load(Relaxed) != seen).then_some(()))?;
                state = lock(&self.state);
            }
        }
    }

    /// Reads one block of a claimed lane, without the lock.
    fn read<'s>(
        &'s self,
        mut state: MutexGuard<'s, State<'a>>,
        lane_number: u64,
        mut lane: Lane<'a>,
        watch: &Watch,
    ) -> MutexGuard<'s, State<'a>> {
        let mut block = state.spare.pop().unwrap_or_default();
        let access = state.started[&lane_number].access;
        let is_shared = matches!(access, Access::Anyone | Access::LastReaderFirst);
        drop(state);
        let activity = if is_shared { Activity::Parallel } else { Activity::Feeding };
        let has_more = watch.check().and_then(|()| activity.during(|| lane.fill(&mut block)));
        let lane = matches!(has_more, Ok(true)).then_some(lane);
        let mut state = lock(&self.state);
        Activity::Locked.during(|| state.hand_in(lane_number, lane, has_more.map(|_| block)));
        self.changes.fetch_add(1, Relaxed);
        state
    }
}

impl<'a> State<'a> {
    fn should_restock(&self, reader: ThreadId) -> bool {
        let is_own = |lane: &Started| {
            lane.last_reader == reader
                && matches!(lane.access, Access::LastReaderFirst | Access::Caller)
        };
        let stock = BLOCKS_IN_STOCK * (self.threads as u64 - 1);
        self.started.values().next().is_some_and(is_own)
            && self.blocks_numbered < self.blocks_asked_for + stock
    }

    /// Takes out the earliest lane that this thread may read now.
    fn claim(&mut self, reader: ThreadId, is_caller: bool) -> Option<(u64, Lane<'a>)> {
        let may_read_ahead = self.bytes_ahead < BYTES_AHEAD * self.threads;
        let may_read = |access, is_first: bool| match access {
            Access::Anyone | Access::LastReaderFirst => is_first || may_read_ahead,
            Access::InTurn => is_first,
            Access::Caller => is_first && is_caller,
        };
        for (index, (&number, started)) in self.started.iter_mut().enumerate() {
            if let Some(lane) = started.lane.take_if(|_| may_read(started.access, index == 0)) {
                started.last_reader = reader;
                return Some((number, lane));
            }
        }
        let is_first = self.started.is_empty();
        let (lane, access) = self.upcoming.next_if(|(_, access)| may_read(*access, is_first))?;
        let started = Started {
            lane: None,
            access,
            last_reader: reader,
            blocks: VecDeque::new(),
            ended: false,
        };
        self.lanes_started += 1;
        self.started.insert(self.lanes_started, started);
        Some((self.lanes_started, lane))
    }

    /// `lane` is `None` if it has ended.
    fn hand_in(&mut self, lane_number: u64, lane: Option<Lane<'a>>, block: Result<FileBlock>) {
        let started = self.started.get_mut(&lane_number).expect("a claimed lane stays started");
        (started.ended, started.lane) = (lane.is_none(), lane);
        match block {
            Ok(block) if block.is_empty() => self.spare.push(block),
            block => {
                self.bytes_ahead += memory_of(&block);
                started.blocks.push_back(block);
            }
        }
        let mut has_turn = true;
        self.started.retain(|_, started| {
            while has_turn
                && !self.ended
                && let Some(block) = started.blocks.pop_front()
            {
                self.bytes_ahead -= memory_of(&block);
                self.ended = block.is_err();
                self.numbered.insert(self.blocks_numbered, block);
                self.blocks_numbered += 1;
            }
            let is_done = started.ended && has_turn;
            has_turn &= started.ended || self.order == Order::Any;
            !is_done
        });
        self.ended |= self.started.is_empty() && self.upcoming.peek().is_none();
    }
}

fn memory_of(block: &Result<FileBlock>) -> usize {
    block.as_ref().map_or(0, |block| block.bytes.len().max(block.size()))
}
