//! Work spread over plain threads.
//!
//! Writers call this with locks held. A rayon worker would take up other tasks while it waits, and
//! one of those could want the same lock.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// A claim on the cores. Those that are held at the same time divide them.
pub(crate) struct Share(());

static SHARES: AtomicUsize = AtomicUsize::new(0);

impl Share {
    pub fn new() -> Self {
        SHARES.fetch_add(1, Ordering::Relaxed);
        Self(())
    }

    pub fn threads(&self) -> usize {
        CORES.div_ceil(SHARES.load(Ordering::Relaxed))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        SHARES.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Applies `work` to each run of `per_job` items, and returns the results in order.
/// This thread does `first` before it joins in.
pub(crate) fn map_chunks<T: Sync, R: Send>(
    items: &[T],
    per_job: usize,
    threads: usize,
    work: impl Fn(&[T]) -> R + Sync,
    first: impl FnOnce(),
) -> Vec<R> {
    let (jobs, next) = (items.chunks(per_job), AtomicUsize::new(0));
    let drain = || {
        let take = || {
            let index = next.fetch_add(1, Ordering::Relaxed);
            jobs.clone().nth(index).map(|job| (index, work(job)))
        };
        std::iter::from_fn(take).collect::<Vec<_>>()
    };
    let mut done = std::thread::scope(|scope| {
        // A helper that cannot be started leaves more for this thread.
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, drain).ok();
        let helpers: Vec<_> = (1..threads.min(jobs.len())).filter_map(start).collect();
        first();
        let mut done = drain();
        done.extend(helpers.into_iter().flat_map(|helper| helper.join().expect("no job panics")));
        done
    });
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
