//! What a run did that every tier must do alike, and the first way in which two runs differ.

use super::folders::Contents;
use super::process::Ending;
use reprise_abi::Trap;
use reprise_vm::StateDigest;
use std::fmt;

/// How much of a line is shown on either side of the first difference.
const CONTEXT: usize = 40;

pub const INTERPRETERS: &str = "the interpreter's";

#[derive(Clone)]
pub struct Behaviour {
    pub ending: Ending,
    pub trap: Option<String>,
    /// The lines under that message, if they are known.
    pub trap_stack: Option<Vec<String>>,
    /// The memory and all else that the trap has left behind, if that is known and repeats.
    pub trap_state: Option<StateDigest>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// What it left in the folders that it may write.
    pub files: Contents,
    /// Whether two runs that should agree were seen to differ on standard error, so that it is not compared.
    pub stderr_varies: bool,
}

#[derive(Clone)]
pub enum Symptom {
    Hang,
    Stderr(String),
    /// It traps as it should, but says that it was somewhere else.
    TrapPlace(String),
    /// It traps as it should, but has written more or less by then.
    TrapState(String),
    Other(String),
}

impl Behaviour {
    /// Of a run that does nothing but end.
    pub fn silent(ending: Ending) -> Behaviour {
        Behaviour {
            ending,
            trap: None,
            trap_stack: None,
            trap_state: None,
            stdout: Vec::new(),
            stderr: Vec::new(),
            files: Contents::default(),
            stderr_varies: false,
        }
    }

    /// `exited with status 0`
    pub fn fate(&self) -> String {
        match &self.trap {
            Some(message) => format!("trapped ({message})"),
            None => self.ending.to_string(),
        }
    }

    pub fn has_exhausted_its_stack(&self) -> bool {
        self.trap == Some(Trap::StackExhausted.to_string())
    }

    pub fn is_out_of_memory(&self) -> bool {
        self.trap == Some(Trap::OutOfMemory.to_string())
    }

    /// How this run departs from the interpreter's, if it does.
    pub fn departure(&self, truth: &Behaviour) -> Option<Symptom> {
        self.departure_from(truth, INTERPRETERS)
    }

    /// The same for another truth, which `whose` names, as in `the first run's`.
    pub fn departure_from(&self, truth: &Behaviour, whose: &str) -> Option<Symptom> {
        let output = first_difference("the output", &self.stdout, &truth.stdout, whose);
        // Output that merely stops short is better explained by the way that the run ended.
        if !truth.stdout.starts_with(&self.stdout) {
            return output.map(Symptom::Other);
        }
        if self.ending == Ending::Stopped {
            return Some(Symptom::Hang);
        }
        if self.ending != truth.ending || self.trap != truth.trap {
            return Some(Symptom::Other(format!("the run {}, but {whose} {}", self.fate(), truth.fate())));
        }
        if let Some(difference) = output.or_else(|| first_different_file(&self.files, &truth.files, whose)) {
            return Some(Symptom::Other(difference));
        }
        if let Some(symptom) = self.other_trap(truth, whose) {
            return Some(symptom);
        }
        if truth.stderr_varies {
            return None;
        }
        first_difference("standard error", &self.stderr, &truth.stderr, whose).map(Symptom::Stderr)
    }

    /// How two traps with the same message differ.
    pub fn other_trap(&self, truth: &Behaviour, whose: &str) -> Option<Symptom> {
        if self.trap != truth.trap {
            return None;
        }
        self.other_trap_place(truth, whose).or_else(|| self.other_trap_state(truth, whose))
    }

    fn other_trap_state(&self, truth: &Behaviour, whose: &str) -> Option<Symptom> {
        let difference = self.trap_state?.difference(&truth.trap_state?)?;
        Some(Symptom::TrapState(format!("after the trap, {difference} from {whose}")))
    }

    /// Where a stack becomes full depends on the tier. Any other trap has the same stack in all of them.
    fn other_trap_place(&self, truth: &Behaviour, whose: &str) -> Option<Symptom> {
        let seen = self.trap_stack.as_ref()?;
        let expected = truth.trap_stack.as_ref()?;
        if seen == expected || self.has_exhausted_its_stack() {
            return None;
        }
        let agreed = seen.iter().zip(expected).take_while(|(seen, expected)| seen == expected).count();
        let seen = seen.get(agreed).map_or("missing", String::as_str);
        let expected = expected.get(agreed).map_or("missing", String::as_str);
        let frame = agreed + 1;
        Some(Symptom::TrapPlace(format!("frame {frame} of the trap is {seen}, but {whose} is {expected}")))
    }

    /// Checks that a run that was made `again` in the same way did the same. Only standard error and the memory may
    /// vary, since programs have their own timings there.
    pub fn confirm(&mut self, again: &Behaviour) -> anyhow::Result<()> {
        if again.trap_state != self.trap_state {
            self.trap_state = None;
        }
        match again.departure_from(self, "the first run's") {
            None => {}
            Some(Symptom::Stderr(_)) => self.stderr_varies = true,
            Some(symptom) => anyhow::bail!("the program is not deterministic: when it is run again, {symptom}"),
        }
        Ok(())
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

fn first_difference(stream: &str, seen: &[u8], truth: &[u8], whose: &str) -> Option<String> {
    if seen == truth {
        return None;
    }
    let at = common_length(seen, truth);
    let line = 1 + seen[..at].iter().filter(|&&byte| byte == b'\n').count();
    Some(format!("line {line} of {stream} is {}, but {whose} is {}", excerpt(seen, at), excerpt(truth, at)))
}

/// The part of its line that is around the byte `at`.
fn excerpt(text: &[u8], at: usize) -> String {
    let line_start = text[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
    let line_end = text[at..].iter().position(|&byte| byte == b'\n').map_or(text.len(), |newline| at + newline);
    if line_start == text.len() {
        return "missing".into();
    }
    let start = line_start.max(at.saturating_sub(CONTEXT));
    let end = line_end.min(at + CONTEXT);
    let before = if start > line_start { "..." } else { "" };
    let after = if end < line_end { "..." } else { "" };
    format!("`{before}{}{after}`", String::from_utf8_lossy(&text[start..end]))
}

fn first_different_file(seen: &Contents, truth: &Contents, whose: &str) -> Option<String> {
    let path = truth.keys().chain(seen.keys()).find(|&path| seen.get(path) != truth.get(path))?;
    let name = path.display();
    Some(if !seen.contains_key(path) {
        format!("the file {name} is missing, but {whose} is there")
    } else if !truth.contains_key(path) {
        format!("the file {name} is there, but {whose} is missing")
    } else {
        format!("the file {name} differs from {whose}")
    })
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Symptom::Hang => f.write_str("the run does not end"),
            Symptom::Stderr(text) | Symptom::TrapPlace(text) | Symptom::TrapState(text) | Symptom::Other(text) => {
                f.write_str(text)
            }
        }
    }
}
