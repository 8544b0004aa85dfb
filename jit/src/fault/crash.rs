//! The ways to crash. They are real, and reach the dump agent as any other crash does.
#![expect(unsafe_code)]

use super::spec::Kind;
use crate::arch::crash;
use crate::locations::{INJECTED, NO_TRAP};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, SourceLoc, Value};
use cranelift_codegen::timing;
use cranelift_frontend::FunctionBuilder;
use std::cell::Cell;
use std::hint::black_box;

thread_local! {
    /// The crash that waits for one of Cranelift's passes.
    static ARMED: Cell<Option<(timing::Pass, Kind)>> = const { Cell::new(None) };
}

pub fn arm(pass: timing::Pass, kind: Kind) {
    ARMED.set(Some((pass, kind)));
}

pub fn disarm() {
    ARMED.set(None);
}

pub fn cranelift_pass_started(pass: timing::Pass) {
    if let Some((awaited, kind)) = ARMED.get()
        && awaited == pass
    {
        kind.strike();
    }
}

/// An address that is never mapped.
const UNMAPPED: u64 = 8;

impl Kind {
    /// The address that a store must go to, for the kinds that are a bad store.
    pub fn bad_address(self) -> u64 {
        if self != Kind::Bus {
            return UNMAPPED;
        }
        // SAFETY: makes a new mapping of a new, empty file. A store to it has no page to go to.
        unsafe {
            let file = libc::memfd_create(c"reprise-fault".as_ptr(), libc::MFD_CLOEXEC);
            let page = libc::mmap(std::ptr::null_mut(), 1, libc::PROT_WRITE, libc::MAP_SHARED, file, 0);
            libc::close(file);
            page as u64
        }
    }

    /// Adds CLIF that crashes. Returns false, and adds none, if it takes the runtime to crash in this way.
    /// `address` is the [`Kind::bad_address`]. It is positive, which the optimiser cannot know.
    pub(crate) fn emit(self, builder: &mut FunctionBuilder, address: Value, flags: MemFlagsData) -> bool {
        match self {
            Kind::Segv | Kind::Bus => _ = builder.ins().store(flags, address, address, 0),
            Kind::Trap => _ = builder.ins().debugtrap(),
            Kind::Ill => _ = builder.ins().trapnz(address, NO_TRAP),
            Kind::Fpe => {
                let negative = builder.ins().ineg(address);
                let minus_one = builder.ins().sshr_imm_u(negative, 63);
                let least = builder.ins().ishl_imm_u(minus_one, 63);
                let site = builder.srcloc();
                builder.set_srcloc(SourceLoc::new(site.bits() | INJECTED));
                builder.ins().sdiv(least, minus_one);
                builder.set_srcloc(site);
            }
            Kind::Abort | Kind::Panic | Kind::StackOverflow | Kind::Heap | Kind::Hang => return false,
        }
        true
    }

    /// Crashes this thread.
    #[inline(never)]
    pub fn strike(self) -> ! {
        // SAFETY: there is none. These are the crashes that were asked for, and none of them returns.
        unsafe {
            match self {
                Kind::Segv | Kind::Bus => crash::store_to(self.bad_address()),
                Kind::Ill => crash::illegal_instruction(),
                Kind::Fpe => crash::divide_by_zero(),
                Kind::Trap => crash::breakpoint(),
                Kind::Abort => std::process::abort(),
                Kind::Panic => panic!("injected fault"),
                Kind::StackOverflow => _ = black_box(recurse(0)),
                Kind::Heap => {
                    // Too large for glibc's per-thread caches, so the second `free` is caught under the arena's lock.
                    let layout = std::alloc::Layout::new::<[u64; 512]>();
                    let blocks = [(); 3].map(|()| black_box(std::alloc::alloc(layout)));
                    std::alloc::dealloc(black_box(blocks[1]), layout);
                    std::alloc::dealloc(black_box(blocks[1]), layout);
                }
                Kind::Hang => loop {
                    libc::pause();
                },
            }
        }
        std::process::abort()
    }
}

#[expect(unconditional_recursion)]
fn recurse(depth: u64) -> u64 {
    let frame = black_box([depth; 128]);
    recurse(depth + 1) + black_box(&frame)[0]
}
