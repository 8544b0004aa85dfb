//! What a compilation decided and what it decided by, as data that needs no request to be read.

use crate::request::Request;
use reprise_abi::Site;
use reprise_bytecode::text::CodePrinter;
use reprise_bytecode::{Bci, Counted, MethodId, Space};
use reprise_ir::Graph;
use std::fmt::{self, Display, Formatter, from_fn};

/// One optional rewrite, made or declined.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// Its place among the rewrites that were made, from 1. The option `transform-limit` counts these.
    pub number: Option<u32>,
    /// A name from [`crate::PASSES`], or `egraph` for Cranelift's optimiser.
    pub pass: &'static str,
    pub action: &'static str,
    pub reason: &'static str,
    /// The option behind it, and the value that it had.
    pub option: &'static str,
    pub option_value: String,
    /// The counts and sizes that it rested on.
    pub facts: Vec<reprise_ir::Fact>,
    /// Where it applies.
    pub site: Site,
    pub method: MethodId,
    pub method_name: String,
    pub bci: Bci,
    /// The methods that `method` is inlined into there, innermost first.
    pub callers: Vec<MethodId>,
    /// The call in each of those, outermost first. Unlike the site, this does not depend on what else is inlined.
    pub inlined_at: Vec<Bci>,
    /// The method that is inlined or guarded for, and its name.
    pub callee: Option<(MethodId, String)>,
}

impl Decision {
    /// Whether it has placed a guard on where control goes.
    pub fn speculates(&self) -> bool {
        use reprise_ir::passes::{guard_targets, prune};
        self.number.is_some() && [prune::PASS.name, guard_targets::PASS.name].contains(&self.pass)
    }

    /// The method that this decision inlined, if it did.
    pub fn inlined(&self) -> Option<MethodId> {
        let (callee, _) = self.callee.as_ref()?;
        (self.number.is_some() && self.pass == reprise_ir::passes::inline::PASS.name).then_some(*callee)
    }
}

/// `@0003 #2 inline Fib.fib in Fib.fib at 3: tiny (size 8, calls 960; inline-tiny=12)`, with `declined` for the number
/// if it was.
impl Display for Decision {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.number {
            Some(number) => write!(f, "{} #{number} {}", self.site, self.action)?,
            None => write!(f, "{} declined {}", self.site, self.action)?,
        }
        if let Some((_, name)) = &self.callee {
            write!(f, " {name}")?;
        }
        write!(f, " in {} at {}: {} (", self.method_name, self.bci, self.reason)?;
        let facts: Vec<String> = self.facts.iter().map(|fact| format!("{} {}", fact.name, fact.value)).collect();
        if !facts.is_empty() {
            write!(f, "{}; ", facts.join(", "))?;
        }
        write!(f, "{}={})", self.option, self.option_value)
    }
}

pub fn decisions(request: &Request, graph: &Graph, made: &[reprise_ir::Decision]) -> Vec<Decision> {
    let settings = request.options.settings();
    let name = |method: MethodId| request.declarations.display_name(method).into_owned();
    let explain = |decision: &reprise_ir::Decision| {
        let (scope, bci) = graph.locate(decision.site);
        let (callers, mut inlined_at): (Vec<MethodId>, Vec<Bci>) = graph.places_at(decision.site).skip(1).unzip();
        inlined_at.reverse();
        let verdict = &decision.verdict;
        let option = verdict.option.unwrap_or(decision.pass);
        let setting = settings.iter().find(|setting| setting.name == option);
        Decision {
            number: decision.number,
            pass: decision.pass,
            action: decision.action,
            reason: verdict.reason,
            option,
            option_value: setting.map(|setting| setting.value.clone()).unwrap_or_default(),
            facts: verdict.facts.clone(),
            site: decision.site,
            method: scope.method.id(),
            method_name: name(scope.method.id()),
            bci,
            callers,
            inlined_at,
            callee: verdict.callee.map(|callee| (callee, name(callee))),
        }
    };
    made.iter().map(explain).collect()
}

/// The profile of the compiled method, or of one inlined copy of a method.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub method_name: String,
    pub calls: u64,
    /// In order of site.
    pub counts: Vec<SiteCount>,
}

/// How often one instruction did one thing.
#[derive(Clone, Debug, PartialEq)]
pub struct SiteCount {
    pub site: Site,
    pub bci: Bci,
    pub mnemonic: &'static str,
    /// As a `profile` line has it, like `taken`, `case 3` or `to Sort.ascending`.
    pub way: String,
    pub times: u32,
}

/// `Fib.fib: 1920 calls`, and then lines like `@0001    1    br_if: 960 taken, 960 not_taken`.
impl Display for Profile {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}: {} calls", self.method_name, self.calls)?;
        for counts in self.counts.chunk_by(|a, b| a.site == b.site) {
            let SiteCount { site, bci, mnemonic, .. } = counts[0];
            let ways: Vec<String> = counts.iter().map(|count| format!("{} {}", count.times, count.way)).collect();
            writeln!(f, "{site} {bci:4}    {mnemonic}: {}", ways.join(", "))?;
        }
        Ok(())
    }
}

pub fn profiles(graph: &Graph) -> Vec<Profile> {
    let name = |space: Space, index: u32| graph.declarations.shown_name(space, index).into_owned();
    let mut profiles = Vec::new();
    for scope in &graph.scopes {
        let unit = &scope.method.unit;
        let mut counts = Vec::new();
        for count in unit.profile.iter().filter(|count| count.of != Counted::CALLS) {
            let way = count.words(&unit.code.insts, &unit.code.regs, name);
            let mnemonic = unit.code.insts[count.bci.index()].mnemonic();
            counts.push(SiteCount {
                site: scope.first_site.plus(count.bci),
                bci: count.bci,
                mnemonic,
                way,
                times: count.times,
            });
        }
        profiles.push(Profile { method_name: name(Space::Method, unit.method.0), calls: scope.method.calls(), counts });
    }
    profiles
}

/// The bytecode of each inlined copy, numbered by its sites.
pub fn inlined_listing(graph: &Graph) -> impl Display {
    from_fn(move |f| {
        for scope in &graph.scopes {
            let Some(caller) = scope.caller else { continue };
            let unit = &scope.method.unit;
            writeln!(f, "; inlined at {caller}")?;
            CodePrinter::new(&graph.declarations, unit.method, &unit.code).numbered(scope.first_site.0).fmt(f)?;
        }
        Ok(())
    })
}
