//! Work whose last step only the calling thread may do, such as making Python's objects.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::lock;
use super::pool::with_helpers;
use super::threads::thread_count;
use super::watch::Watch;

/// Calls `make` with each number below `count` on any thread, and then `take` with that number and
/// what was made, on this thread and in any order. `make` is given a buffer that may have been used.
///
/// No helper waits for `take`, so up to `count` results are held at once.
pub fn gather<T: Default + Send>(
    count: usize,
    threads: Option<usize>,
    make: impl Fn(usize, &mut T) + Sync,
    mut take: impl FnMut(usize, &T),
) {
    let (next, ready, spare) =
        (AtomicUsize::new(0), Mutex::new(Vec::new()), Mutex::new(Vec::new()));
    let make_one = || {
        let number = Some(next.fetch_add(1, Relaxed)).filter(|&number| number < count)?;
        let mut result = lock(&spare).pop().unwrap_or_default();
        make(number, &mut result);
        lock(&ready).push((number, result));
        Some(())
    };
    let mut take_one = || {
        let (number, result) = lock(&ready).pop()?;
        take(number, &result);
        lock(&spare).push(result);
        Some(())
    };
    with_helpers(
        thread_count(threads).min(count),
        &Watch::default(),
        &|_| while make_one().is_some() {},
        || while take_one().or_else(make_one).is_some() {},
    );
    while take_one().is_some() {}
}

#[test]
fn the_caller_takes_each_result_once() {
    for (count, threads) in [(0, 2), (1, 16), (500, 1), (500, 2), (500, 16)] {
        let (caller, mut taken) = (std::thread::current().id(), Vec::new());
        let square = |number, result: &mut usize| *result = number * number;
        gather(count, Some(threads), square, |number, &result| {
            assert_eq!(std::thread::current().id(), caller);
            taken.push((number, result));
        });
        taken.sort_unstable();
        assert_eq!(taken, Vec::from_iter((0..count).map(|number| (number, number * number))));
    }
}
