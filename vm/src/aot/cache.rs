//! The part of a cache folder that is about one program.

use super::entry::{Entry, Header, Unfinished, Unusable};
use super::folder::{Folder, Subfolder};
use crate::digest::digest;
use crate::entrance::Entrance;
use reprise_bytecode::{Bci, Declarations, Global, Import, Method, MethodId, Program, Table, Tag};
use reprise_jit::Target;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::{fmt, io};

const UNFINISHED: &str = "unfinished.aot";

pub struct Cache {
    folder: Folder,
    subfolder: PathBuf,
    header: Header,
    variant: u64,
    /// The files that were there when the run began. Those of this run's variant come first.
    names: HashMap<MethodId, Vec<Name>>,
    code_digests: Box<[OnceLock<u128>]>,
}

/// The name of a body's file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub method: MethodId,
    pub entrance: Entrance,
    variant: u64,
}

impl Name {
    fn parse(file: &str) -> Option<Name> {
        let (method, rest) = file.strip_suffix(".aot")?.split_once('-')?;
        let (entrance, variant) = rest.split_once('-')?;
        Some(Name {
            method: MethodId(method.parse().ok()?),
            entrance: if entrance == "call" { Entrance::Call } else { Entrance::Loop(Bci(entrance.parse().ok()?)) },
            variant: u64::from_str_radix(variant, 16).ok()?,
        })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Name { method: MethodId(method), entrance, variant } = self;
        match entrance {
            Entrance::Call => write!(f, "{method}-call-{variant:016x}.aot"),
            Entrance::Loop(header) => write!(f, "{method}-{header}-{variant:016x}.aot"),
        }
    }
}

impl Cache {
    /// `settings` is a digest that tells this run from runs that want other code.
    pub fn open(folder: &Folder, program: &Program, target: &Target, settings: u128) -> io::Result<Cache> {
        let header = Header::new(target, digest_of_declarations(program.declarations()));
        let variant = digest(&(settings, target)) as u64;
        let Subfolder { path: subfolder, files } = folder.subfolder(header.program)?;
        let mut found: Vec<Name> = files.iter().filter_map(|file| Name::parse(file)).collect();
        found.sort_by_key(|&name| (name.variant != variant, name));
        let mut names: HashMap<MethodId, Vec<Name>> = HashMap::new();
        for name in found {
            names.entry(name.method).or_default().push(name);
        }
        let code_digests = program.declarations().method_ids().map(|_| OnceLock::new()).collect();
        Ok(Cache { folder: folder.clone(), subfolder, header, variant, names, code_digests })
    }

    pub fn names(&self, method: MethodId) -> &[Name] {
        self.names.get(&method).map_or(&[], Vec::as_slice)
    }

    /// `None` if the program has no such method, or the method no code.
    pub fn code_digest(&self, program: &Program, method: MethodId) -> Option<u128> {
        let known = self.code_digests.get(method.index())?;
        let code = program.code(method)?;
        Some(*known.get_or_init(|| digest(&(&code.regs, &code.insts, &code.profile))))
    }

    pub fn read(&self, name: Name) -> Result<Entry, Unusable> {
        let bytes = self.folder.read(&self.subfolder.join(name.to_string()))?;
        let (mut entry, code) = self.header.unseal::<Entry>(&bytes)?;
        entry.body.code = code.to_vec();
        let root = entry.units.first().map(|unit| unit.method);
        if root != Some(name.method) || entry.entrance != name.entrance {
            return Err(Unusable::Damaged);
        }
        Ok(entry)
    }

    pub fn write(&self, mut entry: Entry) -> io::Result<()> {
        let name = Name { method: entry.units[0].method, entrance: entry.entrance, variant: self.variant };
        let code = std::mem::take(&mut entry.body.code);
        self.folder.write(&self.subfolder.join(name.to_string()), &self.header.seal(&entry, &code))
    }

    /// What the last run left undone. It is taken out, so that only one run sees to it.
    pub fn take_unfinished(&self) -> Option<Unfinished> {
        let path = self.subfolder.join(UNFINISHED);
        let bytes = self.folder.read(&path).ok()?;
        let _ = std::fs::remove_file(path);
        let (unfinished, _) = self.header.unseal(&bytes).ok()?;
        Some(unfinished)
    }

    pub fn write_unfinished(&self, unfinished: &Unfinished) -> io::Result<()> {
        self.folder.write(&self.subfolder.join(UNFINISHED), &self.header.seal(unfinished, &[]))
    }
}

/// Each pattern names every field, so that a new one cannot be left out.
fn digest_of_declarations(declared: &Declarations) -> u128 {
    let Declarations {
        signatures,
        distinct,
        methods,
        globals,
        tables,
        tags,
        memory,
        data,
        elements,
        classes,
        class_tree,
        signature_tree,
    } = declared;
    let methods = methods.iter().map(|Method { name, signature, import }| {
        (name.given(), signature, import.as_ref().map(|Import { module, field }| (module, field)))
    });
    let globals = globals
        .iter()
        .map(|Global { name, initial, initial_vector, is_const }| (name, initial, initial_vector, is_const));
    let tables = tables.iter().map(|Table { name, limits, entries }| (name, limits, entries));
    let tags = tags.iter().map(|Tag { name, payload }| (name, payload));
    let items = (Vec::from_iter(methods), Vec::from_iter(globals), Vec::from_iter(tables), Vec::from_iter(tags));
    digest(&(signatures, distinct, items, memory, data, elements, classes, class_tree, signature_tree))
}
