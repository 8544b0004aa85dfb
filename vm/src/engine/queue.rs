//! The compilations that wait. The next is the one whose method has lately run most, for its size.

use super::method::Method;
use crate::entrance::Entrance;
use crate::locks::lock;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

/// What any compilation costs, as a size.
const OVERHEAD: u64 = 30;

/// One compilation to make.
pub struct Job {
    pub method: Arc<Method>,
    pub entrance: Entrance,
}

struct Waiting {
    job: Job,
    /// The method's heat when the queue last looked.
    seen_heat: u64,
    /// What it has gained, with older gains fading.
    recent_heat: u64,
}

impl Waiting {
    fn look_again(&mut self) {
        let heat = self.job.method.heat();
        self.recent_heat -= self.recent_heat / 8;
        self.recent_heat += heat - self.seen_heat;
        self.seen_heat = heat;
    }

    fn worth(&self) -> u64 {
        1024 * self.recent_heat / (self.job.method.size() + OVERHEAD)
    }
}

#[derive(Default)]
pub struct Queue {
    state: Mutex<State>,
    work_came: Condvar,
    work_done: Condvar,
}

#[derive(Default)]
struct State {
    waiting: Vec<Waiting>,
    /// The jobs that were taken and are not done.
    running: usize,
    closed: bool,
}

impl State {
    fn take_best(&mut self) -> Option<Job> {
        for waiting in &mut self.waiting {
            waiting.look_again();
        }
        let best = (0..self.waiting.len()).max_by_key(|&index| self.waiting[index].worth())?;
        self.running += 1;
        Some(self.waiting.swap_remove(best).job)
    }

    fn unfinished(&self) -> usize {
        self.waiting.len() + self.running
    }
}

impl Queue {
    /// `earned` is the heat that the method has gained to deserve it.
    pub fn push(&self, job: Job, earned: u64) {
        let waiting = Waiting { seen_heat: job.method.heat(), recent_heat: earned, job };
        lock(&self.state).waiting.push(waiting);
        self.work_came.notify_one();
    }

    /// Waits for a job. There is none once the queue is closed, or after a crash: then only the dump compiles.
    pub fn take(&self) -> Option<Job> {
        let mut state = lock(&self.state);
        while !state.closed && !reprise_dump::is_crashing() {
            if let Some(job) = state.take_best() {
                return Some(job);
            }
            state = self.work_came.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    /// A job that was taken has ended, well or not.
    pub fn done(&self) {
        lock(&self.state).running -= 1;
        self.work_done.notify_all();
    }

    /// How many jobs are waiting or running.
    pub fn unfinished(&self) -> usize {
        lock(&self.state).unfinished()
    }

    /// Waits until every job is done.
    pub fn drain(&self) {
        drop(self.work_done.wait_while(lock(&self.state), |state| state.unfinished() > 0));
    }

    pub fn close(&self) {
        lock(&self.state).closed = true;
        self.work_came.notify_all();
    }

    /// Takes the lock and never gives it back.
    pub fn seize(&self) {
        std::mem::forget(lock(&self.state));
    }
}
