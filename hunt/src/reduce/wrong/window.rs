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

use super::judge::WrongCode;
use super::lift::{MOST_PRINTED_LINES, Manner, changeable_lines, lift};
use super::source::{Source, Start, Survey, Until};
use crate::reduce::draft::{Draft, OnlyBody, Setup};
use crate::reduce::progress::Progress;
use anyhow::Result;
use reprise_abi::Level;

const FIRST_FUEL: u64 = 256;
const FUEL_GROWTH: u64 = 8;
/// What the test adds to a stretch takes some fuel for each byte that the stretch has touched.
const FUEL_MARGIN: u64 = 1_000;
/// So many calls of an inlined method are tried in the place of their caller.
const MOST_CALLS: usize = 8;

/// A stretch that goes wrong.
pub struct Window {
    start: Start,
    pub survey: Survey,
    manner: Manner,
    pub draft: Draft,
}

pub struct Finder<'a, 'j> {
    pub source: &'a Source<'a>,
    pub judge: &'a mut WrongCode<'j>,
    pub progress: Progress,
}

impl Finder<'_, '_> {
    pub fn find(&mut self, start: &Start, setup: &Setup, most_fuel: u64) -> Result<Option<Window>> {
        let Some(mut window) = self.widen(start, setup, most_fuel)? else { return Ok(None) };
        self.narrow(&mut window)?;
        while let Some(inner) = self.in_an_inlined_method(&window, setup)? {
            window = inner;
            self.narrow(&mut window)?;
        }
        self.print_less(&mut window)?;
        Ok(Some(window))
    }

    fn draft_that_goes_wrong(&mut self, start: &Start, survey: &Survey, manner: &Manner) -> Result<Option<Draft>> {
        if survey.is_torn {
            return Ok(None);
        }
        let draft = lift(self.source, start, survey, manner);
        let fuel = (survey.fuel + FIRST_FUEL).saturating_mul(FUEL_MARGIN);
        Ok(self.judge.goes_wrong(&draft, fuel)?.then_some(draft))
    }

    fn widen(&mut self, start: &Start, setup: &Setup, most_fuel: u64) -> Result<Option<Window>> {
        let mut fuel = FIRST_FUEL;
        let mut steps_tried = 0;
        loop {
            let mut survey = self.source.survey(start, Until::Fuel(fuel));
            if let Some(steps) = survey.steps_before_deep_call {
                return self.around_deep_call(start, steps, setup, most_fuel);
            }
            // The evaluator has given up for good if it has not used its fuel.
            let is_last = !survey.is_torn || survey.fuel < fuel / 2 || fuel >= most_fuel;
            if survey.steps > steps_tried {
                steps_tried = survey.steps;
                if survey.is_torn {
                    survey = self.source.survey(start, Until::Steps(survey.steps));
                }
                if let Some(window) = self.in_any_manner(start, survey, setup)? {
                    return Ok(Some(window));
                }
            }
            if is_last || self.progress.is_late() {
                return Ok(None);
            }
            fuel = fuel.saturating_mul(FUEL_GROWTH);
        }
    }

    fn in_any_manner(&mut self, start: &Start, survey: Survey, setup: &Setup) -> Result<Option<Window>> {
        for manner in manners(setup, survey.stop.is_none()) {
            if let Some(draft) = self.draft_that_goes_wrong(start, &survey, &manner)? {
                return Ok(Some(Window { start: start.clone(), survey, manner, draft }));
            }
        }
        Ok(None)
    }

    /// No test can hold the call that comes after so many steps, so this tries what is before it and what is after it.
    fn around_deep_call(&mut self, start: &Start, steps: u64, setup: &Setup, most_fuel: u64) -> Result<Option<Window>> {
        let before = self.source.survey(start, Until::Steps(steps));
        if let Some(window) = self.in_any_manner(start, before, setup)? {
            return Ok(Some(window));
        }
        match self.source.survey(start, Until::Steps(steps + 1)).stop {
            Some(after) if !self.progress.is_late() => self.widen(&after, setup, most_fuel),
            _ => Ok(None),
        }
    }

    fn narrow(&mut self, window: &mut Window) -> Result<()> {
        // Less code must follow a guard then, for it to be worth placing.
        if window.manner.setup.body.is_some_and(|body| body.level == Level::Hot) {
            self.try_manner(window, |manner| manner.setup.options.push("prune-size=0".into()))?;
        }
        let mut size = window.survey.steps / 2;
        while size > 0 && !self.progress.is_late() {
            let steps = window.survey.steps - size;
            let is_shorter = self.try_stretch(window, window.start.clone(), steps)?
                || match self.source.survey(&window.start, Until::Steps(size)).stop {
                    Some(later) => self.try_stretch(window, later, steps)?,
                    None => false,
                };
            size = if is_shorter { size.min(steps / 2) } else { size / 2 };
        }
        Ok(())
    }

    fn try_stretch(&mut self, window: &mut Window, start: Start, steps: u64) -> Result<bool> {
        let survey = self.source.survey(&start, Until::Steps(steps));
        let Some(draft) = self.draft_that_goes_wrong(&start, &survey, &window.manner)? else { return Ok(false) };
        *window = Window { start, survey, manner: window.manner.clone(), draft };
        Ok(true)
    }

    fn try_manner(&mut self, window: &mut Window, change: impl FnOnce(&mut Manner)) -> Result<bool> {
        let mut manner = window.manner.clone();
        change(&mut manner);
        let Some(draft) = self.draft_that_goes_wrong(&window.start, &window.survey, &manner)? else { return Ok(false) };
        window.manner = manner;
        window.draft = draft;
        Ok(true)
    }

    /// What is wrong where it is inlined is often wrong in a body of its own too.
    fn in_an_inlined_method(&mut self, window: &Window, setup: &Setup) -> Result<Option<Window>> {
        let mut setup = setup.clone();
        if let Some(body) = &mut setup.body {
            body.by_osr = false;
        }
        for ingredient in self.source.recipe.iter().flat_map(|recipe| &recipe.methods) {
            if !window.survey.ran_in_calls.contains_key(&ingredient.method) {
                continue;
            }
            for start in self.source.calls_of(ingredient.method, &window.start, window.survey.steps, MOST_CALLS) {
                if self.progress.is_late() {
                    return Ok(None);
                }
                if let Some(inner) = self.widen(&start, &setup, window.survey.fuel)? {
                    return Ok(Some(inner));
                }
            }
        }
        Ok(None)
    }

    /// Halves the memory that is printed, until it can be printed word by word.
    fn print_less(&mut self, window: &mut Window) -> Result<()> {
        let mut lines = 0..changeable_lines(&window.start, &window.survey).len();
        while lines.len() > MOST_PRINTED_LINES {
            let middle = lines.start.midpoint(lines.end);
            if self.try_manner(window, |manner| manner.printed = Some(lines.start..middle))? {
                lines.end = middle;
            } else if self.try_manner(window, |manner| manner.printed = Some(middle..lines.end))? {
                lines.start = middle;
            } else {
                break;
            }
        }
        Ok(())
    }
}

/// The simplest first. Only an activation that is whole can keep all its code.
fn manners(setup: &Setup, is_whole: bool) -> Vec<Manner> {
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
    let pruned = |setup| Manner { setup, keeps_all_code: false, printed: None };
    let mut manners: Vec<Manner> = setups.into_iter().map(pruned).collect();
    if is_whole {
        manners.push(Manner { keeps_all_code: true, ..pruned(setup.clone()) });
    }
    manners
}
