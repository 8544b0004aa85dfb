//! Programs with objects on the command line: arguments, traces, stand-ins, replay, the AOT cache and the JIT server.

use crate::common::Sandbox;
use crate::common::sharing::{DUMP_ALL, bodies, code_in, start_server, stat, take_dump};

const KINDS: &str = "
struct Shape(size: i64)
struct Circle() extends Shape
type Step(i64) -> i64
import missing(ref any) -> ref Shape, v128, ref Step

method double(n: i64) -> i64
    n = add n, n
    ret n

method pass(shape: ref Shape, thing: ref any, step: ref Step) -> ref Shape, ref any, ref Step
    ret shape, thing, step

method main() -> ref Shape, ref any, ref Step
    circle = struct.new Circle, 1
    small = i31.new -3
    step = ref.method double
    shape, thing, same = call pass(circle, small, step)
    ret shape, thing, same

method ask() -> ref Shape, v128, ref Step
    circle = struct.new Circle, 1
    shape, vector, step = call missing(circle)
    ret shape, vector, step
";

fn run_kinds(sandbox: &Sandbox, rest: &str) -> crate::common::Finished {
    sandbox.write("a.bc", KINDS).vm(&format!("run a.bc --unknown-imports zero {rest}"))
}

#[test]
fn a_trace_and_the_results_name_what_references_refer_to() {
    let sandbox = Sandbox::new();
    let values = "ref Circle, i31(-3), method double";
    for flags in ["--tier interp", "--tier profiling", "--tier hot", "--stress -O collect-every=1"] {
        let run = run_kinds(&sandbox, &format!("{flags} --trace-methods '*'")).exits(0);
        assert_eq!(run.stderr, format!("> main()\n  > pass({values})\n  < pass = {values}\n< main = {values}\n"));
        assert_eq!(run.stdout, "ref Circle\ni31(-3)\nmethod double\n");
    }
}

#[test]
fn the_command_line_passes_every_reference_that_is_no_object() {
    let sandbox = Sandbox::new();
    let pass = |args: &str| run_kinds(&sandbox, &format!("--invoke pass -- {args}"));
    assert_eq!(pass("null 'i31(-7)' double").exits(0).stdout, "null\ni31(-7)\nmethod double\n");
    pass("null").exits(2).says("pass(ref Shape, ref any, ");
    pass("5 null null").exits(2).says("only the program can make an object");
    pass("null 'i31(1073741824)' null").exits(2).says("a number of 31 bits");
    pass("null null triple").exits(2).says("nor the name of a method");
    pass("'i31(1)' null null").exits(2).says("number 1 is a ref i31");
    pass("null null main").exits(2).says("number 3 is a ref");
}

#[test]
fn a_stand_in_gives_null_and_a_tape_holds_that() {
    let sandbox = Sandbox::new();
    for flags in ["", "--record-to tape", "--play-back tape --trace-methods '*' -O collect-every=1"] {
        let run = run_kinds(&sandbox, &format!("--invoke ask {flags}")).exits(0);
        assert_eq!(run.stdout, "null\ni32x4(0, 0, 0, 0)\nnull\n");
    }
}

#[test]
fn stored_and_remote_bodies_are_those_of_the_jit_and_keep_their_maps() {
    let sandbox = Sandbox::new();
    let _server = start_server(&sandbox, "");
    for program in ["list.bc 3000", "shapes.bc 300", "closures.bc 300"] {
        let line = format!("run programs/{program} --tier hot -O nursery=256,verify-heap=true --stats - {DUMP_ALL}");
        let first = sandbox.vm(&format!("{line} --aot-cache cache")).exits(0);
        let compiled = code_in(&take_dump(&sandbox));
        for (flag, counter) in [("--aot-cache cache", "aot_loaded"), ("--jit-server jit.sock", "remote_bodies")] {
            let run = sandbox.vm(&format!("{line} {flag}")).exits(0);
            assert_eq!(run.stdout, first.stdout);
            assert!(stat(&run, "collections") > 0 && stat(&run, counter) == bodies(&run), "{}", run.stderr);
            let dump = take_dump(&sandbox);
            assert_eq!(code_in(&dump), compiled, "{program} {flag}");
            assert!(dump.results().iter().all(|result| result == "identical"));
        }
    }
}

/// The instructions of the methods are the same in each variant.
#[test]
fn a_changed_class_gets_no_stale_code() {
    let methods = "
method look(b: ref B) -> i32, i32
    y = struct.get B.y, b
    is_a = ref.test A, b
    ret y, is_a
method main() -> i32, i32
    b = struct.new B, 300
    y, is_a = call look(b)
    ret y, is_a";
    let variants = [
        ("struct A()\nstruct B(y: i16)", "300\n0\n"),
        ("struct A()\nstruct B(y: i8)", "44\n0\n"),
        ("struct A()\nstruct B(y: i16) extends A", "300\n1\n"),
        ("struct A()\nstruct C()\nstruct B(y: i16) extends C", "300\n0\n"),
    ];
    let sandbox = Sandbox::new();
    let _server = start_server(&sandbox, "");
    for flag in ["--aot-cache cache", "--jit-server jit.sock"] {
        for (classes, expected) in variants {
            let run = sandbox.write("a.bc", format!("{classes}{methods}")).vm(&format!("run a.bc --tier hot {flag}"));
            assert_eq!(run.exits(0).stdout, expected, "{flag} {classes}");
        }
    }
}
