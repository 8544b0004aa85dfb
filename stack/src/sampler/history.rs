//! The samples in order of time, each with its innermost place in the program. [`SampleHistory::add`] never allocates.

use crate::walk::VirtualFrame;
use std::time::{Duration, Instant};

/// Address space only: pages come as samples do.
const MOST_SAMPLES: usize = 1 << 18;

#[derive(Clone, Copy)]
pub struct Sample {
    pub time: Duration,
    /// The innermost frame that has bytecode.
    pub frame: VirtualFrame,
    /// Whether that frame was in a call of the VM or of a host function.
    pub is_waiting: bool,
    /// How many of the sampler's periods it stands for.
    pub weight: u64,
}

/// When it is full, every second sample goes. So it covers a run of any length evenly.
pub struct SampleHistory {
    pub samples: Vec<Sample>,
    /// The moment that times count from.
    origin: Instant,
    /// One sample in this many is kept.
    stride: u64,
    seen: u64,
}

impl SampleHistory {
    pub fn new(origin: Instant) -> SampleHistory {
        SampleHistory { samples: Vec::with_capacity(MOST_SAMPLES), origin, stride: 1, seen: 0 }
    }

    pub(super) fn add(&mut self, frame: VirtualFrame, is_waiting: bool, weight: u64) {
        self.seen += 1;
        if !self.seen.is_multiple_of(self.stride) {
            return;
        }
        let weight = weight * self.stride;
        self.samples.push(Sample { time: self.origin.elapsed(), frame, is_waiting, weight });
        if self.samples.len() == MOST_SAMPLES {
            self.thin_out();
        }
    }

    fn thin_out(&mut self) {
        let half = self.samples.len() / 2;
        for index in 0..half {
            let weight = self.samples[2 * index].weight + self.samples[2 * index + 1].weight;
            self.samples[index] = Sample { weight, ..self.samples[2 * index + 1] };
        }
        self.samples.truncate(half);
        self.stride *= 2;
    }
}

#[test]
fn a_full_history_keeps_its_memory_and_its_total() {
    let frame = VirtualFrame {
        kind: crate::walk::FrameKind::Interpreted,
        callee: reprise_abi::Slot::NULL,
        bci: None,
        code: None,
    };
    let mut history = SampleHistory::new(Instant::now());
    let memory = history.samples.as_ptr();
    for _ in 0..3 * MOST_SAMPLES {
        history.add(frame, false, 1);
    }
    assert_eq!(history.samples.iter().map(|sample| sample.weight).sum::<u64>(), 3 * MOST_SAMPLES as u64);
    assert_eq!(history.samples.as_ptr(), memory);
}
