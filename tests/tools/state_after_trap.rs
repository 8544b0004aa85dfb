//! What a program has written by the time of its trap counts as part of what it does.

use crate::common::Sandbox;

/// Wrong code in instruction 0 of `keep` changes nothing that the program prints.
fn program(writes: &str) -> String {
    format!(
        "; trap: unreachable
memory 1
global kept: i32
global boxed: ref Box
table numbers 1 opaque
struct Box(value: i32)
method keep(x: i32)
    x = add x, 1
{writes}
method main()
    call keep(4)
    unreachable
"
    )
}

const PLANTED: &str = "--compile-only keep --miscompile-in ilgen@0:keep";

#[test]
fn a_test_compares_each_part_of_the_state() {
    for (writes, difference) in [
        ("store.i32 [8], x", "the memory differs"),
        ("global.set kept, x", "a global differs"),
        ("table.set numbers, 0, x", "a table differs"),
        ("b = struct.new Box, x\nglobal.set boxed, b", "an object differs"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("right.bc", program(writes)).vm("test right.bc --stress").exits(0);
        sandbox.write("wrong.bc", format!("; flags: {PLANTED}\n{}", program(writes)));
        let expected = format!("after the trap, {difference} from the interpreter's");
        sandbox.vm("test wrong.bc --tier hot").exits(1).prints(&expected);
    }
}

#[test]
fn bisect_and_reduce_name_the_step() {
    let sandbox = Sandbox::new();
    sandbox.write("quiet.bc", program("store.i32 [8], x"));
    sandbox.vm(&format!("bisect quiet.bc --tier hot {PLANTED}")).prints("guilty: keep, in step build");
    sandbox.vm(&format!("reduce quiet.bc -o small.bc --tier hot {PLANTED}")).prints("guilty: keep, in step build");
    sandbox.vm("test small.bc").exits(1);
}

#[test]
fn a_memory_that_holds_random_bytes_is_not_compared() {
    let module = r#"(module
        (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
        (memory (export "memory") 1)
        (func (export "_start") (drop (call $random (i32.const 0) (i32.const 32))) unreachable))"#;
    let sandbox = Sandbox::new();
    sandbox.write("plain.wat", module).write("stated.wat", format!(";; trap: unreachable\n{module}"));
    sandbox.vm("test plain.wat stated.wat").exits(0).prints("10 passed");
}
