//! Tells whether a call may rightly run out of memory in one run, and not in another.
//!
//! Only a full collection notices that the heap's limit is passed, and it may come up to a seventh late. So what a
//! program does close to the limit depends on when collections come.

use super::in_process::Vm;
use super::specimen::Specimen;
use reprise_vm::Error;
use reprise_vm::config::Config;

/// Whether a quarter more or less of heap decides if the call with this index runs out of memory.
pub fn is_near_heap_limit(specimen: &Specimen, reference: &Config, call: usize) -> Result<bool, Error> {
    let limit = reference.tuning.heap;
    let quarter = limit.div_ceil(4);
    let with_less = runs_out(specimen, reference, limit - quarter, call)?;
    let with_more = runs_out(specimen, reference, limit.saturating_add(quarter), call)?;
    Ok(with_less != with_more)
}

fn runs_out(specimen: &Specimen, reference: &Config, heap: u32, call: usize) -> Result<bool, Error> {
    let mut config = reference.clone();
    config.tuning.heap = heap;
    let vm = Vm::new(specimen, config)?;
    for earlier in 0..call {
        vm.call(earlier);
    }
    let seen = vm.call(call);
    vm.end();
    Ok(seen.is_out_of_memory())
}
