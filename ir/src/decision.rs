//! The record of each optional rewrite, made or declined. It is data: only its readers turn it into words.

use reprise_abi::Site;
use reprise_bytecode::MethodId;

/// A count or a size that a verdict rests on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fact {
    pub name: &'static str,
    pub value: u64,
}

/// What a pass thinks of one rewrite, and why.
///
/// ```
/// # use reprise_ir::Verdict;
/// let verdict = Verdict::no("too-large").option("inline-size").fact("size", 400);
/// # assert!(!verdict.in_favour);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub in_favour: bool,
    pub reason: &'static str,
    /// The option that would change it. Without one, that is the option that leaves the pass out.
    pub option: Option<&'static str>,
    /// The method that is inlined or guarded for.
    pub callee: Option<MethodId>,
    pub facts: Vec<Fact>,
}

impl Verdict {
    pub fn yes(reason: &'static str) -> Verdict {
        Verdict { in_favour: true, reason, option: None, callee: None, facts: Vec::new() }
    }

    pub fn no(reason: &'static str) -> Verdict {
        Verdict { in_favour: false, ..Verdict::yes(reason) }
    }

    pub fn option(self, name: &'static str) -> Verdict {
        Verdict { option: Some(name), ..self }
    }

    pub fn callee(self, callee: MethodId) -> Verdict {
        Verdict { callee: Some(callee), ..self }
    }

    pub fn fact(mut self, name: &'static str, value: impl TryInto<u64>) -> Verdict {
        self.facts.push(Fact { name, value: value.try_into().unwrap_or(u64::MAX) });
        self
    }

    /// A frequency as a fact. What ran at all counts as one at least.
    pub fn runs(self, name: &'static str, frequency: f64) -> Verdict {
        self.fact(name, frequency.ceil() as u64)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// Its place among the rewrites that were made, from 1. The option `transform-limit` counts these.
    pub number: Option<u32>,
    pub pass: &'static str,
    /// What kind of rewrite it is. A pass may have several.
    pub action: &'static str,
    pub site: Site,
    pub verdict: Verdict,
}
