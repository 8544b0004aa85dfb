//! Sets `malloc` up for a compiler, whose every job takes megabytes and gives them back.
#![expect(unsafe_code)]

/// By default glibc returns that memory to the kernel at once. Each time costs the next job its page faults, and the
/// application thread an interrupt.
pub fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    for (parameter, bytes) in
        [(libc::M_TRIM_THRESHOLD, 64 << 20), (libc::M_MMAP_THRESHOLD, 4 << 20), (libc::M_TOP_PAD, 1 << 20)]
    {
        // SAFETY: no other thread runs yet, and these settings change only when `malloc` calls the kernel.
        unsafe { libc::mallopt(parameter, bytes) };
    }
}
