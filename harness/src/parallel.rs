//! Spreads a list of jobs over the cores.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError, mpsc};

/// How many jobs run at once.
#[derive(Clone, Copy)]
pub struct Threads(NonZeroUsize);

impl Threads {
    /// As many as were `chosen`, or else one for each core.
    pub fn new(chosen: Option<NonZeroUsize>) -> Threads {
        let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        Threads(chosen.unwrap_or(cores))
    }

    /// Runs `work` on every item, and hands the results to `take` in the items' order. It stops at `take`'s error.
    pub fn for_each<T: Sync, R: Send>(
        self,
        items: &[T],
        work: impl Fn(&T) -> R + Sync,
        take: impl FnMut(&T, R) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.stream(items.iter(), |item| work(item), take)
    }

    /// The same for items that are made as they are needed. While `take` is busy, the work waits.
    pub fn stream<T: Send, R: Send>(
        self,
        items: impl Iterator<Item = T> + Send,
        work: impl Fn(&T) -> R + Sync,
        mut take: impl FnMut(T, R) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let threads = self.0.get().min(items.size_hint().1.unwrap_or(usize::MAX));
        let items = Mutex::new(items.fuse().enumerate());
        let worker = |results: mpsc::SyncSender<(usize, (T, R))>| {
            loop {
                let next = items.lock().unwrap_or_else(PoisonError::into_inner).next();
                let Some((index, item)) = next else { return };
                let result = work(&item);
                if results.send((index, (item, result))).is_err() {
                    return;
                }
            }
        };
        std::thread::scope(|scope| {
            let (sender, results) = mpsc::sync_channel(threads);
            for _ in 0..threads {
                let sender = sender.clone();
                scope.spawn(|| worker(sender));
            }
            drop(sender);

            // Results that came before their turn.
            let mut early = BTreeMap::new();
            let mut taken = 0;
            for (index, done) in results {
                early.insert(index, done);
                while let Some((item, result)) = early.remove(&taken) {
                    take(item, result)?;
                    taken += 1;
                }
            }
            Ok(())
        })
    }
}
