//! The results of the tests as JUnit XML, with only the elements and attributes of Jenkins's `junit-10.xsd`.

use super::verdict::Tally;
use crate::xml::legal_line;
use reprise_dump::format::Node;
use reprise_vm::Tier;
use std::path::{Component, Path};
use std::time::Duration;

/// A failure's text is cut after this many bytes. XML parsers refuse very long texts.
const LONGEST_FAILURE: usize = 64 << 10;

#[derive(Default)]
pub struct Suite {
    cases: Vec<Node>,
    time: Duration,
}

impl Suite {
    pub fn add(&mut self, path: &Path, tier: Tier, tally: &Tally) {
        let mut case = Node::new("testcase").with("classname", class_name(path)).with("name", tier);
        if !tally.failures.is_empty() {
            let message = format!("{} of {} failed", tally.failures.len(), tally.count());
            case.children.push(Node::new("failure").with("message", message).text(failure_text(&tally.failures)));
        } else if tally.passed == 0 {
            let Some(why) = tally.skips.first() else { return };
            case.children.push(Node::new("skipped").with("message", legal_line(why)));
        }
        self.cases.push(case.with("time", seconds(tally.time)));
        self.time += tally.time;
    }

    pub fn into_xml(self) -> String {
        let cases_with = |element| self.cases.iter().filter(|case| case.child(element).is_some()).count();
        let suite = Node::new("testsuite")
            .with("name", "vm test")
            .with("tests", self.cases.len())
            .with("failures", cases_with("failure"))
            .with("errors", 0)
            .with("skipped", cases_with("skipped"))
            .with("time", seconds(self.time))
            .children(self.cases);
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}", Node::new("testsuites").children([suite]))
    }
}

fn seconds(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64())
}

/// Readers of JUnit take what follows the last dot for the class, and the rest for its package. So `programs/fib.bc`
/// becomes `programs.fib_bc`.
fn class_name(path: &Path) -> String {
    let mut parts = Vec::new();
    for component in path.components() {
        if let Component::Normal(name) = component {
            parts.push(legal_line(&name.to_string_lossy()).replace('.', "_"));
        }
    }
    parts.join(".")
}

fn failure_text(failures: &[String]) -> String {
    let whole = failures.join("\n");
    let kept = &whole[..whole.floor_char_boundary(LONGEST_FAILURE)];
    let mut lines: Vec<String> = kept.lines().map(legal_line).collect();
    if kept.len() < whole.len() {
        lines.push(format!("... and {} more bytes", whole.len() - kept.len()));
    }
    lines.join("\n")
}
