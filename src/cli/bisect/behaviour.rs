//! What a run did that every tier must do alike, and the first way in which two runs differ.

use crate::cli::child::Ending;
use crate::cli::status;
use std::fmt;

/// How much of a line is shown on either side of the first difference.
const CONTEXT: usize = 40;

pub struct Behaviour {
    pub ending: Ending,
    trap: Option<String>,
    pub stdout: Vec<u8>,
    /// Without what the VM said. `None` if it is not to be compared.
    pub stderr: Option<Vec<u8>>,
}

#[derive(Clone)]
pub enum Symptom {
    Hang,
    Stderr(String),
    Other(String),
}

impl Behaviour {
    pub fn new(ending: Ending, [stdout, stderr]: [Vec<u8>; 2]) -> Behaviour {
        let (mut trap, mut own) = (None, Vec::new());
        for line in stderr.split_inclusive(|&byte| byte == b'\n') {
            // The VM may speak in the middle of the program's line.
            let (program, vm) = line.split_at(line.windows(4).position(|text| text == b"vm: ").unwrap_or(line.len()));
            own.extend(program);
            if let Some(message) = vm.strip_prefix(b"vm: trap: ").filter(|_| ending == Ending::Status(status::TRAP)) {
                // The stack follows, which names tiers.
                trap = Some(String::from_utf8_lossy(message).trim_end().into());
                break;
            }
        }
        Behaviour { ending, trap, stdout, stderr: Some(own) }
    }

    /// `exited with status 0`
    pub fn fate(&self) -> String {
        self.trap.as_ref().map_or_else(|| self.ending.to_string(), |message| format!("trapped ({message})"))
    }

    /// How this run departs from `truth`, if it does.
    pub fn departure(&self, truth: &Behaviour) -> Option<Symptom> {
        let output = || first_difference("the output", &self.stdout, &truth.stdout).map(Symptom::Other);
        // Output that merely stops short is better explained by the way that the run ended.
        if !truth.stdout.starts_with(&self.stdout) {
            output()
        } else if self.ending == Ending::TimedOut {
            Some(Symptom::Hang)
        } else if (self.ending, &self.trap) != (truth.ending, &truth.trap) {
            Some(Symptom::Other(format!("the run {}, but the interpreter's {}", self.fate(), truth.fate())))
        } else {
            let stderr = || first_difference("standard error", self.stderr.as_ref()?, truth.stderr.as_ref()?);
            output().or_else(|| stderr().map(Symptom::Stderr))
        }
    }
}

/// Follows a run's output as it grows.
pub struct Follower<'a> {
    truth: &'a [u8],
    agreed: usize,
}

impl<'a> Follower<'a> {
    pub fn new(truth: &'a Behaviour) -> Follower<'a> {
        Follower { truth: &truth.stdout, agreed: 0 }
    }

    /// Whether the output is wrong, and enough of it is there to show how.
    pub fn has_strayed(&mut self, output: &[u8]) -> bool {
        self.agreed += common_length(&output[self.agreed..], &self.truth[self.agreed..]);
        let wrong = &output[self.agreed..];
        wrong.len() > CONTEXT || wrong.contains(&b'\n')
    }
}

fn common_length(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

fn first_difference(stream: &str, seen: &[u8], truth: &[u8]) -> Option<String> {
    let (at, is_newline) = (common_length(seen, truth), |byte: &u8| *byte == b'\n');
    let number = 1 + seen[..at].iter().copied().filter(is_newline).count();
    let line_start = seen[..at].iter().rposition(is_newline).map_or(0, |newline| newline + 1);
    let start = line_start.max(at.saturating_sub(CONTEXT));
    let excerpt = |text: &[u8]| {
        let line = text[start..].split(is_newline).next().unwrap_or_default();
        let shown = &line[..line.len().min(at - start + CONTEXT)];
        let dots = |cut: bool| if cut { "..." } else { "" };
        let (before, after) = (dots(start > line_start), dots(shown.len() < line.len()));
        if text.len() == start {
            "missing".into()
        } else {
            format!("`{before}{}{after}`", String::from_utf8_lossy(shown))
        }
    };
    (seen != truth)
        .then(|| format!("line {number} of {stream} is {}, but the interpreter's is {}", excerpt(seen), excerpt(truth)))
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Symptom::Hang => f.write_str("the run does not end"),
            Symptom::Stderr(text) | Symptom::Other(text) => f.write_str(text),
        }
    }
}
