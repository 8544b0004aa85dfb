//! The one shrinker: try an edit, keep it if the judge still likes the result, and go on until no edit is kept. The
//! edits that may take most come first.
//!
//! A judge may keep wrong code, a crash of the compiler, or whatever a command of the user's succeeds on.

mod code;
mod data;
mod facts;
mod objects;
mod request;
mod search;
mod signatures;

pub use facts::Facts;
pub use search::Judge;

use crate::edit::TestCase;
use crate::trials::Progress;
use anyhow::Result;
use search::Search;

pub fn shrink(case: TestCase, judge: &mut dyn Judge, progress: Progress) -> Result<TestCase> {
    let mut search = Search::new(case, judge, progress);
    until_nothing_goes(&mut search, take_code_away)?;
    until_nothing_goes(&mut search, |search| {
        search.trim_data()?;
        for id in search.best.method_ids() {
            search.simplify_numbers(id)?;
        }
        search.drop_options()?;
        search.simplify_types()?;
        search.drop_imports()?;
        take_code_away(search)
    })?;
    if progress.is_late() {
        progress.say(format_args!("out of time after {} trials; the result may not be minimal", search.trials));
    } else {
        progress.say(format_args!("nothing more can go, after {} trials", search.trials));
    }
    Ok(search.best)
}

fn until_nothing_goes(search: &mut Search, round: impl Fn(&mut Search) -> Result<()>) -> Result<()> {
    loop {
        let before = search.best.clone();
        round(search)?;
        if search.best == before {
            return Ok(());
        }
    }
}

fn take_code_away(search: &mut Search) -> Result<()> {
    search.simplify_setup()?;
    search.empty_methods()?;
    search.drop_items()?;
    search.simplify_request()?;
    search.use_mocks()?;
    search.follow_the_run()?;
    search.drop_segments()?;
    search.sweep()?;

    // What the entry does not print, the others need not compute.
    let mut ids = search.best.method_ids();
    ids.sort_by_key(|&id| (search.best.entry != Some(id), search.best.setup.body.is_none_or(|body| body.method != id)));
    for &id in &ids {
        search.simplify_signature(id)?;
        search.delete_lines(id)?;
    }
    search.sweep()?;
    for id in search.best.method_ids() {
        search.simplify_lines(id)?;
        search.delete_runs(id)?;
    }
    search.sweep()
}
