//! Measures the work that only one thread can do at a time, which limits the gain from more cores.
//!
//! While a measurement runs, each thread charges its CPU time to the [`Activity`] that it is in.
//! At other times, marking an activity costs one load.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    /// Work that every thread of a call can do at once.
    Parallel,
    /// Waiting for other threads, or reading the clock to measure, which is no work at all.
    Waiting,
    /// Taking the next block from a feed.
    Feeding,
    /// Passing on results in the order of their blocks.
    Ordering,
    /// Anything else under a lock that all threads of a call need.
    Locked,
}

const ACTIVITIES: usize = Activity::Locked as usize + 1;

static IS_MEASURING: AtomicBool = AtomicBool::new(false);
static NANOSECONDS: [AtomicU64; ACTIVITIES] = [const { AtomicU64::new(0) }; ACTIVITIES];
/// The least that a reading of the clock takes. Each stretch of an activity holds one.
static CLOCK_NANOSECONDS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// What this thread is doing, and its CPU time when it began to.
    static CURRENT: Cell<Option<(Activity, Duration)>> = const { Cell::new(None) };
}

/// Starts measuring from zero, on all threads of the process.
pub fn start() {
    NANOSECONDS.iter().for_each(|total| total.store(0, Relaxed));
    let readings: [Duration; 32] = std::array::from_fn(|_| thread_cpu_time());
    let least = readings.windows(2).map(|pair| pair[1] - pair[0]).min().unwrap_or_default();
    CLOCK_NANOSECONDS.store(least.as_nanos() as u64, Relaxed);
    IS_MEASURING.store(true, Relaxed);
}

pub fn stop() {
    IS_MEASURING.store(false, Relaxed);
}

/// The CPU time of all threads in `activity`. Time in none of them is serial set-up.
pub fn spent(activity: Activity) -> Duration {
    Duration::from_nanos(NANOSECONDS[activity as usize].load(Relaxed))
}

impl Activity {
    /// Runs `work` as this activity. When activities nest, the innermost is charged.
    #[inline]
    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        let _resume = IS_MEASURING.load(Relaxed).then(|| Resume(switch_to(Some(self))));
        work()
    }
}

/// Goes back to the outer activity when dropped.
struct Resume(Option<Activity>);

impl Drop for Resume {
    fn drop(&mut self) {
        switch_to(self.0);
    }
}

/// Charges this thread's activity so far, and returns it.
#[cold]
fn switch_to(next: Option<Activity>) -> Option<Activity> {
    let now = thread_cpu_time();
    let (previous, since) = CURRENT.replace(next.map(|next| (next, now)))?;
    let elapsed = (now - since).as_nanos() as u64;
    let measuring = CLOCK_NANOSECONDS.load(Relaxed).min(elapsed);
    NANOSECONDS[previous as usize].fetch_add(elapsed - measuring, Relaxed);
    NANOSECONDS[Activity::Waiting as usize].fetch_add(measuring, Relaxed);
    Some(previous)
}

#[cfg(target_os = "linux")]
fn thread_cpu_time() -> Duration {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The benchmark, which alone measures, needs Linux.
#[cfg(not(target_os = "linux"))]
fn thread_cpu_time() -> Duration {
    Duration::ZERO
}
