//! Does every body of a run replay as itself?

use reprise_dump::format::{Dump, Original};
use reprise_harness::child::{Runner, Setting};
use reprise_jit::{NoTrace, code_hash};
use std::panic::{AssertUnwindSafe, catch_unwind};

const DUMP: &str = "bodies.xml";

/// What makes one run leave its bodies for [`replay`].
pub fn dumping(runner: &Runner) -> [Setting; 2] {
    let agent = format!("events=vmstop,methods=*,trace=none,file={DUMP}");
    [Setting::DumpFolder(runner.scratch().into()), Setting::DumpAgent(agent)]
}

pub fn open(runner: &Runner) -> anyhow::Result<Dump> {
    Ok(Dump::open(&runner.scratch().join(DUMP))?)
}

/// Checks that each body came out the same in the VM's own re-run, and does here, from the file alone. Returns how
/// many there are.
pub fn replay(runner: &Runner) -> anyhow::Result<u64> {
    let dump = open(runner)?;
    if let Some(why) = &dump.torn {
        anyhow::bail!("the dump is torn: {why}");
    }
    let mut bodies = 0;
    for node in dump.requests() {
        let compilation = dump.compilation(node)?;
        let Original::Body { hash, maps_hash, .. } = compilation.original else { continue };
        let result = dump.recompilation(node).and_then(|rerun| rerun.child("result")?.get("is"));
        anyhow::ensure!(
            result == Some("identical"),
            "the VM's re-run of {compilation} is {}",
            result.unwrap_or("missing")
        );
        let again = catch_unwind(AssertUnwindSafe(|| reprise_jit::compile(&compilation.request, &mut NoTrace)));
        let is_identical =
            matches!(again, Ok(Ok(body)) if code_hash(&body.code) == hash && body.stack_maps.hash() == maps_hash);
        anyhow::ensure!(is_identical, "{compilation} does not come out the same from its dump");
        bodies += 1;
    }
    Ok(bodies)
}
