//! `vm view`: a dump in the terminal, or as a page.

use crate::source_check::FileState;
use crate::source_files::{self, SourceFile, SourceFolders};
use crate::summary::Summary;
use crate::{log, page, screen};
use anyhow::Context;
use reprise_dump::format::Dump;
use reprise_dump::say;
use reprise_harness::error::Exit;
use reprise_harness::output::{Kind, Output};
use reprise_jit::{Architecture, Detail};
use reprise_workbench::recording::Recording;
use reprise_workbench::replay::retarget;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

pub fn print_summary(path: &Path, target: Option<Architecture>) -> Exit {
    let dump = open(path, target, Detail::None)?;
    let mut out = BufWriter::new(anstream::stdout().lock());
    screen::write_summary(&mut out, &Summary::of(&dump), &log::entries(&dump), &log::collections(&dump), path)?;
    out.flush()?;
    Ok(0)
}

pub fn save_page(path: &Path, target: Option<Architecture>, page: &Path, source_folders: &[PathBuf]) -> Exit {
    let page = Output::check(page, Kind::Page, &[path])?;
    let source_folders = SourceFolders::new(source_folders)?;
    write_page(&open(path, target, Detail::Full)?, None, &source_folders, page)?;
    Ok(0)
}

pub(crate) fn write_page(
    dump: &Dump,
    recording: Option<&Recording>,
    folders: &SourceFolders,
    mut page: Output,
) -> anyhow::Result<()> {
    let mut html = Vec::new();
    let sources = page::write_page(dump, recording, folders, &mut html)?;
    let taken: Vec<&Path> = sources.iter().filter_map(|file| file.taken_from.as_deref()).collect();
    for file in &taken {
        page.keep_as_private_as(file);
    }
    page.write(html)?;
    if let Some(problem) = &dump.torn {
        say(format_args!("this dump is torn ({problem}); showing what is there"));
    }
    let first_missing = sources.iter().find(|file| file.state == FileState::Missing);
    if !taken.is_empty() {
        let names: Vec<String> = taken.iter().map(|file| folders.short_name(file).display().to_string()).collect();
        say(format_args!("the page holds source text from {}", names.join(", ")));
    } else if let Some(first) = first_missing
        && !source_files::is_source_code(Path::new(&first.name))
    {
        say(format_args!("the page takes no text from {}, whose extension is not that of source code", first.name));
    } else if let Some(first) = first_missing {
        say(format_args!("no source, such as {}, was found under this folder; `--source DIR` adds one", first.name));
    }
    if let Some(names) = names_of(&sources, FileState::Changed) {
        say(format_args!(
            "changed since the program was built, and left out: {names}; `--source DIR` adds an old copy"
        ));
    }
    if let Some(names) = names_of(&sources, FileState::Doubtful) {
        say(format_args!("may have changed since the program was built, and shown only on request: {names}"));
    }
    say(format_args!("page written to {}", page.path().display()));
    Ok(())
}

fn names_of(sources: &[SourceFile], state: FileState) -> Option<String> {
    let names: Vec<&str> = sources.iter().filter(|file| file.state == state).map(|file| file.name.as_str()).collect();
    if names.is_empty() { None } else { Some(names.join(", ")) }
}

/// What happened, in a line.
pub(crate) fn headline(dump: &Dump) -> String {
    Summary::of(dump).stops.into_iter().next().map(|stop| stop.headline).unwrap_or_default()
}

/// `trace` is for the dump of a core file.
fn open(path: &Path, target: Option<Architecture>, trace: Detail) -> anyhow::Result<Dump> {
    let dump = reprise_workbench::dump::open(path, trace).with_context(|| path.display().to_string())?;
    let Some(target) = target else { return Ok(dump) };
    retarget(&dump, target).with_context(|| format!("{} cannot be shown as code for {target}", path.display()))
}
