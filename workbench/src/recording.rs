//! The profiler's samples of a run, on their way from its process to the page. The dump has all the rest.

use anyhow::Context;
use reprise_bytecode::MethodId;
use reprise_harness::child;
use reprise_stack::sampler::{self, SampleHistory};
use reprise_stack::signal::live_memory;
use reprise_stack::walk::InBody;
use reprise_stack::{Catalog, log};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

#[derive(Default, Serialize, Deserialize)]
pub struct Recording {
    /// Samples in each second that the program ran.
    pub rate: u32,
    /// In order of time, as the log of events counts it.
    pub samples: Vec<Sample>,
    /// Those that have samples, by their index in the program.
    pub methods: BTreeMap<u32, SampledMethod>,
}

#[derive(Serialize, Deserialize)]
pub struct SampledMethod {
    pub name: String,
    pub first_run: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub time: Duration,
    /// For inlined code, this is the method whose body it is in.
    pub method: u32,
    pub code: Option<InBody>,
    /// Whether the method was in a call of the VM or of a host function.
    pub is_waiting: bool,
    pub weight: u64,
}

impl Recording {
    pub fn new(history: &SampleHistory, catalog: &Catalog, rate: u32) -> Recording {
        let samples: Vec<Sample> = history.samples.iter().filter_map(|sample| Sample::new(sample, catalog)).collect();
        let mut methods = BTreeMap::new();
        for sample in &samples {
            let id = MethodId(sample.method);
            methods.entry(sample.method).or_insert_with(|| SampledMethod {
                name: catalog.symbols().name(id.into()),
                first_run: log::first_run(&live_memory(), catalog.log.address(), id),
            });
        }
        Recording { rate, samples, methods }
    }

    pub fn save(&self, path: &Path) -> anyhow::Result<()> {
        let json = serde_json::to_vec(self)?;
        let saved = child::create_for_tool(path).and_then(|mut file| file.write_all(&json));
        saved.with_context(|| format!("cannot write {}", path.display()))
    }

    /// A run that crashed may have left none, or half of one.
    pub fn open(path: &Path) -> Option<Recording> {
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    }

    pub fn total(&self) -> u64 {
        self.samples.iter().map(|sample| sample.weight).sum()
    }
}

impl Sample {
    fn new(sample: &sampler::Sample, catalog: &Catalog) -> Option<Sample> {
        let sampler::Sample { time, frame, is_waiting, weight } = *sample;
        let method = match frame.code {
            Some(code) => catalog.body(code.body as usize)?.request.root().method,
            None => frame.callee.method()?,
        };
        Some(Sample { time, method: method.0, code: frame.code, is_waiting, weight })
    }
}
