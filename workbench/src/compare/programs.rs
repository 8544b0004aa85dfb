//! Finds the programs of a folder, and how each is to be run.
//!
//! A `.bc` or `.wat` file says that in the comments that `vm test` reads. A `.wasm` file has no comments, so a folder
//! may have a list, which then stands for all that is in it:
//!
//! ```text
//! # programs.txt
//! lua.wasm 25
//! kotlin/objects.wasm trees 3
//! kotlin/objects.wasm rays 30
//! ```

use crate::test::{Expectations, Key};
use anyhow::{Context, ensure};
use reprise_harness::child::{Launcher, Subject};
use reprise_harness::files::{self, has_extension};
use reprise_vm::program::read_text;
use std::path::{Path, PathBuf};

const LIST: &str = "programs.txt";
const EXTENSIONS: [&str; 3] = ["bc", "wasm", "wat"];

pub struct Program {
    pub path: PathBuf,
    pub args: Vec<String>,
}

pub enum Plan {
    Run { subject: Box<dyn Subject>, input: String },
    Skip(String),
}

/// The programs in a folder and below it.
pub fn find(folder: &Path) -> anyhow::Result<Vec<Program>> {
    if folder.join(LIST).exists() {
        return listed_in(folder);
    }
    let mut programs = Vec::new();
    let mut listed_folders = Vec::new();
    for path in files::search(folder, &EXTENSIONS)? {
        let below = path.ancestors().skip(1).take_while(|&ancestor| ancestor != folder);
        let outermost_with_list = below.filter(|ancestor| ancestor.join(LIST).exists()).last().map(Path::to_owned);
        match outermost_with_list {
            None => programs.push(Program { path, args: Vec::new() }),
            Some(listed) if listed_folders.contains(&listed) => {}
            Some(listed) => {
                programs.extend(listed_in(&listed)?);
                listed_folders.push(listed);
            }
        }
    }
    ensure!(!programs.is_empty(), "{}: there is no .bc file or module here", folder.display());
    Ok(programs)
}

fn listed_in(folder: &Path) -> anyhow::Result<Vec<Program>> {
    let list = folder.join(LIST);
    let mut programs = Vec::new();
    for (index, line) in read_text(&list)?.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
        let place = format!("{}:{}", list.display(), index + 1);
        let words = shlex::split(line).with_context(|| format!("{place}: a quote is not closed"))?;
        let Some((file, args)) = words.split_first() else { continue };
        let path = folder.join(file);
        ensure!(path.is_file(), "{place}: there is no file `{file}`; each line is a program and its arguments");
        programs.push(Program { path, args: args.to_vec() });
    }
    ensure!(!programs.is_empty(), "{} lists no program", list.display());
    Ok(programs)
}

impl Program {
    /// Its arguments become those of the list, or else those that it states, or else `default_args`.
    pub fn plan(&mut self, launcher: &dyn Launcher, default_args: &[String]) -> anyhow::Result<Plan> {
        let stated = if has_extension(&self.path, "wasm") {
            Expectations::default()
        } else {
            Expectations::read(&read_text(&self.path)?)
        };
        if stated.has(Key::Error) || stated.has(Key::Signal) {
            return Ok(Plan::Skip("it expects to be refused, or to crash".into()));
        }
        if self.args.is_empty() {
            self.args = if stated.has(Key::Args) { stated.words(Key::Args)? } else { default_args.to_vec() };
        }
        let subject = launcher.program(&std::path::absolute(&self.path)?, &stated.words(Key::Flags)?, &self.args)?;
        if !stated.tiers()?.contains(&subject.tier()) {
            return Ok(Plan::Skip("it is for other tiers".into()));
        }
        Ok(Plan::Run { subject, input: stated.input() })
    }
}
