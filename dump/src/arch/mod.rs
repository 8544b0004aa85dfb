//! All in this crate that depends on the machine: a call that a signal handler can make its thread return from.
#![expect(unsafe_code)]

cfg_select! {
    target_arch = "x86_64" => {
        mod x86_64;
        use x86_64 as host;
    }
    target_arch = "aarch64" => {
        mod aarch64;
        use aarch64 as host;
    }
}

unsafe extern "C" {
    /// Calls `function(data)`. For as long as it runs, `escape` holds what [`escape_to`] needs, and otherwise zero.
    #[link_name = "reprise_escapable"]
    pub fn escapable(data: *mut (), function: unsafe extern "C" fn(*mut ()), escape: *mut u64);
    fn reprise_escaped();
}

/// Makes the interrupted thread return from an [`escapable`] call.
pub fn escape_to(context: &mut libc::ucontext_t, escape: u64) {
    host::go_on_at(context, reprise_escaped as *const () as u64, escape);
}
