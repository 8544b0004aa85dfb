//! A case of the tests, in a JUnit report.

use super::verdict::Tally;
use crate::junit::{Ending, Suite};
use reprise_vm::Tier;
use std::path::Path;

pub fn add_case(suite: &mut Suite, path: &Path, tier: Tier, tally: &Tally) {
    let ending = if !tally.failures.is_empty() {
        let text = tally.failures.join("\n");
        let mut message = text.lines().next().unwrap_or_default().to_owned();
        if tally.failures.len() > 1 {
            message += &format!(" ({} of {} failed)", tally.failures.len(), tally.count());
        }
        Ending::Failed { message, text }
    } else if tally.passed > 0 {
        Ending::Passed
    } else if let Some(why) = tally.skips.first() {
        Ending::Skipped(why.clone())
    } else {
        return;
    };
    suite.add(path, &tier.to_string(), ending, tally.time);
}
