//! Sets glibc's `malloc` up for a compiler, whose every job takes megabytes and frees them.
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

/// Translating and preparing a large program takes many times its size, and a page fault for each 4 KiB of that would be
/// a sixth of a short run. So the heap grows by that much now, with huge pages.
///
/// To be called once the VM is made, since its tables are large and mostly never touched, and before it compiles.
pub fn prepare_for_program(file_bytes: u64) {
    const TIMES_THE_FILE: u64 = 12;
    /// For less, the part of the last huge page that stays unused would cost more than the faults.
    const LEAST: u64 = 2 << 20;
    /// More would be given back at the next `free`.
    const MOST: u64 = TRIM_BYTES as u64 - LEAST;
    let bytes = file_bytes.saturating_mul(TIMES_THE_FILE).min(MOST);
    #[cfg(target_env = "gnu")]
    if bytes >= LEAST {
        // SAFETY: `sbrk(0)` only asks where the heap ends, the setting is as above, and the advice changes no contents.
        unsafe {
            let start = libc::sbrk(0);
            libc::mallopt(libc::M_TOP_PAD, bytes as i32);
            drop(std::hint::black_box(Vec::<u8>::with_capacity(LEAST as usize)));
            libc::mallopt(libc::M_TOP_PAD, PAD_BYTES);
            libc::madvise(start, (libc::sbrk(0) as usize).saturating_sub(start as usize), libc::MADV_HUGEPAGE);
        }
    }
}
