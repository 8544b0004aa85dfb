//! Finds a short stretch of an activation that goes wrong by itself. An activation can last as long as the whole run,
//! as an interpreter's main loop does, but a wrong instruction needs only a moment.
//!
//! ```text
//!   |--|                                  right
//!   |--------|                            right      first the stop moves out,
//!   |--------------------------------|    wrong
//!                   |----------------|    wrong      then both ends move in
//!                   |-------|             wrong
//! ```

use super::extract::{Collections, MOST_PRINTED_LINES, Variant, changeable_lines, lift};
use super::judge::WrongCode;
use super::recording::{Checkpoint, Coverage, Recording, Until};
use crate::edit::{OnlyBody, Setup, TestCase};
use crate::trials::Progress;
use anyhow::Result;
use reprise_abi::Level;

const FIRST_FUEL: u64 = 256;
const FUEL_GROWTH: u64 = 8;
/// What the test adds to a stretch takes some fuel for each byte that the stretch has touched.
const FUEL_MARGIN: u64 = 1_000;
/// So many calls of an inlined method are tried in the place of their caller.
const MOST_CALLS: usize = 8;
/// So many of the objects that a stretch stores are tried as the young one.
const MOST_YOUNG: usize = 3;
/// Collections are slow, so a stretch that takes more fuel is tried with them in only one variant.
const LONG_FOR_COLLECTIONS: u64 = 50_000;

/// A stretch that goes wrong.
pub struct Window {
    start: Checkpoint,
    coverage: Coverage,
    variant: Variant,
    pub case: TestCase,
}

pub struct WindowSearch<'a, 'j> {
    pub recording: &'a Recording<'a>,
    pub judge: &'a mut WrongCode<'j>,
    pub progress: Progress,
}

impl WindowSearch<'_, '_> {
    pub fn find(&mut self, start: &Checkpoint, setup: &Setup, most_fuel: u64) -> Result<Option<Window>> {
        let Some(mut window) = self.widen(start, setup, most_fuel)? else { return Ok(None) };
        self.narrow(&mut window)?;
        while let Some(inner) = self.in_an_inlined_method(&window, setup)? {
            window = inner;
            self.narrow(&mut window)?;
        }
        self.print_less(&mut window)?;
        Ok(Some(window))
    }

    fn case_that_goes_wrong(
        &mut self,
        start: &Checkpoint,
        coverage: &Coverage,
        variant: &Variant,
    ) -> Result<Option<TestCase>> {
        if coverage.is_cut_short || coverage.length_before_excess.is_some() {
            return Ok(None);
        }
        let case = lift(self.recording, start, coverage, variant);
        let fuel = (coverage.fuel + FIRST_FUEL).saturating_mul(FUEL_MARGIN);
        Ok(self.judge.goes_wrong(&case, fuel)?.then_some(case))
    }

    fn widen(&mut self, start: &Checkpoint, setup: &Setup, most_fuel: u64) -> Result<Option<Window>> {
        let mut fuel = FIRST_FUEL;
        let mut longest_tried = 0;
        loop {
            let mut coverage = self.recording.cover(start, Until::Fuel(fuel));
            if let Some(length) = coverage.length_before_excess {
                return self.around_excess(start, length, setup, most_fuel);
            }
            // The evaluator has given up for good if it has not used its fuel.
            let is_last = !coverage.is_cut_short || coverage.fuel < fuel / 2 || fuel >= most_fuel;
            if coverage.length > longest_tried {
                longest_tried = coverage.length;
                if coverage.is_cut_short {
                    coverage = self.recording.cover(start, Until::Length(coverage.length));
                }
                if let Some(window) = self.in_any_variant(start, coverage, setup)? {
                    return Ok(Some(window));
                }
            }
            if is_last || self.progress.is_late() {
                return Ok(None);
            }
            fuel = fuel.saturating_mul(FUEL_GROWTH);
        }
    }

    fn in_any_variant(&mut self, start: &Checkpoint, coverage: Coverage, setup: &Setup) -> Result<Option<Window>> {
        let mut variants = variants(setup, coverage.stop.is_none());
        if self.may_hold_objects(start) {
            variants.extend(collecting(&variants, setup, &coverage));
        }
        for variant in variants {
            if let Some(case) = self.case_that_goes_wrong(start, &coverage, &variant)? {
                return Ok(Some(Window { start: start.clone(), coverage, variant, case }));
            }
        }
        Ok(None)
    }

    fn may_hold_objects(&self, start: &Checkpoint) -> bool {
        let program = self.recording.program;
        let has_references = program.code(start.frame.method).is_some_and(|code| !code.traced_registers().is_empty());
        has_references || !program.declarations().classes.is_empty()
    }

    /// No test can hold the instruction that comes after so many, so this tries what is before it and what is after it.
    fn around_excess(
        &mut self,
        start: &Checkpoint,
        length: u64,
        setup: &Setup,
        most_fuel: u64,
    ) -> Result<Option<Window>> {
        let before = self.recording.cover(start, Until::Length(length));
        if let Some(window) = self.in_any_variant(start, before, setup)? {
            return Ok(Some(window));
        }
        match self.recording.cover(start, Until::Length(length + 1)).stop {
            Some(after) if !self.progress.is_late() => self.widen(&after, setup, most_fuel),
            _ => Ok(None),
        }
    }

    fn narrow(&mut self, window: &mut Window) -> Result<()> {
        // Less code must follow a guard then, for it to be worth placing.
        if window.variant.setup.body.is_some_and(|body| body.level == Level::Hot) {
            self.try_variant(window, |variant| variant.setup.options.push("prune-size=0".into()))?;
        }
        let mut size = window.coverage.length / 2;
        while size > 0 && !self.progress.is_late() {
            let length = window.coverage.length - size;
            let is_shorter = self.try_stretch(window, window.start.clone(), length)?
                || match self.recording.cover(&window.start, Until::Length(size)).stop {
                    Some(later) => self.try_stretch(window, later, length)?,
                    None => false,
                };
            // A cut may fail by chance. Without growing again, the cuts would crawl through a long stretch.
            size = if is_shorter { (2 * size).min(length / 2) } else { size / 2 };
        }
        Ok(())
    }

    fn try_stretch(&mut self, window: &mut Window, start: Checkpoint, length: u64) -> Result<bool> {
        let coverage = self.recording.cover(&start, Until::Length(length));
        let Some(case) = self.case_that_goes_wrong(&start, &coverage, &window.variant)? else { return Ok(false) };
        *window = Window { start, coverage, variant: window.variant.clone(), case };
        Ok(true)
    }

    fn try_variant(&mut self, window: &mut Window, change: impl FnOnce(&mut Variant)) -> Result<bool> {
        let mut variant = window.variant.clone();
        change(&mut variant);
        let Some(case) = self.case_that_goes_wrong(&window.start, &window.coverage, &variant)? else {
            return Ok(false);
        };
        window.variant = variant;
        window.case = case;
        Ok(true)
    }

    /// What is wrong where it is inlined is often wrong in a body of its own too.
    fn in_an_inlined_method(&mut self, window: &Window, setup: &Setup) -> Result<Option<Window>> {
        let mut setup = setup.clone();
        if let Some(body) = &mut setup.body {
            body.by_osr = false;
        }
        for unit in self.recording.inputs.iter().flat_map(|inputs| &inputs.methods) {
            if window.coverage.ran_in_calls(unit.method).is_empty() {
                continue;
            }
            for start in self.recording.calls_of(unit.method, &window.start, window.coverage.length, MOST_CALLS) {
                if self.progress.is_late() {
                    return Ok(None);
                }
                if let Some(inner) = self.widen(&start, &setup, window.coverage.fuel)? {
                    return Ok(Some(inner));
                }
            }
        }
        Ok(None)
    }

    /// Halves the memory that is printed, until it can be printed word by word.
    fn print_less(&mut self, window: &mut Window) -> Result<()> {
        let mut lines = 0..changeable_lines(&window.start, &window.coverage).len();
        while lines.len() > MOST_PRINTED_LINES {
            let middle = lines.start.midpoint(lines.end);
            if self.try_variant(window, |variant| variant.printed = Some(lines.start..middle))? {
                lines.end = middle;
            } else if self.try_variant(window, |variant| variant.printed = Some(middle..lines.end))? {
                lines.start = middle;
            } else {
                break;
            }
        }
        Ok(())
    }
}

/// The simplest first. Only an activation that is whole can keep all its code.
fn variants(setup: &Setup, is_whole: bool) -> Vec<Variant> {
    let mut setups = Vec::new();
    if let Some(body) = setup.body.filter(|body| body.by_osr) {
        setups.push(Setup { body: Some(OnlyBody { by_osr: false, ..body }), ..setup.clone() });
    }
    setups.push(setup.clone());

    // Without the code that did not run, a callee may be small enough to inline, and a block too small to prune.
    if setup.body.is_some_and(|body| body.level == Level::Hot) {
        let mut varied = Vec::new();
        for options in [&["inline=false", "prune-size=0"][..], &[], &["prune-size=0"]] {
            for mut setup in setups.iter().cloned() {
                setup.options.extend(options.iter().map(|&option| option.to_owned()));
                varied.push(setup);
            }
        }
        setups = varied;
    }
    let pruned = |setup| Variant { setup, keeps_all_code: false, printed: None, collections: None };
    let mut variants: Vec<Variant> = setups.into_iter().map(pruned).collect();
    if is_whole {
        variants.push(Variant { keeps_all_code: true, ..pruned(setup.clone()) });
    }
    variants
}

/// The same with collections, which alone bring out a wrong stack map or a missed barrier.
fn collecting(variants: &[Variant], setup: &Setup, coverage: &Coverage) -> Vec<Variant> {
    if coverage.fuel > LONG_FOR_COLLECTIONS {
        let collections = Some(Collections { young: 0 });
        return vec![Variant { setup: setup.clone(), keeps_all_code: false, printed: None, collections }];
    }
    let mut all = Vec::new();
    for young in 0..coverage.accesses.stored.len().clamp(1, MOST_YOUNG) {
        for variant in variants {
            all.push(Variant { collections: Some(Collections { young }), ..variant.clone() });
        }
    }
    all
}
