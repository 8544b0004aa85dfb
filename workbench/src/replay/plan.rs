//! Which requests of a dump are compiled again, and how.

use anyhow::Context;
use reprise_bytecode::Pattern;
use reprise_dump::agent::split;
use reprise_dump::format::{Compilation, Dump, Node, Original};
use reprise_dump::rerun::{self, Outcome, Replayed};
use reprise_harness::error::usage;
use reprise_harness::parallel::Threads;
use reprise_jit::tuning::Options;
use reprise_jit::{Architecture, Detail, Snapshot};
use reprise_vm::config::CONDITIONS;
use reprise_vm::tuning::Tuning;
use std::time::{Duration, Instant};

pub struct Plan {
    /// The id of the only request to re-run.
    pub request: Option<usize>,
    pub methods: Option<Pattern>,
    /// Each is `NAME=VALUE,...`, and replaces what was recorded.
    pub options: Vec<String>,
    /// The CPU to compile for, where that is not the recorded one.
    pub target: Option<Architecture>,
    /// For each compilation.
    pub timeout: Duration,
    pub threads: Threads,
}

/// A request that was compiled again.
pub struct Recompiled {
    /// With the plan's options and CPU.
    pub compilation: Compilation,
    pub recorded_options: Snapshot,
    /// Whether the recorded code is for another CPU, and so nothing to compare with.
    pub is_retargeted: bool,
    pub replayed: Replayed,
    pub time: Duration,
}

impl Plan {
    /// Refuses a wrong option.
    pub(super) fn check_options(&self) -> anyhow::Result<()> {
        self.change(&mut Options::default())
    }

    /// The requests that have the wanted id. Their methods are known only once they are read.
    pub(super) fn requests<'a>(&self, dump: &'a Dump) -> Vec<&'a Node> {
        dump.requests().filter(|node| self.request.is_none() || self.request == id_of(node)).collect()
    }

    /// Gives nothing for a method that was not asked for.
    pub(super) fn recompile(&self, mut compilation: Compilation, trace: Detail) -> anyhow::Result<Option<Recompiled>> {
        let request = &mut compilation.request;
        if let Some(pattern) = &self.methods
            && !pattern.matches(&request.declarations, request.root().method)
        {
            return Ok(None);
        }
        let recorded_options = request.options;
        let mut options = Options::clone(&recorded_options);
        self.change(&mut options)?;
        request.options = Snapshot::of(&options);
        let recorded_for = request.target.architecture;
        let other_cpu = self.target.filter(|&target| target != recorded_for);
        if let Some(target) = other_cpu {
            request.target = target.into();
        }

        let started = Instant::now();
        let mut replayed = self.replay(&compilation, trace)?;
        let verdict = &mut replayed.verdict;
        if let Some(target) = other_cpu
            && let Original::Body { code: old, .. } = &compilation.original
            && let (Outcome::Diverged, Some(new)) = (verdict.outcome, &verdict.body)
        {
            verdict.outcome = Outcome::Compiled;
            verdict.detail =
                Some(format!("{} bytes for {target}, and {} for {recorded_for}", new.code.len(), old.len()));
        }
        let is_retargeted = other_cpu.is_some();
        Ok(Some(Recompiled { compilation, recorded_options, is_retargeted, replayed, time: started.elapsed() }))
    }

    /// With the options that it has.
    pub(super) fn replay(&self, compilation: &Compilation, trace: Detail) -> anyhow::Result<Replayed> {
        rerun::replay(compilation, trace, self.timeout).context("cannot start a thread to compile on")
    }

    fn change(&self, options: &mut Options) -> anyhow::Result<()> {
        for setting in self.options.iter().flat_map(|spec| split(spec)) {
            set(options, setting).map_err(|problem| usage(format!("--option: {problem}")))?;
        }
        Ok(())
    }

    /// Explains why nothing was replayed, if that is because of what the user chose. `ids` are those that there are.
    pub(super) fn check_choice(&self, ids: &[usize]) -> anyhow::Result<()> {
        if let Some(id) = self.request
            && !ids.contains(&id)
        {
            let known = match (ids.iter().min(), ids.iter().max()) {
                (Some(lowest), Some(highest)) => format!("they go from {lowest} to {highest}"),
                _ => "there are none".into(),
            };
            return Err(usage(format!("there is no request {id}; {known}")));
        }
        if let Some(pattern) = &self.methods {
            return Err(usage(format!("no request is for a method that matches `{pattern}`")));
        }
        Ok(())
    }
}

pub fn id_of(request: &Node) -> Option<usize> {
    request.required("id").ok()
}

fn set(options: &mut Options, setting: &str) -> Result<(), String> {
    let Some((name, value)) = setting.split_once('=') else {
        return Err(format!("expected NAME=VALUE, found `{setting}`"));
    };
    if options.set(name, value)? {
        Ok(())
    } else if CONDITIONS.contains(&name) {
        Err(format!("a replay takes no condition such as `{name}=`; `--methods` and `--request` choose what it runs"))
    } else if Tuning::default().set(name, value) == Ok(false) {
        Err(format!("there is no option `{name}` of a compilation; `vm options` lists them"))
    } else {
        Err(format!("`{name}` is a threshold of the running VM, and a replay runs only the compiler"))
    }
}
