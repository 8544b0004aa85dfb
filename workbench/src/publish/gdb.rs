//! gdb's JIT interface. gdb knows two symbols by name: it stops in the function, and reads a list from the variable.
//!
//! ```text
//!   __jit_debug_descriptor --> Entry <--> Entry <--> Entry        the newest first
//!                                |          |          |
//!                               ELF        ELF        ELF         one file for each body
//! ```
//!
//! No body is ever freed, so no entry is. A gdb that attaches later, or opens a core, reads the whole list.
#![expect(unsafe_code)]

use super::description::{TRAMPOLINES, stretches, symbol};
use super::{dwarf, elf};
use reprise_bytecode::Sources;
use reprise_stack::{Catalog, Installed};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU32};
use std::sync::{Mutex, PoisonError};

const REGISTER: u32 = 1;

#[repr(C)]
struct Descriptor {
    version: u32,
    action: AtomicU32,
    /// The entry that the action is about.
    relevant: AtomicPtr<Entry>,
    first: AtomicPtr<Entry>,
}

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: AtomicPtr<Entry>,
    file: *const u8,
    file_size: u64,
}

#[unsafe(export_name = "__jit_debug_descriptor")]
static DESCRIPTOR: Descriptor = Descriptor {
    version: 1,
    action: AtomicU32::new(0),
    relevant: AtomicPtr::new(null_mut()),
    first: AtomicPtr::new(null_mut()),
};

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn stop_for_gdb() {
    // Otherwise the optimiser would drop the call, and the stores before it.
    std::hint::black_box(&DESCRIPTOR);
}

pub fn keep_informed(catalog: &Catalog) {
    register(elf::file(TRAMPOLINES, catalog.symbols().image.thunks, &[]).map_err(Into::into));
    let sources = catalog.sources();
    catalog.observe(move |installed| register(file_of(installed, &sources)));
}

fn file_of(installed: &Installed, sources: &Sources) -> anyhow::Result<Vec<u8>> {
    let sections = dwarf::sections(installed, &stretches(installed, sources))?;
    Ok(elf::file(&symbol(installed), installed.code, &sections)?)
}

fn register(file: anyhow::Result<Vec<u8>>) {
    static CHANGING: Mutex<()> = Mutex::new(());
    let file = match file {
        Ok(file) => file.leak(),
        Err(error) => return reprise_dump::say(format_args!("cannot describe compiled code to gdb: {error}")),
    };
    let _changing = CHANGING.lock().unwrap_or_else(PoisonError::into_inner);
    let next = DESCRIPTOR.first.load(SeqCst);
    let entry = Entry { next, previous: AtomicPtr::default(), file: file.as_ptr(), file_size: file.len() as u64 };
    let entry = Box::into_raw(Box::new(entry));
    // SAFETY: entries are never freed.
    if let Some(next) = unsafe { next.as_ref() } {
        next.previous.store(entry, SeqCst);
    }
    DESCRIPTOR.first.store(entry, SeqCst);
    DESCRIPTOR.relevant.store(entry, SeqCst);
    DESCRIPTOR.action.store(REGISTER, SeqCst);
    stop_for_gdb();
}
