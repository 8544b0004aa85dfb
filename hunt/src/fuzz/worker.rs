//! The process that tries a batch of programs. It reports on each at once, so a crash or a hang loses only the program
//! that caused it.

use super::decisions::{self, Feature};
use super::heap_limit::is_near_heap_limit;
use super::in_process::{FILE_NAME, Seen, Vm};
use super::plan::{Job, Source};
use super::protocol::{BATCH_FILE, Batch, EVENTS_FILE, Event, Outcome, Trial};
use super::screen;
use super::small::file_tests::Parent;
use super::specimen::{self, Specimen};
use super::suspect::{Call, Complaint, Suspect};
use super::tally::{Count, Tally};
use super::target::FuzzTarget;
use super::variation::Variation;
use crate::blame::compare_guards;
use anyhow::Result;
use fastrand::Rng;
use reprise_dump::agent::{self, Settings};
use reprise_harness::child::create_for_tool;
use reprise_harness::error::Exit;
use reprise_jit::{Decision, Request};
use reprise_stack::{Attached, Role};
use reprise_workbench::{patterns, run};
use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::Write;
use std::path::Path;

pub fn work(target: &FuzzTarget, folder: &Path) -> Exit {
    let Batch { jobs, mut known, is_careful } = postcard::from_bytes(&std::fs::read(folder.join(BATCH_FILE))?)?;
    let events = Events { file: create_for_tool(&folder.join(EVENTS_FILE))?, is_careful };
    run::keep_freed_memory();
    // Most of these VMs touch only a few pages, and a huge one takes longer to clear than they take to run.
    let _ = nix::sys::prctl::set_thp_disable(true);
    agent::configure(Settings::new(["none"]).map_err(anyhow::Error::msg)?)?;
    for job in &jobs {
        let mut rng = Rng::with_seed(job.seed);
        let trial = match specimen::draw(&job.source, &mut rng) {
            Ok(specimen) => Worker::new(target, &specimen, &events).try_job(job, &mut known, &mut rng)?,
            Err(unloadable) => Trial { outcome: Outcome::Unloadable(unloadable), ..Trial::default() },
        };
        let is_suspected = matches!(trial.outcome, Outcome::Suspected(..));
        events.send(&Event::Done(Box::new(trial)))?;
        if is_suspected {
            break;
        }
    }
    Ok(0)
}

struct Events {
    file: File,
    is_careful: bool,
}

impl Events {
    fn send(&self, event: &Event) -> Result<()> {
        Ok((&self.file).write_all(&postcard::to_stdvec(event)?)?)
    }

    fn announce(&self, event: impl FnOnce() -> Event) -> Result<()> {
        if self.is_careful { self.send(&event()) } else { Ok(()) }
    }
}

/// At work on one program.
struct Worker<'a> {
    target: &'a FuzzTarget<'a>,
    specimen: &'a Specimen,
    events: &'a Events,
    /// What each call does in the reference run.
    truth: Vec<Seen>,
    tally: Tally,
    features: Vec<Feature>,
    named_options: BTreeSet<&'static str>,
}

impl<'a> Worker<'a> {
    fn new(target: &'a FuzzTarget, specimen: &'a Specimen, events: &'a Events) -> Worker<'a> {
        let tally = Tally::default();
        Worker { target, specimen, events, truth: vec![], tally, features: vec![], named_options: BTreeSet::new() }
    }

    fn try_job(mut self, job: &Job, known: &mut HashSet<u64>, rng: &mut Rng) -> Result<Trial> {
        // From here on a panic is a crash, as it is in a real run.
        let _ours = Attached::new(Role::Application, None);
        let outcome = self.outcome(job, rng)?;
        self.features.retain(|feature| known.insert(feature.hash));
        let mut novelty = None;
        if let (Some(mutant), false) = (&self.specimen.mutant, self.features.is_empty()) {
            let options = self.specimen.options.clone();
            let named_options = self.named_options.into_iter().map(String::from).collect();
            novelty = Some((Parent::new(mutant, options, named_options)?, self.features));
        }
        Ok(Trial { tally: self.tally, novelty, outcome })
    }

    fn outcome(&mut self, job: &Job, rng: &mut Rng) -> Result<Outcome> {
        let program = reprise_vm::Program { verified: self.specimen.program.clone(), name: FILE_NAME.into() };
        if let Err(mistake) = patterns::check(&self.target.config.patterns(), &program) {
            self.tally.add(Count::Refused, 1);
            return Ok(Outcome::Refused(mistake.to_string()));
        }
        if self.specimen.calls.is_empty() {
            self.tally.add(Count::Endless, 1);
            return Ok(Outcome::Agreed);
        }
        self.tally.add_program(&job.source, self.specimen.calls.len());

        let shared = self.specimen.options.clone();
        let reference = Variation { shared, is_small: job.source.is_small(), ..Variation::default() }.reference();
        let mut variations = reference.draw_all(&job.source, rng);
        for variation in &mut variations {
            variation.tier = self.target.tier.unwrap_or(variation.tier);
        }
        if matches!(job.source, Source::Mutant { is_screened: true, .. }) && self.passes_screen(&variations[0])? {
            return Ok(Outcome::Agreed);
        }
        let allocated_bytes = self.learn_truth(&reference)?;
        if allocated_bytes > 0 {
            self.tally.add(Count::Allocating, 1);
            reference.add_collections(&mut variations, &job.source, allocated_bytes, rng);
        }
        self.try_in_vms(&variations)
    }

    /// It stops at the first that fails.
    fn try_in_vms(&mut self, variations: &[Variation]) -> Result<Outcome> {
        for variation in variations {
            let vm = self.begin(variation)?;
            let outcome = self.judge(&vm, variation)?;
            self.tally.add_run(&vm.runtime.engine.stats);
            vm.end();
            if let Outcome::Suspected(..) = outcome {
                return Ok(outcome);
            }
        }
        let replayed = variations.iter().find(|variation| variation.replays);
        Ok(replayed.map_or(Outcome::Agreed, |variation| Outcome::ToReplay(self.suspect(variation, None))))
    }

    /// Whether its IR seems right.
    fn passes_screen(&mut self, variation: &Variation) -> Result<bool> {
        self.events.announce(|| Event::Running(self.suspect(variation, None)))?;
        if !self.target.allows_screen() || variation.traces {
            return Ok(false);
        }
        let request = screen::request(self.specimen, &self.target.config_for(variation));
        let Ok(preview) = decisions::preview(&request) else { return Ok(false) };
        let Some(compared) = screen::passes(self.specimen, preview.graph) else { return Ok(false) };
        self.tally.add(Count::Screened, 1);
        self.tally.add(Count::FrameStates, compared);
        self.note_decisions(&request, &preview.decisions);
        Ok(true)
    }

    fn note_decisions(&mut self, request: &Request, decisions: &[Decision]) {
        self.tally.add_decisions(decisions);
        if self.specimen.mutant.is_some() {
            self.features.extend(decisions::features(request, decisions));
            self.named_options.extend(decisions.iter().map(|decision| decision.option));
        }
    }

    /// Returns how many bytes the program has allocated.
    fn learn_truth(&mut self, reference: &Variation) -> Result<u64> {
        let vm = self.begin(reference)?;
        for index in 0..self.specimen.calls.len() {
            self.events.announce(|| Event::Calling(Some(index)))?;
            self.truth.push(vm.call(index));
        }
        self.tally.add(Count::Traps, self.truth.iter().filter(|truth| truth.ending.is_err()).count() as u64);
        let allocated_bytes = vm.runtime.engine.stats.allocated_bytes.get();
        vm.end();
        Ok(allocated_bytes)
    }

    fn begin(&self, variation: &Variation) -> Result<Vm<'a>> {
        self.events.announce(|| Event::Running(self.suspect(variation, None)))?;
        Ok(Vm::new(self.specimen, self.target.config_for(variation))?)
    }

    fn judge(&mut self, vm: &Vm, variation: &Variation) -> Result<Outcome> {
        for (index, truth) in self.truth.iter().enumerate() {
            self.events.announce(|| Event::Calling(Some(index)))?;
            let seen = vm.call(index);
            let Some(departure) = seen.departure(truth) else { continue };
            if seen.is_out_of_memory() || truth.is_out_of_memory() {
                let reference = self.target.config_for(&variation.reference());
                if is_near_heap_limit(self.specimen, &reference, index)? {
                    // Both runs are right. Their states differ from here on.
                    return Ok(Outcome::Agreed);
                }
            }
            return Ok(Outcome::Suspected(self.suspect(variation, Some(index)), Complaint::Differs(departure)));
        }
        self.events.announce(|| Event::Calling(None))?;
        let complaint = self.look_into_bodies(vm)?;
        Ok(complaint.map_or(Outcome::Agreed, |complaint| Outcome::Suspected(self.suspect(variation, None), complaint)))
    }

    fn look_into_bodies(&mut self, vm: &Vm) -> Result<Option<Complaint>> {
        let catalog = &vm.runtime.engine.catalog;
        for (_, installed) in catalog.bodies().filter(|(_, installed)| !installed.request.is_baseline()) {
            match decisions::preview(&installed.request) {
                Ok(preview) => self.note_decisions(&installed.request, &preview.decisions),
                Err(step) => return Ok(Some(Complaint::Nondeterministic(step.into()))),
            }
        }
        match compare_guards(&self.specimen.program, catalog, &self.specimen.all_calls())? {
            Ok(compared) => self.tally.add(Count::FrameStates, compared),
            Err(wrong) => return Ok(Some(Complaint::Guard(wrong))),
        }
        Ok(None)
    }

    fn suspect(&self, variation: &Variation, wrong_call: Option<usize>) -> Box<Suspect> {
        let mut calls = Vec::new();
        for (index, args) in self.specimen.calls.iter().enumerate() {
            let traps = self.truth.get(index).is_some_and(|truth| truth.ending.is_err());
            calls.push(Call { args: args.clone(), traps });
        }
        Box::new(Suspect { text: self.specimen.text.clone(), calls, variation: variation.clone(), wrong_call })
    }
}
