//! The stack walker, on a real `vm` that ptrace holds still.

#[path = "../common/mod.rs"]
mod common;
mod damage;
mod leaving;
mod single_step;
mod tracee;
