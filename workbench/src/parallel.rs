//! Spreads a list of jobs over the cores.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;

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
    pub(crate) fn for_each<T: Sync, R: Send>(
        self,
        items: &[T],
        work: impl Fn(&T) -> R + Sync,
        mut take: impl FnMut(&T, R) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let next = AtomicUsize::new(0);
        let worker = |results: mpsc::Sender<(usize, R)>| {
            loop {
                let index = next.fetch_add(1, Relaxed);
                let Some(item) = items.get(index) else { return };
                if results.send((index, work(item))).is_err() {
                    return;
                }
            }
        };
        std::thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            for _ in 0..self.0.get().min(items.len()) {
                let sender = sender.clone();
                scope.spawn(|| worker(sender));
            }
            drop(sender);

            // Results that came before their turn.
            let mut early = BTreeMap::new();
            let mut taken = 0;
            for (index, result) in results {
                early.insert(index, result);
                while let Some(result) = early.remove(&taken) {
                    take(&items[taken], result)?;
                    taken += 1;
                }
            }
            Ok(())
        })
    }
}
