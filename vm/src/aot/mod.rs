//! The AOT cache: bodies on disk, with what rebuilds their requests. `engine::stored` decides when to use one.
//!
//! ```text
//! DIR/reprise-aot.size                 the lock for writers, and the bytes written so far
//! DIR/PROGRAM/METHOD-OSR-VARIANT.aot   one body
//! DIR/PROGRAM/unfinished.aot           what the last run had no time to compile
//! ```
//!
//! PROGRAM is a digest of the declarations, so editing a method keeps the other methods' bodies. VARIANT is a digest
//! of the run's settings, so that runs with other settings do not overwrite each other. Names only say where to look:
//! whether a body may be used is judged from what is in its file.

mod digest;
mod entry;
mod folder;

pub use digest::digest;
pub use entry::{Entry, StoredUnit, Unfinished, Unusable};
pub use folder::{DEFAULT_KIB, Folder};

use entry::Maker;
use reprise_bytecode::{Bci, MethodId, Program};
use reprise_jit::Target;
use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

const UNFINISHED: &str = "unfinished.aot";

/// The part of a cache folder that is about one program, as it was when the run began.
pub struct Cache {
    folder: Folder,
    shelf: PathBuf,
    maker: Maker,
    variant: u64,
    /// Those of this run's variant come first.
    names: HashMap<MethodId, Vec<Name>>,
    code_digests: Box<[OnceLock<u128>]>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub method: MethodId,
    pub osr: Option<Bci>,
    variant: u64,
}

impl Name {
    fn parse(name: &str) -> Option<Name> {
        let [method, osr, variant] = name.strip_suffix(".aot")?.split('-').collect::<Vec<&str>>()[..] else {
            return None;
        };
        Some(Name {
            method: MethodId(method.parse().ok()?),
            osr: if osr == "call" { None } else { Some(osr.parse().ok()?) },
            variant: u64::from_str_radix(variant, 16).ok()?,
        })
    }

    fn file(self) -> String {
        format!("{}-{}-{:016x}.aot", self.method.0, self.osr.map_or("call".into(), |bci| bci.to_string()), self.variant)
    }
}

impl Cache {
    /// `settings` tells this run from runs that want other code.
    pub fn open(folder: &Folder, program: &Program, target: &Target, settings: &str) -> io::Result<Cache> {
        let maker = Maker::new(target, digest::of_declarations(program.declarations()));
        let variant = digest(&(settings, target)) as u64;
        let (shelf, files) = folder.shelf(maker.program)?;
        let mut found: Vec<Name> = files.iter().filter_map(|file| Name::parse(file)).collect();
        found.sort_by_key(|&name| (name.variant != variant, name));
        let mut names: HashMap<MethodId, Vec<Name>> = HashMap::new();
        found.into_iter().for_each(|name| names.entry(name.method).or_default().push(name));
        let code_digests = program.declarations().method_ids().map(|_| OnceLock::new()).collect();
        Ok(Cache { folder: folder.clone(), shelf, maker, variant, names, code_digests })
    }

    pub fn names(&self, method: MethodId) -> &[Name] {
        self.names.get(&method).map_or(&[], Vec::as_slice)
    }

    /// `None` if the program has no such method, or the method no code.
    pub fn code_digest(&self, program: &Program, method: MethodId) -> Option<u128> {
        let (cell, code) = (self.code_digests.get(method.index())?, program.code(method)?);
        Some(*cell.get_or_init(|| digest(&(&code.regs, &code.insts, &code.profile))))
    }

    pub fn read(&self, name: Name) -> Result<Entry, Unusable> {
        let bytes = self.folder.read(&self.shelf.join(name.file()))?;
        let (mut entry, code): (Entry, _) = self.maker.unseal(&bytes)?;
        entry.body.code = code.to_vec();
        let is_named = entry.units.first().is_some_and(|root| root.method == name.method) && entry.osr == name.osr;
        if is_named { Ok(entry) } else { Err(Unusable::Damaged) }
    }

    pub fn write(&self, mut entry: Entry) -> io::Result<()> {
        let name = Name { method: entry.units[0].method, osr: entry.osr, variant: self.variant };
        let code = std::mem::take(&mut entry.body.code);
        self.folder.write(&self.shelf.join(name.file()), &self.maker.seal(&entry, &code))
    }

    /// What the last run left undone. It is taken out, so that only one run sees to it.
    pub fn take_unfinished(&self) -> Option<Unfinished> {
        let path = self.shelf.join(UNFINISHED);
        let bytes = self.folder.read(&path).ok()?;
        let _ = std::fs::remove_file(path);
        self.maker.unseal(&bytes).ok().map(|(unfinished, _)| unfinished)
    }

    pub fn write_unfinished(&self, unfinished: &Unfinished) -> io::Result<()> {
        self.folder.write(&self.shelf.join(UNFINISHED), &self.maker.seal(unfinished, &[]))
    }
}
