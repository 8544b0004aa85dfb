//! Dumps as people read them.
//!
//! `Summary` is what happened, and feeds both the terminal and the page. The page adds an `Exhibit` for each
//! compilation, made of `Listing`s. The scripts in `page/` only draw.

mod code_diff;
mod exhibit;
mod graph;
mod line;
mod listing;
mod page;
mod reasons;
mod screen;
mod summary;
mod work;

pub(crate) use code_diff::code_diff;

use crate::error::Exit;
use crate::files;
use anyhow::Context;
use reprise_dump::format::Dump;
use reprise_dump::say;
use std::io::{BufWriter, Write};
use std::path::Path;
use summary::Summary;

pub fn print_summary(path: &Path) -> Exit {
    let summary = Summary::of(&open(path)?);
    let mut out = BufWriter::new(anstream::stdout().lock());
    screen::write_summary(&mut out, &summary, path)?;
    out.flush()?;
    Ok(0)
}

pub fn save_page(path: &Path, page: &Path) -> Exit {
    let dump = open(path)?;
    files::keep_apart(page, path)?;
    files::write_with(page, |file| page::write_page(&dump, file))?;
    if let Some(problem) = &dump.torn {
        say(format_args!("this dump is torn ({problem}); showing what is there"));
    }
    say(format_args!("page written to {}", page.display()));
    Ok(0)
}

fn open(path: &Path) -> anyhow::Result<Dump> {
    Dump::open(path).with_context(|| path.display().to_string())
}
