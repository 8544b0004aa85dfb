//! The `vm` command.

mod cli;

#[global_allocator]
static ALLOCATOR: reprise::Allocator = reprise::Allocator;

/// Runs before Rust's own start-up, whose handler would swallow a SIGSEGV that is sent to the process.
#[expect(unsafe_code)]
#[used]
#[unsafe(link_section = ".init_array")]
static HOLD_SIGNALS: extern "C" fn() = reprise_stack::hold_signals;

fn main() {
    reprise_jit::claim_logger();
    // Each VM asks again, and reports a refusal. It is quick only now, before there is a second thread.
    let _ = reprise_vm::prepare_for_new_code();
    cli::main()
}
