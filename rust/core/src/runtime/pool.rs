//! The helper threads. The caller always works too, and never waits for a helper to wake up.
//!
//! Work is lent to the helpers with `unsafe`, because rayon's safe scope cannot return until every
//! task that it spawned has run, even one that has nothing left to do. Measured on two cores, for a
//! call that encodes 32 kB: 39 µs either way, but while another thread's long call has the helpers,
//! 0.3 to 0.5 ms with the loan and 260 ms with the scope.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

use super::lock;
use super::serial_time::Activity;
use super::threads::thread_count;
use super::watch::{Watch, poll};

/// How long a helper stays awake for more: without this, calls on 32 kB take a third longer.
const LINGER: Duration = Duration::from_micros(300);

struct Pool {
    helpers: ThreadPool,
    /// Dropped after `helpers`, which tells the threads to end.
    _threads: JoinOnDrop,
    /// Threads do not survive `fork`, so a child makes its own pool.
    process: u32,
}

struct JoinOnDrop(Vec<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|thread| drop(thread.join()));
    }
}

static POOL: Mutex<Option<Arc<Pool>>> = Mutex::new(None);

/// Runs `change` on this process's pool, unless its lock stays taken, as it does in a child that
/// was forked while another thread held it.
fn with_pool<T>(change: impl FnOnce(&mut Option<Arc<Pool>>) -> Option<T>) -> Option<T> {
    let mut pool =
        (0..100).find_map(|_| POOL.try_lock().inspect_err(|_| thread::yield_now()).ok())?;
    std::mem::forget(pool.take_if(|pool| pool.process != std::process::id()));
    change(&mut pool)
}

/// A pool with enough helpers for a call on `threads` threads, or `None` if the system gives none.
/// A smaller pool is replaced, and ends with the last call that uses it.
fn pool_for(threads: usize) -> Option<Arc<Pool>> {
    with_pool(|pool| {
        if pool.as_ref().is_none_or(|pool| pool.helpers.current_num_threads() < threads - 1) {
            *pool = Some(Arc::new(Pool::new(threads.max(thread_count(None)) - 1)?));
        }
        pool.clone()
    })
}

impl Pool {
    fn new(size: usize) -> Option<Pool> {
        let mut threads = JoinOnDrop(Vec::new());
        let builder = ThreadPoolBuilder::new().num_threads(size).spawn_handler(|helper| {
            threads.0.push(thread::Builder::new().name("pairloom".into()).spawn(|| helper.run())?);
            Ok(())
        });
        Some(Pool {
            helpers: builder.build().ok()?,
            _threads: threads,
            process: std::process::id(),
        })
    }
}

/// Ends the helpers if they are idle, so that a process can `fork` with no other thread running.
pub fn stop_threads() {
    with_pool(|pool| pool.take_if(|pool| Arc::strong_count(pool) == 1));
}

/// Runs `work(0)` here, and `work(1)`, `work(2)` and so on on the helpers that get to it before
/// that returns. So `work` draws its tasks from a common supply. A panic on any of the threads is
/// raised here, once all have left `work`.
pub fn broadcast(threads: Option<usize>, work: impl Fn(usize) + Sync) {
    broadcast_watched(threads, &Watch::default(), &work);
}

/// Runs `first` on this thread, and `second` at the same time if the process may use two threads
/// and a helper is free.
pub fn join<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    let (second, mut first_result, second_result) =
        (Mutex::new(Some(second)), None, Mutex::new(None));
    let attempt_second = |_| {
        let task = lock(&second).take();
        if let Some(task) = task {
            *lock(&second_result) = Some(task());
        }
    };
    with_helpers(thread_count(None).min(2), &Watch::default(), &attempt_second, || {
        first_result = Some(first());
        attempt_second(0);
    });
    first_result.zip(lock(&second_result).take()).expect("this thread runs what no helper took")
}

/// The top bit of [`Loan::state`].
const CLOSED: usize = !(usize::MAX >> 1);

/// A closure on the caller's stack, lent to the helpers until the caller closes the loan.
struct Loan {
    work: *const (dyn Fn(usize) + Sync),
    /// The number of helpers inside `work`, and [`CLOSED`] once no more may enter.
    state: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: `work` points to a `Sync` closure and is only ever used as a shared reference.
unsafe impl Send for Loan {}
// SAFETY: as for `Send`.
unsafe impl Sync for Loan {}

/// Like [`broadcast`], and checks `watch` while the caller waits for the last helpers.
pub fn broadcast_watched(threads: Option<usize>, watch: &Watch, work: &(dyn Fn(usize) + Sync)) {
    with_helpers(thread_count(threads), watch, work, || work(0));
}

/// Like [`broadcast_watched`], with work of its `own` for this thread.
pub(super) fn with_helpers(
    threads: usize,
    watch: &Watch,
    work: &(dyn Fn(usize) + Sync),
    own: impl FnOnce(),
) {
    let Some(pool) = (threads > 1).then(|| pool_for(threads)).flatten() else { return own() };
    // SAFETY: only the lifetime changes. The pointer is followed only by a helper counted in
    // `state`, and this function does not return or unwind until the loan is closed with none in it.
    let erased = unsafe {
        std::mem::transmute::<&(dyn Fn(usize) + Sync), *const (dyn Fn(usize) + Sync)>(work)
    };
    let loan = Arc::new(Loan { work: erased, state: AtomicUsize::new(0), panic: Mutex::new(None) });
    loan.catch_panic(|| {
        for thread in 1..threads {
            let loan = Arc::clone(&loan);
            pool.helpers.spawn(move || loan.help(thread));
        }
        Activity::Parallel.during(own);
    });
    loan.state.fetch_or(CLOSED, Ordering::AcqRel);
    poll(|| {
        // Only this thread hears Ctrl-C; the helpers see it at their own next check.
        loan.catch_panic(|| drop(watch.check()));
        (loan.state.load(Ordering::Acquire) == CLOSED).then_some(())
    });
    if let Some(payload) = lock(&loan.panic).take() {
        panic::resume_unwind(payload);
    }
}

impl Loan {
    fn catch_panic(&self, work: impl FnOnce()) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) {
            lock(&self.panic).get_or_insert(payload);
        }
    }

    fn help(&self, thread: usize) {
        let enter = |state| (state & CLOSED == 0).then_some(state + 1);
        if self.state.fetch_update(Ordering::AcqRel, Ordering::Acquire, enter).is_ok() {
            // SAFETY: this helper is counted in `state`, so the caller still holds the closure.
            let work = || unsafe { (*self.work)(thread) };
            self.catch_panic(|| Activity::Parallel.during(work));
            self.state.fetch_sub(1, Ordering::AcqRel);
        }
        Activity::Waiting.during(linger);
    }
}

fn linger() {
    thread_local!(static LINGERING: Cell<bool> = const { Cell::new(false) });
    // Work that is taken up below runs inside this call, and must not nest another.
    if !LINGERING.replace(true) {
        let mut idle_since = Instant::now();
        while idle_since.elapsed() < LINGER {
            match rayon::yield_now() {
                Some(Yield::Executed) => idle_since = Instant::now(),
                _ => thread::yield_now(),
            }
        }
        LINGERING.set(false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_helper_is_in_the_work_once_the_call_has_returned() {
        for round in 0..300 {
            let inside = AtomicUsize::new(0);
            broadcast(Some(4), |_| {
                inside.fetch_add(1, Ordering::SeqCst);
                thread::yield_now();
                inside.fetch_sub(1, Ordering::SeqCst);
            });
            assert_eq!(inside.load(Ordering::SeqCst), 0);
            if round % 50 == 0 {
                stop_threads();
            }
        }
    }

    #[test]
    fn calls_nest() {
        let nested = join(|| join(|| 1, || 2), || join(|| 3, || 4));
        assert_eq!(nested, ((1, 2), (3, 4)));
    }
}
