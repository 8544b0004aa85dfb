//! Why a thread stopped, beyond what its signal says. Nothing here allocates, so signal handlers may use it.

use std::cell::Cell;
use std::fmt::{self, Display, Write};

/// A text that needs no heap. What does not fit is cut.
#[derive(Clone, Copy)]
pub struct ShortText {
    bytes: [u8; u8::MAX as usize],
    len: u8,
}

impl ShortText {
    pub fn of(text: impl Display) -> ShortText {
        let mut short = ShortText { bytes: [0; _], len: 0 };
        let _ = write!(short, "{text}");
        short
    }

    pub fn as_str(&self) -> &str {
        std::str::from_utf8(&self.bytes[..self.len.into()]).unwrap_or_default()
    }
}

impl Write for ShortText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = &mut self.bytes[self.len.into()..];
        let fits = text.floor_char_boundary(room.len());
        room[..fits].copy_from_slice(&text.as_bytes()[..fits]);
        self.len += fits as u8;
        Ok(())
    }
}

#[derive(Clone, Copy)]
#[expect(clippy::large_enum_variant, reason = "a signal handler cannot box")]
pub enum Cause {
    /// A watchdog ran out.
    Hang,
    StackOverflow,
    /// `crate::bad_reference` has the details.
    BadReference,
    /// The process with this id sent the signal.
    SentBy(i32),
    /// `message` begins with `panic: `, and `at` is a place in Rust source.
    Panic {
        message: ShortText,
        at: Option<ShortText>,
    },
    /// The words of whoever asked for a report, such as a trap's message.
    Stated(ShortText),
}

thread_local! {
    static ANNOUNCED: Cell<Option<Cause>> = const { Cell::new(None) };
}

impl Cause {
    pub fn of_panic(panic: &std::panic::PanicHookInfo) -> Cause {
        let message = panic.payload_as_str().unwrap_or("(no message)");
        Cause::Panic {
            message: ShortText::of(format_args!("panic: {message}")),
            at: panic.location().map(ShortText::of),
        }
    }

    /// The place of a panic in Rust source.
    pub fn panic_at(&self) -> Option<&str> {
        let Cause::Panic { at: Some(at), .. } = self else { return None };
        Some(at.as_str())
    }

    /// Says what the fatal signal stands for that this thread is about to raise or to report.
    pub fn announce(self) {
        ANNOUNCED.set(Some(self));
    }

    pub(crate) fn announced() -> Option<Cause> {
        ANNOUNCED.get()
    }
}

impl Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Cause::Hang => f.write_str("hang"),
            Cause::StackOverflow => f.write_str("stack overflow"),
            Cause::BadReference => f.write_str("bad reference"),
            Cause::SentBy(pid) => write!(f, "sent by process {pid}"),
            Cause::Panic { message, .. } | Cause::Stated(message) => f.write_str(message.as_str()),
        }
    }
}
