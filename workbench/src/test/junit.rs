//! The results of the tests as JUnit XML, with only the elements and attributes of Jenkins's `junit-10.xsd`.

use super::verdict::Tally;
use crate::xml::legal_line;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use reprise_vm::Tier;
use std::io::{self, Write};
use std::path::{Component, Path};
use std::time::Duration;

/// A failure's text is cut after this many bytes. XML parsers refuse very long texts.
const LONGEST_FAILURE: usize = 64 << 10;

#[derive(Default)]
pub struct Suite {
    cases: Vec<TestCase>,
}

struct TestCase {
    class: String,
    tier: Tier,
    time: Duration,
    result: CaseResult,
}

enum CaseResult {
    Passed,
    Skipped { message: String },
    Failed { message: String, text: String },
}

impl Suite {
    pub fn add(&mut self, path: &Path, tier: Tier, tally: &Tally) {
        let result = if !tally.failures.is_empty() {
            let message = format!("{} of {} failed", tally.failures.len(), tally.count());
            CaseResult::Failed { message, text: failure_text(&tally.failures) }
        } else if tally.passed > 0 {
            CaseResult::Passed
        } else if let Some(why) = tally.skips.first() {
            CaseResult::Skipped { message: legal_line(why) }
        } else {
            return;
        };
        self.cases.push(TestCase { class: class_name(path), tier, time: tally.time, result });
    }

    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let failures = self.cases.iter().filter(|case| matches!(case.result, CaseResult::Failed { .. })).count();
        let skipped = self.cases.iter().filter(|case| matches!(case.result, CaseResult::Skipped { .. })).count();
        let time: Duration = self.cases.iter().map(|case| case.time).sum();

        let mut xml = Writer::new_with_indent(out, ' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.create_element("testsuites").write_inner_content(|xml| {
            xml.create_element("testsuite")
                .with_attribute(("name", "vm test"))
                .with_attribute(("tests", self.cases.len().to_string().as_str()))
                .with_attribute(("failures", failures.to_string().as_str()))
                .with_attribute(("errors", "0"))
                .with_attribute(("skipped", skipped.to_string().as_str()))
                .with_attribute(("time", seconds(time).as_str()))
                .write_inner_content(|xml| self.cases.iter().try_for_each(|case| case.write(xml)))?;
            Ok(())
        })?;
        writeln!(xml.get_mut())
    }
}

impl TestCase {
    fn write(&self, xml: &mut Writer<impl Write>) -> io::Result<()> {
        let element = xml
            .create_element("testcase")
            .with_attribute(("classname", self.class.as_str()))
            .with_attribute(("name", self.tier.to_string().as_str()))
            .with_attribute(("time", seconds(self.time).as_str()));
        match &self.result {
            CaseResult::Passed => element.write_empty()?,
            CaseResult::Skipped { message } => element.write_inner_content(|xml| {
                xml.create_element("skipped").with_attribute(("message", message.as_str())).write_empty()?;
                Ok(())
            })?,
            CaseResult::Failed { message, text } => element.write_inner_content(|xml| {
                let failure = xml.create_element("failure").with_attribute(("message", message.as_str()));
                failure.write_text_content(BytesText::new(text))?;
                Ok(())
            })?,
        };
        Ok(())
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
