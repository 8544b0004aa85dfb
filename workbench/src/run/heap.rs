//! Sets glibc's `malloc` up for a compiler, whose every job takes megabytes and frees them.
#![expect(unsafe_code)]

/// By default that memory goes back to the kernel at once, which costs the next job its page faults and the
/// application thread an interrupt. To be called before there is another thread.
pub fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    for (parameter, bytes) in
        [(libc::M_TRIM_THRESHOLD, 64 << 20), (libc::M_MMAP_THRESHOLD, 4 << 20), (libc::M_TOP_PAD, 1 << 20)]
    {
        // SAFETY: these settings change only when `malloc` calls the kernel.
        unsafe { libc::mallopt(parameter, bytes) };
    }
}

/// By default each thread gets a heap of its own, with 64 MiB of address space that gcore writes out in full and that
/// counts against `ulimit -v`. With a single heap, the program's thread would wait for the compiler's. A user who sets
/// `MALLOC_ARENA_MAX` gets that many heaps. To be called before there is another thread.
pub fn share_two_heaps() {
    #[cfg(target_env = "gnu")]
    if std::env::var_os("MALLOC_ARENA_MAX").is_none() {
        // SAFETY: this setting changes only which heap a new thread takes.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
    }
}
