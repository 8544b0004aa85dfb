//! The `vm` command.

#[global_allocator]
static ALLOCATOR: reprise::Allocator = reprise::Allocator;

/// Runs before Rust's own start-up, whose handler would swallow a SIGSEGV that is sent to the process.
#[expect(unsafe_code)]
#[used]
#[unsafe(link_section = ".init_array")]
static HOLD_SIGNALS: extern "C" fn() = reprise_vm::cli::hold_signals;

fn main() {
    reprise_vm::cli::main()
}
