//! The time of day, from the C library, which alone knows the user's time zone.
#![expect(unsafe_code)]

use std::ffi::CString;
use std::time::{SystemTime, UNIX_EPOCH};

/// The first use of the time zone takes `malloc`, so it must come before any crash.
pub fn load_time_zone() {
    format("", UNIX_EPOCH);
}

/// As `strftime` does.
pub fn format(pattern: &str, time: SystemTime) -> String {
    let seconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as libc::time_t;
    let pattern = CString::new(pattern).unwrap_or_default();
    let mut text = [0_u8; 4096];
    // SAFETY: all zeroes is a valid `tm`, and `strftime` is told the size of its buffer.
    let len = unsafe {
        let mut local: libc::tm = std::mem::zeroed();
        libc::localtime_r(&seconds, &mut local);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), pattern.as_ptr(), &local)
    };
    String::from_utf8_lossy(&text[..len]).into_owned()
}
