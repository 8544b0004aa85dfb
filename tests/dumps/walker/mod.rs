//! The stack walker, on a real `vm` that ptrace holds still.

mod damage;
mod leaving;
mod single_step;
mod tracee;
