//! The root descriptor of another process, read field by field.

use super::elf::until_zero;
use super::error::Error;
use reprise_abi::{Level, Registers, Span};
use reprise_bytecode::MethodId;
use reprise_jit::Phase;
use reprise_stack::root::{self, CAUSE_BYTES, MAGIC, Role, THREADS};
use reprise_stack::walk::{Layout, Memory};
use std::mem::offset_of;

pub struct Root<'a, M> {
    memory: &'a M,
    address: u64,
    pub layout: Layout,
}

/// A thread that was attached to a VM. `context` and `image` are what a walk needs, or zero.
#[derive(Clone, Copy)]
pub struct Attachment {
    pub tid: u32,
    pub role: Role,
    pub context: u64,
    pub image: u64,
    progress: u64,
}

pub struct Crash {
    pub tid: u32,
    pub signal: i32,
    pub address: u64,
    pub at: Registers,
    pub cause: String,
}

impl<'a, M: Memory> Root<'a, M> {
    /// Looks through the `places` for it.
    pub fn find(memory: &'a M, places: impl Iterator<Item = Span>) -> Result<Root<'a, M>, Error> {
        let addresses = places.flat_map(|place| (place.start..place.end()).step_by(align_of::<root::Root>()));
        let mut candidates = addresses.map(|address| Root { memory, address, layout: Layout::Current });
        let root = candidates.find(Root::is_genuine).ok_or(Error::Foreign { command: None })?;
        let Some(version) = root.field(offset_of!(root::Root, layout_version)) else { return Ok(root) };
        let layout = Layout::of_version(version).ok_or(Error::Layout(version))?;
        Ok(Root { layout, ..root })
    }

    /// The descriptor holds its own address, which a stray copy of its magic bytes does not.
    fn is_genuine(&self) -> bool {
        self.field(offset_of!(root::Root, magic)) == Some(MAGIC)
            && self.field(offset_of!(root::Root, address)) == Some(self.address)
    }

    fn field<T: zerocopy::FromBytes + zerocopy::IntoBytes>(&self, offset: usize) -> Option<T> {
        self.memory.read(self.address.wrapping_add(offset as u64))
    }

    pub fn threads(&self) -> impl Iterator<Item = Attachment> {
        (0..THREADS).filter_map(|index| {
            let slot = offset_of!(root::Root, threads) + index * size_of::<root::Thread>();
            Some(Attachment {
                tid: self.field(slot + offset_of!(root::Thread, tid)).filter(|&tid| tid != 0)?,
                role: Role::from_repr(self.field(slot + offset_of!(root::Thread, role))?)?,
                context: self.field(slot + offset_of!(root::Thread, context))?,
                image: self.field(slot + offset_of!(root::Thread, catalog))?,
                progress: self.field(slot + offset_of!(root::Thread, progress))?,
            })
        })
    }

    pub fn crash(&self) -> Option<Crash> {
        let mut cause = [0; CAUSE_BYTES];
        self.memory.read_bytes(self.address.wrapping_add(offset_of!(root::Root, fault.cause) as u64), &mut cause);
        Some(Crash {
            tid: self.field(offset_of!(root::Root, fault.tid)).filter(|&tid| tid != 0)?,
            signal: self.field::<u32>(offset_of!(root::Root, fault.signal))? as i32,
            address: self.field(offset_of!(root::Root, fault.address))?,
            at: self.field(offset_of!(root::Root, fault.registers))?,
            cause: until_zero(&cause),
        })
    }
}

/// What a thread's compiler was doing.
pub enum Progress {
    Idle,
    Compiling(Phase, MethodId, Level),
}

impl Attachment {
    /// Reads the three words that `reprise_jit::Progress` begins with.
    pub fn progress(&self, memory: &impl Memory) -> Option<Progress> {
        let word = |index| memory.item::<u32>(Span { start: self.progress, len: 3 }, index);
        let Some(phase) = Phase::from_code(word(0)?) else { return Some(Progress::Idle) };
        let method = word(1)?;
        if method as usize > reprise_bytecode::limits::METHODS {
            return None;
        }
        Some(Progress::Compiling(phase, MethodId(method), Level::from_repr(word(2)?)?))
    }
}
