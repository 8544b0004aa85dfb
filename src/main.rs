//! The `vm` command.

#[global_allocator]
static ALLOCATOR: reprise::Allocator = reprise::Allocator;

fn main() {
    reprise_vm::cli::main()
}
