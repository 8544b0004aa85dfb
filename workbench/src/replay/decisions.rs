//! Which decisions of a compilation have changed, and why.
//!
//! The old ones may be from another build, so both sides are read as a dump has them. Two decisions are about the same
//! thing if they have the same pass, rewrite and place. Their numbers and sites say nothing: one more inlined call
//! shifts all that follow.

use reprise_bytecode::printable;
use reprise_dump::format::{Node, decisions_node};
use reprise_ir::passes::inline;
use reprise_jit::PASSES;
use reprise_jit::tuning::Options;
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

/// What a decision is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    pub pass: String,
    pub action: String,
    /// The calls that lead to this copy of the method, outermost first. Older dumps do not have them.
    inlined_at: Option<Vec<u32>>,
    method: String,
    bci: u32,
    callee: Option<String>,
}

/// What a pass decided, and why.
#[derive(Serialize)]
pub struct Verdict {
    made: bool,
    reason: String,
    /// The option behind it, as in `inline-tiny=12`.
    option: String,
    facts: BTreeMap<String, u64>,
    /// Its place among all the decisions of its compilation.
    #[serde(skip)]
    turn: Option<usize>,
}

/// A rewrite that is made on one side only. On the other it was declined, or has no verdict since it never came up.
#[derive(Serialize)]
pub struct ChangedDecision {
    #[serde(flatten)]
    pub subject: Subject,
    pub old: Option<Verdict>,
    pub new: Option<Verdict>,
}

/// A request's options, as they were recorded and as they are now.
pub struct BothOptions<'a> {
    pub old: &'a Options,
    pub new: &'a Options,
}

/// The verdicts on one subject. There may be several, as when a pass comes to a place twice.
#[derive(Default)]
struct Verdicts {
    made: Vec<Verdict>,
    declined: Vec<Verdict>,
}

/// Causes come before their consequences, since the changes are in the order of the passes. It gives nothing if the
/// dump's `recompilation` does not tell all that the recorded code's compiler decided.
pub fn changes(
    recompilation: &Node,
    new: &[reprise_jit::Decision],
    options: BothOptions,
) -> Option<Vec<ChangedDecision>> {
    let recorded = recompilation.child("decisions")?;
    let made_the_recorded_code = recompilation.child("result")?.get("is") == Some("identical");
    if !made_the_recorded_code || recorded.get("cut").is_some() {
        return None;
    }
    let tells_copies_apart = recorded.all("decision").all(|decision| decision.get("inlinedAt").is_some());
    let old = by_subject(recorded, tells_copies_apart)?;
    let mut new = by_subject(&decisions_node(new), tells_copies_apart)?;

    let mut changes = Vec::new();
    for (subject, before) in old {
        let now = new.remove(&subject).unwrap_or_default();
        compare(&subject, before, now, &mut changes);
    }
    for (subject, now) in new {
        compare(&subject, Verdicts::default(), now, &mut changes);
    }
    drop_those_in_changed_copies(&mut changes);
    for change in &mut changes {
        explain_absence(&mut change.old, &change.subject.pass, options.old);
        explain_absence(&mut change.new, &change.subject.pass, options.new);
    }
    changes.sort_by_key(|change| (change.rank(), change.turn()));
    Some(changes)
}

/// Gives nothing if a decision is damaged.
fn by_subject(decisions: &Node, with_calls: bool) -> Option<BTreeMap<Subject, Verdicts>> {
    let mut all: BTreeMap<Subject, Verdicts> = BTreeMap::new();
    for (turn, node) in decisions.all("decision").enumerate() {
        let verdicts = all.entry(Subject::read(node, with_calls)?).or_default();
        let verdict = Verdict::read(node, turn)?;
        if verdict.made {
            verdicts.made.push(verdict);
        } else {
            verdicts.declined.push(verdict);
        }
    }
    Some(all)
}

/// Adds a change for each rewrite that one side has made more than the other.
fn compare(subject: &Subject, mut old: Verdicts, mut new: Verdicts, changes: &mut Vec<ChangedDecision>) {
    let made_by_both = old.made.len().min(new.made.len());
    for made in old.made.drain(made_by_both..) {
        changes.push(ChangedDecision { subject: subject.clone(), old: Some(made), new: new.declined.pop() });
    }
    for made in new.made.drain(made_by_both..) {
        changes.push(ChangedDecision { subject: subject.clone(), old: old.declined.pop(), new: Some(made) });
    }
}

/// All that is decided in an inlined copy comes and goes with the copy. The decision to inline it says enough.
fn drop_those_in_changed_copies(changes: &mut Vec<ChangedDecision>) {
    let mut copies = Vec::new();
    for ChangedDecision { subject, .. } in changes.iter() {
        if subject.pass == inline::PASS.name
            && let Some(calls) = &subject.inlined_at
        {
            copies.push([&calls[..], &[subject.bci]].concat());
        }
    }
    changes.retain(|change| {
        let calls = change.subject.inlined_at.as_deref().unwrap_or_default();
        change.has_both_verdicts() || !copies.iter().any(|copy| calls.starts_with(copy))
    });
}

/// A pass that is left out gives no verdict of its own.
fn explain_absence(verdict: &mut Option<Verdict>, pass: &str, options: &Options) {
    if verdict.is_none() && options.left_out.contains(pass) {
        let option = format!("{pass}=false");
        *verdict = Some(Verdict { made: false, reason: "left-out".into(), option, facts: BTreeMap::new(), turn: None });
    }
}

impl Subject {
    fn read(node: &Node, with_calls: bool) -> Option<Subject> {
        let mut inlined_at = None;
        if with_calls {
            let calls = node.get("inlinedAt")?.split_whitespace();
            inlined_at = Some(calls.map(|bci| bci.parse().ok()).collect::<Option<_>>()?);
        }
        Some(Subject {
            pass: node.get("pass")?.into(),
            action: node.get("action")?.into(),
            inlined_at,
            method: node.method()?,
            bci: node.required("bci").ok()?,
            callee: node.get("callee").map(printable),
        })
    }
}

/// `inline Shop.price in Shop.order at 2 (inlined at 3)`
impl Display for Subject {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&self.action)?;
        if let Some(callee) = &self.callee {
            write!(f, " {callee}")?;
        }
        write!(f, " in {} at {}", self.method, self.bci)?;
        let calls: Vec<String> = self.inlined_at.iter().flatten().map(u32::to_string).collect();
        if !calls.is_empty() {
            write!(f, " (inlined at {})", calls.join(", "))?;
        }
        Ok(())
    }
}

impl Verdict {
    fn read(node: &Node, turn: usize) -> Option<Verdict> {
        let mut option = String::from(node.get("option").unwrap_or_default());
        if let Some(value) = node.get("value") {
            option += &format!("={value}");
        }
        let mut facts = BTreeMap::new();
        for fact in node.all("fact") {
            facts.insert(fact.get("name")?.into(), fact.required("value").ok()?);
        }
        let made = node.get("number").is_some();
        Some(Verdict { made, reason: node.get("reason")?.into(), option, facts, turn: Some(turn) })
    }

    /// `made: tiny (size 8; inline-tiny=12)`
    fn words(&self, with_facts: bool) -> String {
        let mut grounds = self.option.clone();
        if with_facts && !self.facts.is_empty() {
            let facts: Vec<String> = self.facts.iter().map(|(name, value)| format!("{name} {value}")).collect();
            grounds = format!("{}; {grounds}", facts.join(", "));
        }
        format!("{}: {} ({grounds})", if self.made { "made" } else { "declined" }, self.reason)
    }
}

const NO_VERDICT: &str = "not considered";

/// One side of a change, without the facts, in which changes of one kind differ.
pub fn brief(verdict: Option<&Verdict>) -> String {
    verdict.map_or(NO_VERDICT.into(), |verdict| verdict.words(false))
}

/// One side of a change, with all that it rested on.
pub fn full(verdict: Option<&Verdict>) -> String {
    verdict.map_or(NO_VERDICT.into(), |verdict| verdict.words(true))
}

impl ChangedDecision {
    /// If not, the change may only follow from another, which has made or removed its occasion.
    fn has_both_verdicts(&self) -> bool {
        self.old.is_some() && self.new.is_some()
    }

    /// The lower, the likelier it is to be a cause of the others. A pass that this build lacks comes first.
    pub fn rank(&self) -> (Option<usize>, bool) {
        (PASSES.iter().position(|pass| pass.name == self.subject.pass), !self.has_both_verdicts())
    }

    fn turn(&self) -> Option<usize> {
        self.old.iter().chain(&self.new).find_map(|verdict| verdict.turn)
    }

    /// As lines of a diff.
    pub fn lines(&self) -> [String; 3] {
        [
            format!("@@ {}: {}", self.subject.pass, self.subject),
            format!("-{}", full(self.old.as_ref())),
            format!("+{}", full(self.new.as_ref())),
        ]
    }
}
