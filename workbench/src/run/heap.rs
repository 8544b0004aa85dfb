//! Sets glibc's `malloc` up for a compiler, whose every job takes megabytes and frees them.
//!
//! Its heaps get no huge pages. Those save page faults, but a virtual machine may give free ones back to its host, and
//! then they are slow to get again. After a pause of a few seconds they made a large program's start half as long again.
#![expect(unsafe_code)]

/// So much free memory at the heap's end is kept.
const TRIM_BYTES: i32 = 64 << 20;
/// The heap grows by this much more than is asked for.
const PAD_BYTES: i32 = 1 << 20;

/// By default that memory goes back to the kernel at once, which costs the next job its page faults and the
/// application thread an interrupt. To be called before there is another thread.
pub fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    for (parameter, bytes) in
        [(libc::M_TRIM_THRESHOLD, TRIM_BYTES), (libc::M_MMAP_THRESHOLD, 4 << 20), (libc::M_TOP_PAD, PAD_BYTES)]
    {
        // SAFETY: these settings change only when `malloc` calls the kernel.
        unsafe { libc::mallopt(parameter, bytes) };
    }
}

/// By default each thread gets a heap of its own, with 64 MiB of address space that gcore writes out in full and that
/// counts against `ulimit -v`. So the threads of a small program share two. Those of a large one must not: its own thread
/// allocates all the time as it translates methods, and would wait for any compile thread that had the same heap.
///
/// A user who sets `MALLOC_ARENA_MAX` gets that many heaps. To be called before there is another thread.
pub fn share_heaps_if_small(file_bytes: u64) {
    const LARGE_FILE: u64 = 64 << 10;
    #[cfg(target_env = "gnu")]
    if file_bytes < LARGE_FILE && std::env::var_os("MALLOC_ARENA_MAX").is_none() {
        // SAFETY: this setting changes only which heap a new thread takes.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
    }
}
