//! Vectors. `tests/cases/vectors` has what they mean; here every row is held to the interpreter's result.

use crate::common::Sandbox;
use crate::common::sharing::{DUMP_ALL, start_server, stat, take_dump};
use reprise::{HookSlot, Hooks, Program, Tier, Type, Value, Vm};
use reprise_bytecode::{Immediate, Shape, V128, VectorOp};
use std::fmt::Write;
use std::sync::{Arc, Mutex};

/// In some shape, each has lanes at the edge of what an operation can do. A plain number is a vector's first lane.
const EDGES: &[&str] = &[
    "i64x2(0, 0)",
    "i64x2(-1, -1)",
    "i8x16(1, -128, 127, 0, -1, 2, 15, 16, -127, 126, 64, -64, 31, 32, 0x55, 7)",
    "i8x16(-128, -128, -128, -128, 127, 127, 127, 127, 8, 9, -128, 127, 3, 200, 17, 100)",
    "i16x8(33, -32768, 32767, 255, 256, -129, 128, -1)",
    "i16x8(-32768, -32768, 32767, 32767, -32768, 1, 16384, -16384)",
    "i32x4(7, 0x80000000, 0x7fffffff, 65536)",
    "i32x4(64, -32769, 32768, 0x1000001)",
    "i32x4(0x80000000, 0x7fffffff, 15, 0xffffff7f)",
    "i64x2(0x8000000000000000, 0x7fffffffffffffff)",
    "i64x2(0xffffffff, 0x100000000)",
    "f32x4(-0.0, 0.0, nan, -nan.0x1)",
    "f32x4(inf, -inf, 1e-45, 3.4e38)",
    "f32x4(0.5, -1.5, 2.5, -0.7)",
    "f32x4(2147483648, -2147483904, 4294967296, 4294967040)",
    "f64x2(nan, -0.0)",
    "f64x2(-inf, nan.0x1)",
    "f64x2(2.5, -0.5)",
    "f64x2(2147483647.9, -2147483649)",
    "f64x2(4294967295.5, 1e300)",
    "f64x2(5e-324, 4294967296)",
];

/// Cranelift has an instruction of its own for each of the first few.
const SHUFFLES: &[[u8; 16]] = &[
    [0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23],
    [8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7],
    [0, 1, 2, 3, 20, 21, 22, 23, 8, 9, 10, 11, 28, 29, 30, 31],
    [5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20],
    [0; 16],
    [31, 0, 17, 3, 3, 22, 9, 30, 15, 16, 1, 1, 28, 7, 19, 12],
];

fn immediates(op: VectorOp) -> Vec<String> {
    match op.immediate() {
        Immediate::None => vec![String::new()],
        Immediate::Lane => (0..op.inputs()[0].lanes()).map(|lane| format!(", {lane}")).collect(),
        Immediate::Literal if op == VectorOp::V128Const => EDGES.iter().map(|edge| edge.to_string()).collect(),
        Immediate::Literal => SHUFFLES.iter().map(|lanes| format!(", {}", op.show_literal(V128(*lanes)))).collect(),
    }
}

/// The rows that may choose a NaN's bits. The others must keep them.
fn makes_nans(op: VectorOp) -> bool {
    let stem = op.mnemonic().split('.').next().unwrap();
    matches!(op.result(), Shape::F32x4 | Shape::F64x2)
        && !matches!(stem, "splat" | "replace" | "neg" | "abs" | "pmin" | "pmax")
}

/// A method that applies one row to each pair of edges, and prints a hash of the results.
fn method_for(op: VectorOp) -> String {
    let edges = 16 * EDGES.len();
    let mut text = format!("method {op:?}()\nlocal p0: i32, p1: i32, p2: i32, hash: i64\nagain:\n");
    writeln!(text, "p2 = add p0, p1\np2 = remu p2, {edges}").unwrap();
    let mut inputs = Vec::new();
    for (index, input) in op.inputs().iter().enumerate() {
        writeln!(text, "in{index} = load.{} [p{index}]", input.ty()).unwrap();
        inputs.push(format!("in{index}"));
    }
    for immediate in immediates(op) {
        writeln!(text, "result = {} {}{immediate}", op.mnemonic(), inputs.join(", ")).unwrap();
        if makes_nans(op) {
            let shape = format!("{:?}", op.result()).to_lowercase();
            writeln!(text, "nans = ne.{shape} result, result\nresult = or.v128 result, nans").unwrap();
        }
        writeln!(text, "store.{} [1024], result\nhash = call mix(hash)", op.result().ty()).unwrap();
    }
    writeln!(text, "p0 = add p0, 16\np0 = remu p0, {edges}\nbr_if p0, again").unwrap();
    if op.inputs().len() > 1 {
        writeln!(text, "p1 = add p1, 16\np1 = remu p1, {edges}\nbr_if p1, again").unwrap();
    }
    text + "call print_i64(hash)\n"
}

fn every_row() -> String {
    let mut text = "memory 1\nmethod mix(hash: i64) -> i64\n".to_owned();
    for address in [1024, 1032] {
        writeln!(text, "word = load.i64 [{address}]\nhash = xor hash, word").unwrap();
        writeln!(text, "hash = mul hash, 1099511628211\nhash = rotl hash, 29").unwrap();
    }
    text += "ret hash\nmethod main()\n";
    for (index, edge) in EDGES.iter().enumerate() {
        writeln!(text, "edge = {edge}\nstore.v128 [{}], edge", 16 * index).unwrap();
    }
    for op in VectorOp::ALL {
        writeln!(text, "store.v128 [1024], 0\ncall {op:?}()").unwrap();
    }
    text + &VectorOp::ALL.iter().map(|&op| method_for(op)).collect::<String>()
}

#[test]
fn every_row_gives_in_compiled_code_what_it_gives_in_the_interpreter() {
    let sandbox = Sandbox::new();
    let expected = sandbox.write("rows.bc", every_row()).vm("run rows.bc --tier interp").exits(0).stdout;
    assert_eq!(expected.lines().count(), VectorOp::ALL.len());
    sandbox.vm("import rows.bc -o printed.bc").exits(0);
    for flags in ["--tier warm -O opt-level=none", "--tier hot", "--tier warm -O frugal-live=0"] {
        let run = sandbox.vm(&format!("run printed.bc -O verify=true --stats stats.json {flags}")).exits(0);
        for ((op, seen), expected) in VectorOp::ALL.iter().zip(run.stdout.lines()).zip(expected.lines()) {
            assert_eq!(seen, expected, "{} with {flags}", op.mnemonic());
        }
        let stats: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
        assert_eq!(stats["methods_interpreted"], 0, "{flags}");
    }
}

#[test]
fn no_row_needs_a_library_on_a_cpu_with_sse_4_1() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.bc", every_row());
    sandbox.vm("run rows.bc --tier warm --dump events=vmstop,methods=*,trace=none").exits(0);
    let dump = reprise_dump::format::Dump::open(&sandbox.path(&sandbox.dump().name)).unwrap();
    assert!(dump.requests().count() > VectorOp::ALL.len());
    for node in dump.requests() {
        let mut request = dump.compilation(node).unwrap().request;
        request.target = "x86_64: has_sse3 has_ssse3 has_sse41".parse().unwrap();
        let body = reprise_jit::compile(&request, &mut reprise_jit::NoTrace).unwrap();
        let listing = request.target.architecture.disassemble(&body.code, &body.positions);
        let name = request.declarations.display_name(request.root().method);
        for line in listing {
            assert!(!line.text.starts_with('v'), "{name} needs AVX: {line}");
            assert!(!line.text.contains("(bad)"), "{name} has constants that are shown as code: {line}");
        }
    }
}

#[test]
fn frames_with_vectors_are_rebuilt_from_stored_and_served_bodies() {
    let sandbox = Sandbox::new();
    let program = "run tests/cases/vectors/calls.bc";
    let expected = sandbox.vm(&format!("{program} --tier interp")).exits(0).stdout;
    let _server = start_server(&sandbox, "");
    let sources = [
        ("--aot-cache aot", "aot_stored"),
        ("--aot-cache aot", "aot_loaded"),
        ("--jit-server jit.sock", "remote_bodies"),
    ];
    for (flags, counter) in sources {
        let run = sandbox.vm(&format!("{program} --stress {flags} {DUMP_ALL} --stats -")).exits(0);
        assert_eq!(run.stdout, expected, "{flags}");
        for counter in [counter, "osr_entries", "deoptimisations"] {
            assert!(stat(&run, counter) > 0, "no {counter} with {flags}");
        }
        assert!(take_dump(&sandbox).results().iter().all(|result| result == "identical"));
    }
}

#[test]
fn a_crash_on_a_vector_row_is_reduced_to_that_row() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/vectors.bc --tier warm --crash-in lower/shuffle.i8x16").dies_by(libc::SIGSEGV);
    sandbox.vm(&format!("reduce {} -o case.bc", sandbox.dump().name)).exits(0).prints("down to 2");
    assert!(sandbox.read("case.bc").contains(" = shuffle.i8x16 "));
    sandbox.vm("test case.bc").exits(1).prints("+; dump: crash-reproduced");
}

const SWAP: &str = "method swap(v: v128, n: i32) -> i32, v128
    v = shuffle.i8x16 v, v, i8x16(8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7)
    ret n, v";

#[test]
fn the_command_line_and_a_trace_show_vectors_as_they_are_written() {
    let sandbox = Sandbox::new();
    for tier in ["interp", "hot"] {
        let line = format!("run swap.bc --tier {tier} --invoke swap --trace-methods swap -- 'f32x4(0, 1, 0, -2)' 7");
        let run = sandbox.write("swap.bc", SWAP).vm(&line).exits(0);
        assert_eq!(run.stdout, "7\ni32x4(0, 0xc0000000, 0, 0x3f800000)\n");
        run.says("> swap(i32x4(0, 0x3f800000, 0, 0xc0000000), 7)\n< swap = 7, i32x4(0, 0xc0000000, 0, 0x3f800000)\n");
    }
    sandbox.vm("run swap.bc --invoke swap -- 1 7").exits(2).says("expected a vector, such as");
}

const TWICE: &str = "import flip(v128) -> v128
method twice(v: v128) -> v128
    v = call flip(v)
    v = add.i64x2 v, v
    ret v";

#[test]
fn an_embedder_sees_a_vector_as_one_value() {
    struct Recorder(Mutex<Vec<Value>>);
    impl Hooks for Recorder {
        fn enter(&self, _: &str, args: &[Value]) {
            self.0.lock().unwrap().extend(args);
        }
        fn exit(&self, _: &str, results: Option<&[Value]>) {
            self.0.lock().unwrap().extend(results.unwrap());
        }
    }
    let argument = Value::from(5_u128 << 64 | 1);
    let result = Value::from(2_u128 << 64 | 10);
    for tier in [Tier::Interp, Tier::Profiling, Tier::Hot] {
        let slot = HookSlot::default();
        let recorder = Arc::new(Recorder(Mutex::default()));
        slot.attach(recorder.clone());
        let builder = Vm::builder().tier(tier).hooks(&slot);
        let builder = builder.host("reprise", "flip", &[Type::V128], &[Type::V128], |_, args| {
            Ok(vec![u128::try_from(args[0]).unwrap().rotate_left(64).into()])
        });
        let mut vm = builder.build(&Program::from_text(TWICE).unwrap()).unwrap();
        assert_eq!(vm.call("twice", &[argument]).unwrap(), [result]);
        assert_eq!(*recorder.0.lock().unwrap(), [argument, result]);
    }
    assert_eq!(result.to_string(), "i32x4(10, 0, 2, 0)");
    assert_eq!(i64::try_from(result), Err(Type::V128));
}

#[test]
fn an_embedder_that_gives_a_vector_in_halves_gets_halves_back() {
    let halves = |low: i64, high: i64| [Value::from(low), Value::from(high)];
    let two = [Type::I64; 2];
    let builder = Vm::builder().host("reprise", "flip", &two, &two, |_, args| Ok(vec![args[1], args[0]]));
    let mut vm = builder.build(&Program::from_text(TWICE).unwrap()).unwrap();
    assert_eq!(vm.call("twice", &halves(1, -5)).unwrap(), halves(-10, 2));
    assert_eq!(vm.call("twice", &[1_u128.into()]).unwrap(), [Value::from(2_u128 << 64)]);
    assert!(vm.call("twice", &[1_i64.into()]).unwrap_err().to_string().contains("they are (i64)"));
}

#[test]
fn mistakes_with_vectors_are_explained() {
    let mistakes = [
        ("v = add v, v", "a vector needs its shape, as in `add.i8x16`"),
        ("v = add.i32x4 v, 1", "`1` is no v128: make one with `splat`"),
        ("v = i32x4(1, 2, 3)", "`i32x4` has 4 lanes, but is given 3"),
        ("v = i16x8(0, 0, 0, 0, 0, 0, 0, 65536)", "not a number that fits in 16 bits"),
        ("n = extract.i32x4 v, 4", "there is no such lane"),
        ("n = extract.i32x4 v, n", "a lane must be named by a constant"),
        ("v = shuffle.i8x16 v, v, i32x4(0, 0, 0, 32)", "there is no such lane"),
        ("n = splat.i32x4 n", "`n` is i32, but is assigned v128"),
    ];
    for (line, explanation) in mistakes {
        let error = Program::from_text(&format!("method f(v: v128, n: i32)\n{line}")).err().unwrap().to_string();
        assert!(error.starts_with("<text>:2:") && error.contains(explanation), "{error}");
    }
    let too_wide = format!("import f({}i32)", "v128, ".repeat(500));
    assert!(Program::from_text(&too_wide).err().unwrap().to_string().contains("too many parameters"));
}
