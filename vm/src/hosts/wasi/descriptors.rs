//! The program's descriptors: 0 to 2 are the standard streams, the folders that it was given follow, and then come
//! the files that it opens.

use super::errno::{Code, Outcome};
use super::rights::{self, Rights};
use crate::hosts::{Access, Folder};
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};

/// WASI's flags of a descriptor.
pub mod flag {
    pub const APPEND: u16 = 1;
    pub const DSYNC: u16 = 2;
    pub const NONBLOCK: u16 = 4;
    pub const RSYNC: u16 = 8;
    pub const SYNC: u16 = 16;
}

const STANDARD_STREAMS: usize = 3;

pub enum Target {
    /// It is the VM's too, and other processes'. So it is never moved, closed or given other flags.
    Stream(BorrowedFd<'static>),
    File(File),
    Folder(File),
}

pub struct Descriptor {
    pub target: Target,
    pub flags: u16,
    pub rights: Rights,
    /// The most that a descriptor can have which is opened through this one.
    pub inherited_rights: Rights,
    pub access: Access,
    /// The name of a folder that the program was given.
    pub given_as: Option<Vec<u8>>,
    /// A folder's entries in WASI's layout, as they were when the program began to read them.
    pub entries: Vec<Vec<u8>>,
}

impl Descriptor {
    pub fn new(target: Target, rights: Rights, inherited_rights: Rights, access: Access) -> Descriptor {
        Descriptor { target, flags: 0, rights, inherited_rights, access, given_as: None, entries: Vec::new() }
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.target, Target::Stream(_))
    }

    pub fn may_wait(&self) -> bool {
        self.flags & flag::NONBLOCK == 0
    }

    pub fn check(&self, needed: Rights) -> Outcome {
        let missing = needed & !self.rights;
        if missing & (rights::READ | rights::WRITE) != 0 {
            Err(Code::BADF.into())
        } else if missing != 0 {
            Err(Code::NOTCAPABLE.into())
        } else if needed & rights::CHANGES != 0 {
            self.check_writable()
        } else {
            Ok(())
        }
    }

    pub fn check_writable(&self) -> Outcome {
        match self.access {
            Access::ReadOnly => Err(Code::ROFS.into()),
            Access::ReadWrite => Ok(()),
        }
    }

    /// The system's descriptor, for what can be done with any.
    pub fn any(&self, needed: Rights) -> Outcome<BorrowedFd<'_>> {
        self.check(needed)?;
        Ok(match &self.target {
            Target::Stream(stream) => *stream,
            Target::File(file) | Target::Folder(file) => file.as_fd(),
        })
    }

    /// The file or folder. A standard stream fails with `on_stream`.
    pub fn file(&self, needed: Rights, on_stream: Code) -> Outcome<&File> {
        let (Target::File(file) | Target::Folder(file)) = &self.target else { return Err(on_stream.into()) };
        self.check(needed)?;
        Ok(file)
    }

    pub fn folder(&self, needed: Rights) -> Outcome<&File> {
        let Target::Folder(folder) = &self.target else { return Err(Code::NOTDIR.into()) };
        self.check(needed)?;
        Ok(folder)
    }
}

/// By number. A closed one is `None`.
pub struct Descriptors(Vec<Option<Descriptor>>);

impl Descriptors {
    pub fn new(folders: Vec<Folder>) -> Descriptors {
        let stream = |stream, direction| {
            Some(Descriptor::new(Target::Stream(stream), rights::OF_STREAMS | direction, 0, Access::ReadWrite))
        };
        let mut all = vec![
            stream(rustix::stdio::stdin(), rights::READ),
            stream(rustix::stdio::stdout(), rights::WRITE),
            stream(rustix::stdio::stderr(), rights::WRITE),
        ];
        for Folder { file, name, access, .. } in folders {
            let mut folder = Descriptor::new(Target::Folder(file), rights::OF_FOLDERS, rights::ALL, access);
            folder.given_as = Some(name);
            all.push(Some(folder));
        }
        Descriptors(all)
    }

    pub fn get(&self, number: u32) -> Outcome<&Descriptor> {
        match self.0.get(number as usize) {
            Some(Some(descriptor)) => Ok(descriptor),
            _ => Err(Code::BADF.into()),
        }
    }

    pub fn get_mut(&mut self, number: u32) -> Outcome<&mut Descriptor> {
        match self.0.get_mut(number as usize) {
            Some(Some(descriptor)) => Ok(descriptor),
            _ => Err(Code::BADF.into()),
        }
    }

    /// Returns its number: the lowest free one that is not a standard stream's.
    pub fn add(&mut self, descriptor: Descriptor) -> u32 {
        let free = (STANDARD_STREAMS..self.0.len()).find(|&number| self.0[number].is_none());
        let number = free.unwrap_or(self.0.len());
        if free.is_none() {
            self.0.push(None);
        }
        self.0[number] = Some(descriptor);
        number as u32
    }

    pub fn close(&mut self, number: u32) -> Outcome {
        self.get(number)?;
        self.0[number as usize] = None;
        Ok(())
    }

    pub fn renumber(&mut self, from: u32, to: u32) -> Outcome {
        self.get(from)?;
        self.get(to)?;
        self.0[to as usize] = self.0[from as usize].take();
        Ok(())
    }
}
