//! A recording as it would be if its program had run on another CPU. The profiles, and so the decisions, are the same.

use super::accept;
use super::plan::Plan;
use reprise_dump::format::Dump;
use reprise_dump::revision::revised_text;
use reprise_harness::parallel::Threads;
use reprise_jit::Architecture;
use std::time::Duration;

const TIME_FOR_EACH: Duration = Duration::from_secs(10);

pub fn retarget(dump: &Dump, target: Architecture) -> anyhow::Result<Dump> {
    accept::check(dump)?;
    let plan = Plan {
        request: None,
        methods: None,
        options: Vec::new(),
        target: Some(target),
        timeout: TIME_FOR_EACH,
        threads: Threads::new(None),
    };
    let revisions = accept::revisions(dump, &plan)?;
    let mut retargeted = Dump::parse(revised_text(dump, &revisions).as_bytes())?;
    for vm in retargeted.root.children.iter_mut().filter(|section| section.name == "vm") {
        vm.set("target", Some(&target.to_string()));
    }
    Ok(retargeted)
}
