//! The interpreter's speed rests on something that Rust does not promise.

use crate::common;

/// A handler that called the next, instead of jumping to it, would make the interpreter pause every few uops. There
/// are thousands, and no program runs them all.
#[test]
#[ignore = "needs objdump"]
fn every_handler_jumps_to_the_next() {
    let objdump =
        std::process::Command::new("objdump").args(["-dC", "--no-show-raw-insn", common::VM]).output().unwrap();
    let listing = String::from_utf8(objdump.stdout).unwrap();
    let is_handler = |function: &&str| function.lines().next().is_some_and(|name| name.contains("machine::handler"));
    let handlers: Vec<&str> = listing.split("\n\n").filter(is_handler).collect();
    assert!(handlers.len() > 1000);
    for handler in handlers {
        assert!(!handler.lines().any(common::arch::calls_a_pointer), "{handler}");
    }
}
