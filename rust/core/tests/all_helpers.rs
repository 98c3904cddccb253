//! Tests that wait for every helper. They have a process of their own, since a call gets no helper
//! while another thread is replacing the pool.

use std::sync::{Barrier, Mutex};
use std::thread;

use pairloom_core::runtime::{broadcast, join, lock, thread_count};

/// Two tests that each wait for all helpers at once could wait for each other.
static ALL_HELPERS: Mutex<()> = Mutex::new(());

#[test]
fn more_threads_than_cores_really_run_at_once() {
    let _alone = lock(&ALL_HELPERS);
    let threads = thread_count(None) + 5;
    let (all_arrived, indices) = (Barrier::new(threads), Mutex::new(Vec::new()));
    broadcast(Some(threads), |thread| {
        all_arrived.wait();
        lock(&indices).push(thread);
    });
    lock(&indices).sort_unstable();
    assert_eq!(*lock(&indices), (0..threads).collect::<Vec<_>>());
}

#[test]
fn a_call_does_not_wait_for_helpers_that_another_call_keeps_busy() {
    let _alone = lock(&ALL_HELPERS);
    let threads = thread_count(None) + 5;
    let all_arrived = Barrier::new(threads + 1);
    thread::scope(|scope| {
        scope.spawn(|| {
            broadcast(Some(threads), |_| {
                all_arrived.wait();
                all_arrived.wait();
            });
        });
        all_arrived.wait();
        assert_eq!(join(|| 1, || 2), (1, 2));
        all_arrived.wait();
    });
}
