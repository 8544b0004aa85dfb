//! Writes every file that a tool leaves for its user.
//!
//! A name is easily mistyped or forgotten, as in `vm test --junit *.bc`. So an [`Output`] is checked before the work
//! begins, and takes the place only of an earlier output of its `kind`. `replace` puts it there atomically. `fresh` is
//! for files whose names the user has not chosen.

mod fresh;
mod kind;
mod replace;

pub use fresh::{add, create_dump, create_growing, keep_dump, make_folder};
pub use kind::Kind;
pub use replace::Privacy;

use crate::error::usage;
use anyhow::{Context, Result};
use nix::unistd::{AccessFlags, access};
use replace::cannot_write;
use reprise_vm::hosts::is_same_file;
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

pub struct Output {
    /// As the user named it.
    path: PathBuf,
    kind: Kind,
    inputs: Vec<PathBuf>,
    privacy: Privacy,
}

/// What an output's name leads to.
enum Destination {
    /// An ordinary file, with what is known of it if it is there already.
    File { earlier: Option<Metadata> },
    /// Our own standard output or error. What is in it stays.
    Stream(File),
    /// A FIFO or a terminal. Opening it may wait for a reader, so that is left until there is something to write.
    Device,
}

impl Output {
    /// Fails unless the output can be written without loss. It changes nothing.
    pub fn check(path: &Path, kind: Kind, inputs: &[&Path]) -> Result<Output> {
        let output = Output::unchecked(path, kind, inputs);
        output.destination(None)?;
        Ok(output)
    }

    /// For contents that are made already. A file that holds just the same is no loss, whoever wrote it.
    pub fn write_at_once(path: &Path, kind: Kind, input: &Path, contents: &str) -> Result<()> {
        Output::unchecked(path, kind, &[input]).write(contents)
    }

    fn unchecked(path: &Path, kind: Kind, inputs: &[&Path]) -> Output {
        let mut output = Output { path: path.into(), kind, inputs: Vec::new(), privacy: Privacy::Usual };
        for &input in inputs {
            output.inputs.push(input.into());
            if kind.shows_its_inputs() {
                output.keep_as_private_as(input);
            }
        }
        output
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// For what is made from a program's memory.
    pub fn private(self) -> Output {
        Output { privacy: Privacy::Private, ..self }
    }

    /// For a file of which the output shows a part.
    pub fn keep_as_private_as(&mut self, file: &Path) {
        const READ_BY_ALL: u32 = 0o004;
        let is_public = file.metadata().is_ok_and(|file| file.mode() & READ_BY_ALL != 0);
        if !is_public {
            self.privacy = Privacy::Private;
        }
    }

    /// After an error the earlier file is as it was.
    pub fn write(&self, contents: impl AsRef<[u8]>) -> Result<()> {
        let contents = contents.as_ref();
        // The check is made again, since a file may have appeared during the work.
        let destination = self.destination(Some(contents))?;
        let contents = self.kind.marked(contents);
        let written = match destination {
            Destination::File { earlier } => replace::replace(&self.path, &contents, earlier.as_ref(), self.privacy),
            Destination::Stream(mut stream) => stream.write_all(&contents),
            Destination::Device => {
                File::options().write(true).open(&self.path).and_then(|mut to| to.write_all(&contents))
            }
        };
        written.with_context(|| cannot_write(&self.path))
    }

    /// Writes `x.clif` beside `x.bc`, or `x-2.clif` if another file has that name. Returns the name.
    pub fn write_beside(&self, extension: &str, kind: Kind, contents: &str) -> Result<PathBuf> {
        let beside = |path| Output { path, kind, inputs: self.inputs.clone(), privacy: self.privacy };
        let is_usable = |stem: &Path| {
            let path = stem.with_added_extension(extension);
            let Ok(there) = path.symlink_metadata() else { return true };
            there.is_file() && beside(path).destination(Some(contents.as_bytes())).is_ok()
        };
        let path = fresh::first_stem(&self.path.with_extension(""), is_usable).with_added_extension(extension);
        beside(path.clone()).write(contents)?;
        Ok(path)
    }

    fn destination(&self, contents: Option<&[u8]>) -> Result<Destination> {
        let path = &self.path;
        let there = match path.metadata() {
            Ok(there) => there,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                replace::check_folder_of(path).with_context(|| cannot_write(path))?;
                return Ok(Destination::File { earlier: None });
            }
            Err(error) => return Err(error).with_context(|| cannot_write(path)),
        };
        let is_input = |input: &PathBuf| input.metadata().is_ok_and(|input| is_same_file(&input, &there));
        if self.inputs.iter().any(is_input) {
            return Err(usage(format!("writing {} would overwrite the input; name another file", path.display())));
        }
        if let Some(stream) = standard_stream(&there) {
            return Ok(Destination::Stream(stream));
        }
        check_writable(path, &there).with_context(|| cannot_write(path))?;
        if !there.is_file() {
            return Ok(Destination::Device);
        }
        if !self.kind.may_replace(path, contents).with_context(|| cannot_write(path))? {
            return Err(self.kind.refusal(path));
        }
        replace::check_folder_of(path).with_context(|| cannot_write(path))?;
        Ok(Destination::File { earlier: Some(there) })
    }
}

fn check_writable(path: &Path, there: &Metadata) -> io::Result<()> {
    let file_type = there.file_type();
    if file_type.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    if file_type.is_block_device() || file_type.is_socket() {
        return Err(io::Error::other("it is a disk or a socket"));
    }
    // The system would let root write it, and anyone rename another file over it.
    if there.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    Ok(access(path, AccessFlags::W_OK)?)
}

/// `/dev/stdout` is such a name, also when it leads to an ordinary file.
fn standard_stream(wanted: &Metadata) -> Option<File> {
    for descriptor in [io::stdout().as_fd(), io::stderr().as_fd()] {
        let Ok(stream) = descriptor.try_clone_to_owned().map(File::from) else { continue };
        if stream.metadata().is_ok_and(|stream| is_same_file(&stream, wanted)) {
            return Some(stream);
        }
    }
    None
}
