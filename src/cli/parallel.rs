//! Spreads a list of jobs over the cores.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;

#[derive(clap::Args)]
pub struct Jobs {
    /// How many to run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Jobs {
    /// Runs `work` on every item, and hands the results to `take` in the items' order. It stops at `take`'s error.
    pub fn for_each<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> R + Sync,
        mut take: impl FnMut(&T, R) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let threads = self.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let (next, work) = (&AtomicUsize::new(0), &work);
        std::thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            for sender in std::iter::repeat_n(sender, threads.min(items.len())) {
                scope.spawn(move || {
                    let mut indices =
                        (0..).map(|_| next.fetch_add(1, Relaxed)).take_while(|&index| index < items.len());
                    indices.try_for_each(|index| sender.send((index, work(&items[index])))).is_ok()
                });
            }
            let (mut early, mut taken) = (BTreeMap::new(), 0);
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
