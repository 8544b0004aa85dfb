//! The root descriptor of another process, read field by field.

use crate::error::Error;
use reprise_abi::{FramePosition, Level, Registers, Span};
use reprise_bytecode::MethodId;
use reprise_jit::Phase;
use reprise_stack::arch::GeneralRegisters;
use reprise_stack::archive::Build;
use reprise_stack::root::{self, CAUSE_BYTES, MAGIC, Role, THREADS};
use reprise_stack::walk::{Layout, Memory};
use std::mem::offset_of;

pub struct Root<'a, M> {
    memory: &'a M,
    pub address: u64,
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
    /// Missing in layout 1.
    pub details: Option<CrashDetails>,
}

pub struct CrashDetails {
    pub has_address: bool,
    /// Missing unless a signal handler saw the crash.
    pub registers: Option<GeneralRegisters>,
    pub panic_at: String,
}

/// A C string.
pub fn until_zero(bytes: &[u8]) -> String {
    let length = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
    String::from_utf8_lossy(&bytes[..length]).into()
}

impl<'a, M: Memory> Root<'a, M> {
    /// Looks through the `places` for it.
    pub fn find(memory: &'a M, places: impl Iterator<Item = Span>) -> Result<Root<'a, M>, Error> {
        let addresses = places.flat_map(|place| (place.start..place.end()).step_by(align_of::<root::Root>()));
        let candidates = addresses.map(|address| Root { memory, address, layout: Layout::Current });
        let mut problem = Error::Foreign { command: None };
        for root in candidates.filter(|root| root.field(offset_of!(root::Root, magic)) == Some(MAGIC)) {
            // Once a thread has attached, the descriptor holds its own address. A stray copy of its magic does not.
            match root.field::<u64>(offset_of!(root::Root, address)) {
                Some(address) if address == root.address => return root.with_its_layout(),
                Some(0) => problem = Error::Idle,
                _ => {}
            }
        }
        Err(problem)
    }

    fn with_its_layout(self) -> Result<Root<'a, M>, Error> {
        let Some(version) = self.field(offset_of!(root::Root, layout_version)) else { return Ok(self) };
        let layout = Layout::of_version(version).ok_or(Error::Layout(version))?;
        Ok(Root { layout, ..self })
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

    pub fn build(&self) -> Build {
        let address = self.field(offset_of!(root::Root, build)).unwrap_or(0);
        Build::read(self.memory, self.layout, address).unwrap_or_else(|_| Build::unknown())
    }

    pub fn crash(&self) -> Option<Crash> {
        let details = if self.layout == Layout::First { None } else { self.crash_details() };
        let frame: FramePosition = self.field(offset_of!(root::Root, fault.registers))?;
        let registers = details.as_ref().and_then(|details| details.registers);
        let link = registers.map_or(0, |registers| registers.for_walk().link);
        Some(Crash {
            tid: self.field(offset_of!(root::Root, fault.tid)).filter(|&tid| tid != 0)?,
            signal: self.field::<u32>(offset_of!(root::Root, fault.signal))? as i32,
            address: self.field(offset_of!(root::Root, fault.address))?,
            at: Registers { link, ..frame.into() },
            cause: self.text(offset_of!(root::Root, fault.cause)),
            details,
        })
    }

    fn crash_details(&self) -> Option<CrashDetails> {
        let first = offset_of!(root::Root, details.registers);
        let registers = GeneralRegisters::in_a_row(self.memory.cpu(), |offset| self.field(first + offset))?;
        let are_known = registers.values().iter().any(|&value| value != 0);
        Some(CrashDetails {
            has_address: self.field::<u64>(offset_of!(root::Root, details.has_address))? != 0,
            registers: are_known.then_some(registers),
            panic_at: self.text(first + size_of_val(registers.values())),
        })
    }

    fn text(&self, offset: usize) -> String {
        self.field::<[u8; CAUSE_BYTES]>(offset).map(|bytes| until_zero(&bytes)).unwrap_or_default()
    }
}

impl Crash {
    /// The address that a fault of the hardware named.
    pub fn fault_address(&self) -> Option<u64> {
        let is_bad_access = [libc::SIGSEGV, libc::SIGBUS].contains(&self.signal);
        let has_address = match &self.details {
            Some(details) => details.has_address,
            // A signal that was sent has no address, and names its sender as the cause.
            None => is_bad_access && (self.address != 0 || self.cause.is_empty()),
        };
        if has_address { Some(self.address) } else { None }
    }
}

/// What a thread's compiler was doing.
pub enum Progress {
    Idle,
    Compiling(Phase, MethodId, Level),
}

impl Attachment {
    /// Reads the three words that `reprise_jit::Progress` begins with.
    pub fn progress(&self, memory: &impl Memory, build: &Build) -> Option<Progress> {
        let word = |index| memory.item::<u32>(Span { start: self.progress, len: 3 }, index);
        let Some(phase) = Phase::from_code_of_build(word(0)?, &build.passes) else { return Some(Progress::Idle) };
        let method = word(1)?;
        if method as usize >= reprise_bytecode::limits::METHODS {
            return None;
        }
        Some(Progress::Compiling(phase, MethodId(method), Level::from_repr(word(2)?)?))
    }

    /// The address in the archive of the request that it is compiling, or zero.
    pub fn request(&self, memory: &impl Memory) -> u64 {
        let field = self.progress.wrapping_add(reprise_jit::Progress::PUBLISHED_OFFSET as u64);
        memory.read(field).unwrap_or(0)
    }
}
