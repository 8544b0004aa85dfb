//! How the verifier says no.

#[derive(Debug)]
pub(crate) struct Invalid {
    pub message: String,
    /// The source line of the instruction at fault.
    pub line: Option<u32>,
}

impl From<String> for Invalid {
    fn from(message: String) -> Invalid {
        Invalid { message, line: None }
    }
}

pub(super) type Checked<T = ()> = Result<T, String>;

pub(super) fn require(holds: bool, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

#[inline]
pub(super) fn item<'a, T>(items: &'a [T], index: usize, what: &str) -> Checked<&'a T> {
    items.get(index).ok_or_else(|| format!("there is no {what} number {index}"))
}
