//! What a dump holds, as another XML parser than the VM's reads it.

use crate::findings::Findings;
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;

/// The parts of `<ilOfCrashedThread>` that a signal from outside may have caught halfway through a change.
const MAY_BE_HALF_MADE: [&str; 4] = ["ir:", "clif:", "verifier:", "machine:"];

pub struct Contents {
    /// For each thread, its kind and its phase.
    places: Vec<String>,
    results: Vec<String>,
    /// Each is an item and the reason.
    pub losses: Vec<String>,
    stack_problem: Option<String>,
}

impl Contents {
    /// Fails unless the dump is whole.
    pub fn of(dump: &Path) -> Result<Contents> {
        let text = std::fs::read_to_string(dump)?;
        let document = roxmltree::Document::parse(&text)?;
        let all = |name: &'static str| document.descendants().filter(move |node| node.has_tag_name(name));
        let value = |node: roxmltree::Node, name: &str| node.attribute(name).unwrap_or("-").to_owned();
        all("event").next().context("no <event>")?;
        ensure!(all("end").count() == 1, "torn");
        ensure!(all("result").count() == all("request").count(), "a request has no result");
        Ok(Contents {
            places: all("event")
                .map(|event| format!("{} thread, {}", value(event, "threadKind"), value(event, "phase")))
                .collect(),
            results: all("result").map(|result| value(result, "is")).collect(),
            losses: all("lost").map(|lost| format!("{}: {}", value(lost, "item"), value(lost, "reason"))).collect(),
            stack_problem: all("stack").find_map(|stack| stack.attribute("problem")).map(String::from),
        })
    }

    pub fn count(&self, findings: &mut Findings) {
        for place in &self.places {
            findings.count("threads", place);
        }
        for result in &self.results {
            findings.count("re-runs", result);
        }
        for loss in &self.losses {
            findings.count("lost", loss);
        }
    }

    /// Fails if anything is amiss. `if_unfinished` is the result for a compilation that was only interrupted.
    pub fn check(&self, if_unfinished: &str) -> Result<()> {
        if let Some(loss) = self.losses.iter().find(|loss| !MAY_BE_HALF_MADE.iter().any(|item| loss.starts_with(item)))
        {
            bail!("lost its {loss}");
        }
        if let Some(result) = self.results.iter().find(|&result| result != "identical" && result != if_unfinished) {
            bail!("a re-run is {result}");
        }
        match &self.stack_problem {
            Some(problem) => bail!("the stack has the problem {problem}"),
            None => Ok(()),
        }
    }
}
