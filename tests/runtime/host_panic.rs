//! A panic of the program that embeds the VM is its own affair. The test needs a process in which no VM has run.

use crate::common::is_alone;
use reprise::{Program, Vm};

#[test]
fn a_vm_that_never_ran_can_be_dropped_by_a_panic() {
    if !is_alone() {
        return;
    }
    let outcome = std::panic::catch_unwind(|| {
        let program = Program::from_text("method f()\nret").unwrap();
        let mut vm = Vm::builder().build(&program).unwrap();
        vm.call("typo", &[]).unwrap();
    });
    assert!(outcome.unwrap_err().downcast_ref::<String>().unwrap().contains("typo"));
}
