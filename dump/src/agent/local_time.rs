//! The time of day, from the C library, which alone knows the user's time zone.
#![expect(unsafe_code)]

use std::ffi::CString;

/// The first use of the time zone takes `malloc`, so it must come before any crash.
pub fn load_time_zone() {
    format("");
}

/// The local time, formatted by `strftime`.
pub fn format(pattern: &str) -> String {
    let pattern = CString::new(pattern).unwrap_or_default();
    let mut text = [0_u8; 4096];
    // SAFETY: all zeroes is a valid `tm`, and `strftime` is told the size of its buffer.
    let len = unsafe {
        let now = libc::time(std::ptr::null_mut());
        let mut local: libc::tm = std::mem::zeroed();
        libc::localtime_r(&now, &mut local);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), pattern.as_ptr(), &local)
    };
    String::from_utf8_lossy(&text[..len]).into_owned()
}
