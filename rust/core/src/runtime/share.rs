//! Sharing a feed's blocks among threads.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::thread;

use super::feed::Feed;
use super::in_order::InOrder;
use super::lock;
use super::pool::broadcast_watched;
use super::serial_time::Activity;
use super::threads::thread_count;
use super::watch::Watch;
use crate::{Error, Part, Result};

/// Bounds the memory of results that wait for a slow block.
const BACKLOG_PER_THREAD: usize = 3;

/// The threads' common view of a feed.
pub struct Blocks<'a, F> {
    /// With the number of the next block.
    feed: Mutex<(F, u64)>,
    /// The error of the earliest block that failed, so that it does not depend on timing.
    failure: Mutex<Option<(u64, Error)>>,
    /// Set by an error or a panic. No more blocks are taken, and nobody waits for one.
    stopped: AtomicBool,
    threads: usize,
    watch: &'a Watch<'a>,
}

/// Runs `work` on up to `threads` threads, with each thread's index and the blocks to draw from.
/// Returns the number of blocks. A panic on any thread stops the others, and is raised here.
pub fn share<F: Feed>(
    feed: F,
    threads: Option<usize>,
    watch: &Watch,
    work: impl Fn(usize, &Blocks<F>) -> Result<()> + Sync,
) -> Result<u64> {
    let blocks = Blocks {
        feed: Mutex::new((feed, 0)),
        failure: Mutex::new(None),
        stopped: AtomicBool::new(false),
        threads: thread_count(threads),
        watch,
    };
    broadcast_watched(Some(blocks.threads), watch, &|thread| {
        let _guard = StopOnPanic(&blocks.stopped);
        work(thread, &blocks).unwrap_or_else(|error| blocks.fail(u64::MAX, error));
    });
    let count = lock(&blocks.feed).1;
    lock(&blocks.failure).take().map_or(Ok(count), |(_, error)| Err(error))
}

struct StopOnPanic<'a>(&'a AtomicBool);

impl Drop for StopOnPanic<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.store(true, Relaxed);
        }
    }
}

impl<F: Feed> Blocks<'_, F> {
    /// Calls `take` with this thread's blocks and their numbers until none is left or one fails.
    pub fn for_each(&self, mut take: impl FnMut(u64, &[Part]) -> Result<()>) {
        let mut block = F::Block::default();
        while let Some((number, used)) = self.fill(&mut block) {
            let outcome = F::parts(&mut block).and_then(|parts| {
                take(number, &parts)?;
                self.watch.advance(used);
                self.watch.check()
            });
            outcome.unwrap_or_else(|error| self.fail(number, error));
        }
    }

    /// Like [`Blocks::for_each`], but each block's result goes on to `queue`.
    pub fn map_into<T: Default, P>(
        &self,
        queue: &InOrder<T, P>,
        result: &mut T,
        mut make: impl FnMut(u64, &[Part], &mut T) -> Result<()>,
    ) {
        let may_go_on =
            || self.stopped.load(Relaxed) || queue.backlog() <= BACKLOG_PER_THREAD * self.threads;
        self.for_each(|number, parts| {
            make(number, parts, result)?;
            queue.deliver(number, result)?;
            self.watch.wait_for(|| may_go_on().then_some(()))
        });
    }

    /// The next block's number and the input that it used, or `None` if there is no more to do.
    fn fill(&self, block: &mut F::Block) -> Option<(u64, u64)> {
        let (feed, next) = &mut *self.lock_feed().filter(|_| !self.stopped.load(Relaxed))?;
        let number = *next;
        let filled = Activity::Feeding.during(|| feed.fill(block));
        let used = filled.map_err(|error| self.fail(number, error)).ok()??;
        *next += 1;
        Some((number, used))
    }

    /// `None` after Ctrl-C, or after a panic in the feed.
    fn lock_feed(&self) -> Option<MutexGuard<'_, (F, u64)>> {
        if !self.watch.is_observed_here() {
            return Activity::Waiting.during(|| self.feed.lock().ok());
        }
        // The thread that holds the feed may be stuck on a pipe, and only this one hears Ctrl-C.
        let waited = self.watch.wait_for(|| match self.feed.try_lock() {
            Err(TryLockError::WouldBlock) => None,
            locked => Some(locked.ok()),
        });
        waited.map_err(|error| self.fail(u64::MAX, error)).ok()?
    }

    fn fail(&self, number: u64, error: Error) {
        self.stopped.store(true, Relaxed);
        let mut failure = lock(&self.failure);
        if failure.as_ref().is_none_or(|(earliest, _)| number < *earliest) {
            *failure = Some((number, error));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::atomic::AtomicU64;
    use std::time::Duration;

    use super::*;

    const THREADS: [usize; 3] = [1, 2, 16];

    /// Blocks without text. Each calls `on_fill` with its number.
    struct Numbers<C>(Range<u64>, C);

    impl<C: FnMut(u64) -> Result<()> + Send> Feed for Numbers<C> {
        type Block = ();

        fn fill(&mut self, _: &mut ()) -> Result<Option<u64>> {
            self.0.next().map(|number| self.1(number).map(|()| 1)).transpose()
        }

        fn parts(_: &mut ()) -> Result<Vec<Part<'_>>> {
            Ok(Vec::new())
        }
    }

    /// The numbers of `count` blocks as they leave the queue.
    fn run(
        count: u64,
        threads: usize,
        work: impl Fn(u64) -> Result<()> + Sync,
    ) -> Result<Vec<u64>> {
        let mut seen = Vec::new();
        let queue = InOrder::new(|&number| {
            seen.push(number);
            Ok(())
        });
        share(Numbers(0..count, |_| Ok(())), Some(threads), &Watch::default(), |_, blocks| {
            blocks.map_into(&queue, &mut 0, |number, _, result| {
                *result = number;
                work(number)
            });
            Ok(())
        })?;
        drop(queue);
        Ok(seen)
    }

    fn pause() {
        thread::sleep(Duration::from_millis(20));
    }

    #[test]
    fn results_keep_their_order_and_few_wait_for_a_slow_block() {
        for threads in THREADS {
            let begun = AtomicU64::new(0);
            let seen = run(2000, threads, |number| {
                begun.fetch_add(1, Relaxed);
                if number == 0 {
                    pause();
                    assert!(begun.load(Relaxed) as usize <= (BACKLOG_PER_THREAD + 2) * threads);
                }
                Ok(())
            });
            assert_eq!(seen.unwrap(), (0..2000).collect::<Vec<_>>());
        }
    }

    #[test]
    fn the_earliest_error_wins_though_it_comes_last() {
        for threads in THREADS {
            let outcome = run(u64::MAX, threads, |number| {
                if number == 5 {
                    pause();
                }
                if number < 5 { Ok(()) } else { Err(Error::Malformed(number.to_string())) }
            });
            assert_eq!(outcome.unwrap_err().to_string(), "5");
        }
    }

    #[test]
    fn a_panic_in_one_block_of_an_endless_job_reaches_the_caller() {
        for threads in THREADS {
            let panic_at_100 = |number| if number == 100 { panic!("injected") } else { Ok(()) };
            let in_work = catch_unwind(|| run(u64::MAX, threads, panic_at_100));
            let in_feed = catch_unwind(AssertUnwindSafe(|| {
                let feed = Numbers(0..u64::MAX, panic_at_100);
                share(feed, Some(threads), &Watch::default(), |_, blocks| {
                    blocks.for_each(|_, _| Ok(()));
                    Ok(())
                })
            }));
            for payload in [in_work.unwrap_err(), in_feed.unwrap_err()] {
                assert_eq!(payload.downcast_ref(), Some(&"injected"));
            }
            assert_eq!(run(3, threads, |_| Ok(())).unwrap(), [0, 1, 2]);
        }
    }

    #[test]
    fn the_caller_hears_ctrl_c_while_a_helper_is_stuck_in_the_feed() {
        let watch = Watch::new(&|_| false);
        let is_stuck = AtomicBool::new(false);
        let feed = Numbers(0..1, |_| {
            is_stuck.store(true, Relaxed);
            watch.wait_for(|| None)
        });
        let outcome = share(feed, Some(2), &watch, |thread, blocks| {
            while thread == 0 && !is_stuck.load(Relaxed) {
                thread::yield_now();
            }
            blocks.for_each(|_, _| Ok(()));
            Ok(())
        });
        assert!(matches!(outcome, Err(Error::Interrupted)));
    }
}
