//! The programs that mutants are made of: each pass's file tests, and the mutants that have reached something new.

use super::decisions::{Feature, Reached};
use super::small::Prelude;
use super::small::file_tests::{self, Parent};
use fastrand::Rng;
use std::collections::{BTreeMap, HashSet};

pub struct Corpus {
    targets: Vec<Target>,
    /// The file tests, with one of every pass before a second of any.
    first_turns: Vec<Parent>,
    /// Lines for the report.
    pub unused_tests: Vec<String>,
    pub kept: Vec<Parent>,
    pub known: HashSet<u64>,
}

struct Target {
    name: &'static str,
    tests: Vec<Parent>,
    tests_with_objects: Vec<Parent>,
    /// For each of its decisions, the kept programs that came to it in a new way.
    kept: BTreeMap<Reached, Vec<usize>>,
}

impl Corpus {
    /// For these passes, among which may be the builder.
    pub fn new(passes: &[&'static str]) -> Corpus {
        let mut targets = Vec::new();
        let mut unused_tests = Vec::new();
        for &name in passes {
            let mut tests = Vec::new();
            for test in file_tests::of(name, Prelude::Plain) {
                match test {
                    Ok(test) => tests.push(test),
                    Err(problem) => unused_tests.push(format!("not used: {problem:#}")),
                }
            }
            if tests.is_empty() {
                unused_tests.push(format!("not aimed at, for lack of a file test: {name}"));
            }
            let tests_with_objects = file_tests::of(name, Prelude::WithObjects).into_iter().flatten().collect();
            targets.push(Target { name, tests, tests_with_objects, kept: BTreeMap::new() });
        }
        let most = targets.iter().map(|target| target.tests.len()).max().unwrap_or(0);
        let mut first_turns = Vec::new();
        for turn in 0..most {
            first_turns.extend(targets.iter().filter_map(|target| target.tests.get(turn).cloned()));
        }
        Corpus { targets, first_turns, unused_tests, kept: Vec::new(), known: HashSet::new() }
    }

    pub fn file_test(&self, turn: usize) -> Option<&Parent> {
        self.first_turns.get(turn)
    }

    /// Each pass is as likely as any other, and so is each of its decisions, however rare. Some pass must have a test.
    pub fn draw(&self, rng: &mut Rng) -> &Parent {
        loop {
            let target = &self.targets[rng.usize(..self.targets.len())];
            let drawn = match rng.u8(..8) {
                0..3 => rng.choice(&target.tests),
                3 => rng.choice(&target.tests_with_objects),
                _ => rng.choice(target.kept.values()).and_then(|kept| self.small_one(kept, rng)),
            };
            if let Some(parent) = drawn {
                return parent;
            }
        }
    }

    /// The smaller the program, the likelier an edit is to fall where the decision was made.
    fn small_one(&self, kept: &[usize], rng: &mut Rng) -> Option<&Parent> {
        const CANDIDATES: usize = 3;
        let drawn = (0..CANDIDATES).filter_map(|_| rng.choice(kept));
        drawn.map(|&index| &self.kept[index]).min_by_key(|parent| parent.instructions)
    }

    /// Keeps the program if one of its features is new.
    pub fn offer(&mut self, program: Parent, features: Vec<Feature>) {
        let mut is_new = false;
        for Feature { reached, hash } in features {
            if self.known.insert(hash)
                && let Some(target) = self.targets.iter_mut().find(|target| target.name == reached.pass)
            {
                target.kept.entry(reached).or_default().push(self.kept.len());
                is_new = true;
            }
        }
        if is_new {
            self.kept.push(program);
        }
    }
}
