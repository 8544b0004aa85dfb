//! The compilations that wait. The next is the one whose method has lately run most, for its size.

use super::method::Method;
use reprise_bytecode::Bci;
use std::sync::Arc;

#[derive(Clone)]
pub struct Job {
    pub method: Arc<Method>,
    pub osr: Option<Bci>,
}

struct Waiting {
    job: Job,
    /// The method's heat when the queue last looked, and what it has gained, with older gains fading.
    seen: u64,
    recent: u64,
}

#[derive(Default)]
pub struct Queue {
    waiting: Vec<Waiting>,
    /// The jobs that were taken and are not done.
    pub running: usize,
    pub threads: usize,
    pub closed: bool,
}

impl Queue {
    /// `heat` is what the method has gained to deserve it.
    pub fn push(&mut self, job: Job, heat: u64) {
        self.waiting.push(Waiting { seen: job.method.heat(), recent: heat, job });
    }

    pub fn pop(&mut self) -> Option<Job> {
        /// What any compilation costs, as a size.
        const OVERHEAD: u64 = 30;
        for waiting in &mut self.waiting {
            let heat = waiting.job.method.heat();
            (waiting.recent, waiting.seen) = (waiting.recent - waiting.recent / 8 + (heat - waiting.seen), heat);
        }
        let worth = |&(_, waiting): &(usize, &Waiting)| 1024 * waiting.recent / (waiting.job.method.size() + OVERHEAD);
        let (index, _) = self.waiting.iter().enumerate().max_by_key(worth)?;
        self.running += 1;
        Some(self.waiting.swap_remove(index).job)
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty() && self.running == 0
    }
}
