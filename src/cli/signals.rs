//! What the `vm` process does with two signals, whatever the process that started it did.
#![expect(unsafe_code)]

pub fn set_dispositions() {
    // SAFETY: neither call installs a handler.
    unsafe {
        // While this is ignored, the kernel discards the status of each child as it ends.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        // A write past `ulimit -f` then fails with an error, which can name the file.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}
