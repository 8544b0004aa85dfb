//! Plants bugs for students to find.
//!
//! ```text
//!   a right run --> candidates --a run of each--> answers --a seed--> a student's command --bisection--> its key
//! ```
//!
//! The answers have one order, and seed N gets the Nth, going round. So seeds in a row get different bugs.

mod answers;
mod key;

use crate::lift::WrongRun;
use crate::trials::{INTERPRETER, Trials, command, no_dumps};
use answers::{Bug, Survey, planting};
use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use key::Key;
use reprise_dump::say;
use reprise_harness::child::{Runner, Setting};
use reprise_harness::error::Exit;
use reprise_harness::parallel::Threads;
use reprise_jit::fault::{HiddenCode, Miscompile};
use reprise_vm::Program;
use serde_json::json;
use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::RangeInclusive;

pub struct Homework<'a> {
    pub run: WrongRun<'a>,
    pub students: Students,
    pub format: Format,
    /// How many candidates are run, at most.
    pub tries: usize,
    pub threads: Threads,
}

pub enum Students {
    /// One for each seed.
    New(RangeInclusive<u64>),
    /// One whose command has this code.
    HandedOut(HiddenCode),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Commands,
    CommandsAndKeys,
    Json,
}

/// What one student gets.
struct Assignment {
    seed: Option<u64>,
    bug: Bug,
    code: HiddenCode,
}

impl Homework<'_> {
    pub fn execute(&self) -> Exit {
        let mut runner = Runner::new(self.run.subject)?;
        let truth = runner.first_run(&[no_dumps(), INTERPRETER], None)?;
        let program = Program::load(self.run.file)?;
        let mut survey = None;
        let assignments = match &self.students {
            Students::New(seeds) => {
                let found = survey.insert(Survey::make(&runner, &truth, &program.verified, self.tries, self.threads)?);
                deal(found, seeds.clone(), &program)?
            }
            Students::HandedOut(code) => vec![recognise(*code, &program)?],
        };
        if self.format == Format::Commands {
            for assignment in &assignments {
                self.print_command(assignment)?;
            }
            return Ok(0);
        }

        let mut trials = Trials::after(truth, &mut runner, self.run.subject.is_stressed(), None)?;
        trials.is_quiet = true;
        let mut keys: HashMap<Bug, Key> = HashMap::new();
        let mut students = Vec::new();
        for assignment @ Assignment { seed, bug, code } in &assignments {
            if !keys.contains_key(bug) {
                if self.format == Format::Json {
                    say(format_args!("finding key {}", keys.len() + 1));
                }
                keys.insert(*bug, Key::find(self.run, &trials, &program, *bug, *code)?);
            }
            if self.format == Format::Json {
                let command = String::from_utf8_lossy(&self.command(assignment)?).into_owned();
                students.push(json!({ "seed": seed, "command": command, "key": keys[bug] }));
            } else {
                self.print_command(assignment)?;
                write!(io::stdout(), "{}", keys[bug])?;
            }
        }
        if self.format == Format::Json {
            let class = json!({
                "version": 1,
                "answers": survey.as_ref().map(|survey| survey.answers.len()),
                "untried": survey.as_ref().map(|survey| survey.untried),
                "students": students,
            });
            writeln!(io::stdout(), "{class:#}")?;
        }
        Ok(0)
    }

    fn command(&self, assignment: &Assignment) -> Result<Vec<u8>> {
        command(self.run.subject, &[Setting::Sync, planting(assignment.code)])
    }

    fn print_command(&self, assignment: &Assignment) -> Result<()> {
        io::stdout().write_all(&self.command(assignment)?)?;
        Ok(writeln!(io::stdout())?)
    }
}

fn deal(survey: &Survey, seeds: RangeInclusive<u64>, program: &Program) -> Result<Vec<Assignment>> {
    let answers = survey.answers.len() as u64;
    let advice = match survey.untried {
        0 => "let it run longer, so that more of it is compiled",
        _ => "raise `--tries`",
    };
    ensure!(answers > 0, "no bug was found that changes this run; {advice}");
    say(format_args!("{survey}"));
    if seeds.end() - seeds.start() >= answers {
        say(format_args!("so some students get the same bug, each under a code of their own"));
    }

    let mut assignments = Vec::new();
    for seed in seeds {
        let bug = survey.answers[(seed % answers) as usize];
        let salt = Rng::with_seed(seed).u16(..);
        assignments.push(Assignment { seed: Some(seed), bug, code: bug.hidden(salt, &program.verified) });
    }
    Ok(assignments)
}

fn recognise(code: HiddenCode, program: &Program) -> Result<Assignment> {
    let found = Miscompile::Hidden(code).in_program(&program.verified);
    let (method, place) = found.with_context(|| format!("hidden-{code} stands for no bug in this program"))?;
    Ok(Assignment { seed: None, bug: Bug { method, place }, code })
}
