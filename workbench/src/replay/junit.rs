//! A replay as a JUnit report. Each dump is a class, and each request a case. What was accepted passes.

use super::json::DumpEntry;
use crate::junit::{Ending, Suite};
use std::path::Path;
use std::time::Duration;

pub fn report(dumps: &[DumpEntry]) -> String {
    let mut suite = Suite::new("vm replay");
    for dump in dumps {
        let path = Path::new(&dump.path);
        if let Some(problem) = dump.problem() {
            let ending = Ending::Failed { message: problem.clone(), text: format!("{}: {problem}", dump.path) };
            suite.add(path, "the file", ending, Duration::ZERO);
        }
        for rerun in &dump.requests {
            let ending = if rerun.is_faithful() || dump.accepted {
                Ending::Passed
            } else {
                let message = rerun.excerpt.lines().next().unwrap_or_default().into();
                Ending::Failed { message, text: rerun.excerpt.clone() }
            };
            suite.add(path, &rerun.name(), ending, rerun.time);
        }
    }
    suite.into_xml()
}
