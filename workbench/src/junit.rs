//! Results as JUnit XML, with only the elements and attributes of Jenkins's `junit-10.xsd`.

use crate::xml::legal_line;
use reprise_dump::format::{Node, XML_DECLARATION};
use std::path::{Component, Path};
use std::time::Duration;

/// A failure's text is cut after this many bytes. XML parsers refuse very long texts.
const LONGEST_FAILURE: usize = 64 << 10;

pub struct Suite {
    /// The command, as in `vm test`.
    name: &'static str,
    cases: Vec<Node>,
    time: Duration,
}

/// What came of a case.
pub enum Ending {
    Passed,
    Failed { message: String, text: String },
    Skipped(String),
}

impl Suite {
    pub fn new(name: &'static str) -> Suite {
        Suite { name, cases: Vec::new(), time: Duration::ZERO }
    }

    /// `path` is the file that the case is one of.
    pub fn add(&mut self, path: &Path, name: &str, ending: Ending, time: Duration) {
        let mut case = Node::new("testcase").with("classname", class_name(path)).with("name", legal_line(name));
        match ending {
            Ending::Passed => {}
            Ending::Failed { message, text } => {
                case.children
                    .push(Node::new("failure").with("message", legal_line(&message)).text(failure_text(&text)));
            }
            Ending::Skipped(why) => case.children.push(Node::new("skipped").with("message", legal_line(&why))),
        }
        self.cases.push(case.with("time", seconds(time)));
        self.time += time;
    }

    pub fn into_xml(self) -> String {
        let cases_with = |element| self.cases.iter().filter(|case| case.child(element).is_some()).count();
        let suite = Node::new("testsuite")
            .with("name", self.name)
            .with("tests", self.cases.len())
            .with("failures", cases_with("failure"))
            .with("errors", 0)
            .with("skipped", cases_with("skipped"))
            .with("time", seconds(self.time))
            .children(self.cases);
        format!("{XML_DECLARATION}{}", Node::new("testsuites").children([suite]))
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

fn failure_text(whole: &str) -> String {
    let kept = &whole[..whole.floor_char_boundary(LONGEST_FAILURE)];
    let mut lines: Vec<String> = kept.lines().map(legal_line).collect();
    if kept.len() < whole.len() {
        lines.push(format!("... and {} more bytes", whole.len() - kept.len()));
    }
    lines.join("\n")
}
