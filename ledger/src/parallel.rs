//! Work spread over plain threads.
//!
//! Writers call this with locks held. A rayon worker would take up other tasks while it waits, and
//! one of those could want the same lock.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, mpsc};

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

    /// Applies `work` to each of `jobs`, and gives the results to `visit` in order, until it fails.
    /// Only a few jobs are under way at a time. Each comes with whether it is the last.
    pub fn map_in_order<J: Send, R: Send, E>(
        &self,
        jobs: impl Iterator<Item = (J, bool)>,
        work: impl Fn(J) -> R + Sync,
        mut visit: impl FnMut(R) -> Result<(), E>,
    ) -> Result<(), E> {
        let (queue, queued) = mpsc::channel::<(J, mpsc::SyncSender<R>)>();
        let queued = Mutex::new(queued);
        let take = || queued.lock().ok()?.recv().ok();
        // An answer finds no taker once `visit` has failed.
        let help = || std::iter::from_fn(take).for_each(|(job, answer)| drop(answer.send(work(job))));
        let wait = |answer: mpsc::Receiver<R>| answer.recv().expect("no job panics");
        std::thread::scope(|scope| {
            let (queue, mut answers, mut helpers) = (queue, VecDeque::new(), 0);
            for (job, is_last) in jobs {
                let threads = self.threads();
                let is_shared = threads > 1 && !is_last;
                if is_shared && helpers < threads {
                    helpers += usize::from(std::thread::Builder::new().spawn_scoped(scope, help).is_ok());
                }
                let (answer, answered) = mpsc::sync_channel(1);
                answers.push_back(answered);
                match is_shared && helpers > 0 {
                    true => drop(queue.send((job, answer))),
                    false => drop(answer.send(work(job))),
                }
                let done = answers.len().saturating_sub(if is_shared { threads + 1 } else { 0 });
                answers.drain(..done).map(wait).try_for_each(&mut visit)?;
            }
            answers.into_iter().map(wait).try_for_each(visit)
        })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        SHARES.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Applies `work` to each run of `per_job` items, and returns the results in order.
#[cfg(feature = "write")]
pub(crate) fn map_chunks<T: Sync, R: Send>(
    items: &[T],
    per_job: usize,
    threads: usize,
    work: impl Fn(&[T]) -> R + Sync,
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
        let mut done = drain();
        done.extend(helpers.into_iter().flat_map(|helper| helper.join().expect("no job panics")));
        done
    });
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
