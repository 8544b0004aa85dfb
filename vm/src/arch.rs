//! What a CPU needs before it runs code that has just been written. `docs/arm.md` has the whole argument.
//!
//! x86-64 needs nothing: it fetches instructions as it reads data, and both in order.

pub use host::{flush_new_code, prepare_for_new_code, show_new_code_to_all_threads};

#[cfg(target_arch = "x86_64")]
mod host {
    pub fn prepare_for_new_code() -> std::io::Result<()> {
        Ok(())
    }

    pub fn flush_new_code(_: reprise_abi::Span) {}

    pub fn show_new_code_to_all_threads() {}
}

#[cfg(target_arch = "aarch64")]
#[expect(unsafe_code)]
mod host {
    use rustix::thread::{MembarrierCommand, membarrier};

    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }

    /// In a process that has several threads, the first call waits for some milliseconds.
    pub fn prepare_for_new_code() -> std::io::Result<()> {
        Ok(membarrier(MembarrierCommand::RegisterPrivateExpeditedSyncCore)?)
    }

    /// Takes the bytes from the data cache to where instructions are fetched from, and drops any older instructions.
    pub fn flush_new_code(code: reprise_abi::Span) {
        // SAFETY: it changes no memory.
        unsafe { __clear_cache(code.start as *const u8, code.end() as *const u8) }
    }

    /// Each thread forgets the instructions that it has fetched ahead, and sees all that this one has written so far.
    pub fn show_new_code_to_all_threads() {
        membarrier(MembarrierCommand::PrivateExpeditedSyncCore).expect("the process has registered for it");
    }
}
