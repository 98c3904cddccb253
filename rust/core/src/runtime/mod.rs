//! Threads, results in order, progress and cancelling.
//!
//! [`share`] is the usual way in: threads take blocks from a [`Feed`], work on them, and hand the
//! results to an [`InOrder`]. The thread that made the call always works too.
//!
//! A process may `fork` at any moment, and the child inherits each lock as it was, without the
//! thread that would release it. So a lock that outlives a call is only ever tried, and what is
//! built on first use lives in a `once_cell::race` cell, for which no thread waits.

mod feed;
mod gather;
mod in_order;
mod pool;
pub mod serial_time;
mod share;
mod shared_vec;
mod threads;
mod watch;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use feed::Feed;
pub use gather::gather;
pub use in_order::InOrder;
pub use pool::{broadcast, broadcast_watched, join, stop_threads};
pub use share::{Blocks, share};
pub use shared_vec::{SharedVec, Slot};
pub use threads::{most_threads, set_default_threads, thread_count};
pub use watch::Watch;

/// Ignores poisoning: [`broadcast`] raises the panic that caused it, which needs no second report.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
