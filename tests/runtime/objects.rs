//! Objects and the collector, as far as the cases in `tests/cases/objects` cannot show it.

use crate::common::Sandbox;
use crate::common::sharing::stat;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use reprise_bytecode::{Hierarchy, Roots, text};

const EVERY_WAY: [&str; 8] = [
    "--tier interp",
    "--tier warm",
    "--tier profiling",
    "--tier hot",
    "--tier hot -O frugal-live=0",
    "--tier hot -O fixed-context=false",
    "--sync",
    "--stress",
];

const TYPES: &str = "version 3
struct Node(value: i64, next: ref Node)
struct Twig(leaf: i32) extends Node
struct Fixed(const value: i64)
array Ints(i64)
type Step(i64) -> i64
";

/// A method `chain(n)` that makes a list of `n` nodes of 16 bytes, and `litter(n)`, which drops as many.
const LISTS: &str = "
method chain(n: i64) -> ref Node
    list: ref Node = null
again:
    list = struct.new Node, n, list
    n = sub n, 1
    more = gt n, 0
    br_if more, again
    ret list
method litter(n: i64)
again:
    _node = struct.new Node, n, null
    n = sub n, 1
    more = gt n, 0
    br_if more, again
";

#[test]
fn each_trap_has_its_own_message_and_line_in_every_tier() {
    let cases = [
        ("_x = struct.get Node.value, none", "null structure reference"),
        ("struct.set Node.value, none, 1\nstruct.set Node.value, none, 2", "null structure reference"),
        (
            "x = struct.get Node.value, none\ny = struct.get Node.value, node\nx = add y, x\ncall print_i64(x)",
            "null structure",
        ),
        ("_n = array.len null", "null array reference"),
        ("_x = array.get Ints, null, 0", "null array reference"),
        ("_x = array.get Ints, ints, 3", "out of bounds array access"),
        ("array.set Ints, ints, -1, 0", "out of bounds array access"),
        ("array.fill Ints, ints, 1, 0, -1", "out of bounds array access"),
        ("array.copy Ints, Ints, ints, 0, null, 0, 0", "null array reference"),
        ("_t = ref.cast Twig, node", "cast failure"),
        ("_t = ref.cast Node, none", "cast failure"),
        ("_t = ref.cast_or_null Node, small", "cast failure"),
        ("_t = ref.cast Step, null", "cast failure"),
        ("ref.check none", "null reference"),
        ("_n = i31.get null", "null i31 reference"),
        ("_x = call_ref null(1) as Step", "null function reference"),
        ("_a = array.new Ints, 0, -1", "out of memory"),
    ];
    let sandbox = Sandbox::new();
    for (lines, message) in cases {
        let main = "method main()\nnode = struct.new Node, 1, null\nnone = struct.get Node.next, node\n\
            ints = array.new Ints, 0, 3\nsmall = i31.new 1";
        sandbox.write("a.bc", format!("{TYPES}{main}\n{lines}\n"));
        for flags in EVERY_WAY {
            sandbox
                .vm(&format!("run a.bc {flags}"))
                .exits(3)
                .says(&format!("trap: {message}"))
                .says("at main (a.bc:12)");
        }
    }
}

#[test]
fn a_full_heap_is_a_trap_and_garbage_does_not_fill_it() {
    let sandbox = Sandbox::new();
    sandbox.write("a.bc", format!("{TYPES}{LISTS}"));
    for flags in ["--tier interp", "--tier profiling", "--tier hot"] {
        let run = |rest: &str| sandbox.vm(&format!("run a.bc -O heap=4 {flags} --invoke {rest}"));
        run("litter -- 2000000").exits(0);
        run("chain -- 250000").exits(0);
        run("chain -- 300000").exits(3).says("trap: out of memory").says("at chain");
    }
}

#[test]
fn a_full_heap_takes_nothing_more_however_often_it_is_asked() {
    let fill = "global all: ref Node\nglobal count: i64\nmethod fill()\nagain:\nlist = global.get all\n\
        list = struct.new Node, 0, list\nglobal.set all, list\nn = global.get count\nn = add n, 1\nglobal.set count, n\n\
        br again\nmethod count() -> i64\nn = global.get count\nret n\nmethod empty()\nglobal.set all, null";
    let program = reprise::Program::from_text(&format!("{TYPES}{LISTS}{fill}")).unwrap();
    let mut vm = reprise::Vm::builder().tier(reprise::Tier::Hot).option("heap=4").unwrap().build(&program).unwrap();
    let mut counts = Vec::new();
    for _ in 0..3 {
        assert!(vm.call("fill", &[]).unwrap_err().to_string().contains("out of memory"));
        counts.push(vm.call("count", &[]).unwrap()[0].bits());
    }
    assert_eq!(counts, [counts[0]; 3]);
    vm.call("empty", &[]).unwrap();
    vm.call("chain", &[200_000_i64.into()]).unwrap();
}

#[test]
fn an_array_of_any_number_of_operands_keeps_them() {
    let count = 70_000;
    let module = format!(
        r#"(module (type $box (struct (field i32))) (type $boxes (array (ref $box)))
          (func (export "main") (result i32) (local $box (ref null $box)) (local $all (ref null $boxes))
            (local.set $box (struct.new $box (i32.const 5)))
            (local.set $all (array.new_fixed $boxes {count} {}))
            (drop (struct.new $box (i32.const 6)))
            (struct.get $box 0 (array.get $boxes (local.get $all) (i32.const {})))))"#,
        "(ref.as_non_null (local.get $box))".repeat(count),
        count - 1
    );
    let sandbox = Sandbox::new();
    sandbox.write("m.wat", module);
    for flags in ["--tier interp", "--tier profiling"] {
        assert_eq!(
            sandbox.vm(&format!("run m.wat {flags} -O collect-every=3,verify-heap=true")).exits(0).stdout,
            "5\n"
        );
    }
}

#[test]
fn a_small_file_that_would_declare_too_many_fields_is_refused() {
    let fields: Vec<String> = (0..10_000).map(|k| format!("f{k}: i32")).collect();
    let subtypes: String = (0..1000).map(|k| format!("struct S{k}() extends Wide\n")).collect();
    let sandbox = Sandbox::new();
    sandbox.write("a.bc", format!("struct Wide({})\n{subtypes}", fields.join(", ")));
    sandbox.vm("run a.bc").exits(1).says("a.bc:201:").says("too many fields in all");
}

#[test]
fn a_const_global_is_set_only_by_a_method_that_nothing_names() {
    let run = |rest: &str| {
        let head = "struct Box(x: i32)\nglobal const size: i32 = 7\nglobal const shared: ref Box\nglobal const: i32 = 1\n\
            method fill()\nbox = struct.new Box, 5\nglobal.set shared, box\n";
        Sandbox::new().write("a.bc", format!("{head}{rest}")).vm("run a.bc --tier hot -O collect-every=1")
    };
    let main = "method main()\nbox = global.get shared\n_new = array.new Ints, 0, 1\nx = struct.get Box.x, box\n\
        n = global.get size\nx = add x, n\nn = global.get const\nx = add x, n\ncall print_i32(x)\narray Ints(i32)\n";
    run(&format!("{main}start fill")).exits(0).prints("13");
    for naming in ["method main()\ncall fill()", "method main()\n_f = ref.method fill", "table t = fill"] {
        run(naming).exits(1).says("a.bc:7:").says("`shared` is `const`, so only a method that nothing calls");
    }
    let computed = "table t 1\nmethod main()\nnumber = ref main\nnumber = sub number, 1\ntable.set t, 0, number";
    run(computed).exits(3).says("not a reference to a method");
    run("method main()\nglobal.set size, 8")
        .exits(1)
        .says("a.bc:9:")
        .says("`size` is `const`, so it keeps its first value");
}

#[test]
fn what_only_a_dead_register_holds_is_freed() {
    let main =
        "method main()\nfirst = call chain(200000)\n_v = struct.get Node.value, first\n_second = call chain(200000)";
    let sandbox = Sandbox::new();
    sandbox.write("a.bc", format!("{TYPES}{LISTS}{main}"));
    for flags in ["--tier interp", "--tier profiling", "--tier warm", "--tier hot"] {
        sandbox.vm(&format!("run a.bc -O heap=4 {flags}")).exits(0);
    }
}

#[test]
fn a_long_chain_takes_no_stack_and_its_memory_is_given_back_when_it_dies() {
    let main = "method main()\n_list = call chain(5000000)\ncall litter(200000000)\ncall print_i64(1)\n_byte = call read_byte()";
    let sandbox = Sandbox::new();
    sandbox.write("a.bc", format!("{TYPES}{LISTS}{main}"));
    let mut command = sandbox.command("run a.bc --tier hot -O stack=256,replace-objects=false");
    let mut child = command.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0; 2]).unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let kib = |name: &str| -> u64 {
        let line = status.lines().find(|line| line.starts_with(name)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    assert!(kib("VmHWM") > kib("VmRSS") + 70_000, "{status}");
    drop(child.stdin.take());
    assert!(child.wait().unwrap().success());
}

#[test]
fn collect_every_counts_allocations_alike_in_every_tier() {
    let sandbox = Sandbox::new();
    sandbox.write("a.bc", format!("{TYPES}{LISTS}"));
    for flags in EVERY_WAY {
        let options = "collect-every=10,nursery=9999,replace-objects=false";
        let run = sandbox.vm(&format!("run a.bc {flags} -O {options} --stats - --invoke litter -- 1000"));
        let run = run.exits(0);
        assert_eq!([stat(&run, "full_collections"), stat(&run, "allocated_bytes")], [100, 16_000], "{flags}");
    }
}

#[test]
fn an_exception_that_an_old_file_only_throws_again_is_freed() {
    let program = "version 2\ntag Failed(i64)\nglobal last: i32\nmethod fail()\nthrow Failed(1) catch finally\nfinally:\ncaught = catch_all_ref\n\
        global.set last, 0\nglobal.set last, caught\ncopy = global.get last\nnone = eqz copy\nbr_if none, done\nbr_unless copy, done\nthrow_ref copy\ndone:\nmethod main()\nleft: i32 = 200000\nagain:\ncall fail() catch next\nret\n\
        next:\ncatch_all\nleft = sub left, 1\nbr_if left, again\n";
    Sandbox::new().write("a.bc", program).vm("run a.bc -O heap=1").exits(0);
}

/// Each of `count` references is live across the allocations of all that follow it.
fn many_live_references(count: usize) -> String {
    let made: String = (0..count).map(|k| format!("n{k} = struct.new Node, {k}, null\n")).collect();
    let added: String =
        (0..count).map(|k| format!("v = struct.get Node.value, n{k}\ntotal = add total, v\n")).collect();
    format!(
        "{TYPES}method main()\nlocal total: i64\nleft: i32 = 3\nagain:\n{made}{added}left = sub left, 1\nbr_if left, again\ncall print_i64(total)"
    )
}

#[test]
fn a_method_that_is_too_awkward_for_exact_maps_keeps_its_references_all_the_same() {
    let program = many_live_references(3000);
    let parsed = text::parse(&program).unwrap();
    assert!(!Roots::new(parsed.code(parsed.entry().unwrap()).unwrap()).are_exact());
    let sandbox = Sandbox::new();
    sandbox.write("a.bc", program);
    for flags in ["--tier interp", "--tier profiling", "--tier warm", "--stress"] {
        let run = sandbox.vm(&format!("run a.bc {flags} -O collect-every=500,verify-heap=true"));
        assert_eq!(run.exits(0).stdout, "13495500\n", "{flags}");
    }
}

#[test]
fn a_mistake_with_objects_is_named() {
    let cases = [
        ("x: Node = null", "a reference has the type `ref Node`"),
        ("x: ref null Node = null", "every reference may be null"),
        ("x = null", "`null` needs the type of a reference"),
        ("x: ref Nod = null", "did you mean `Node`?"),
        ("c = eq n, null", "`c = ref.is_null a` or `c = ref.eq a, b`"),
        ("x = add n, 1", "`add` does not apply to ref Node"),
        ("x = struct.new Node, 1", "a value for each of its fields (value: i64, next: ref Node)"),
        ("x = struct.new Node, null, 1", "expected i64, found `null`"),
        ("x = struct.new Node(1, null)", "written as in `struct.new Node, value, next`"),
        ("x = struct.get n.value", "written as in `struct.get Node.next, node`"),
        ("x = struct.get Node.valeu, n", "`Node` has no field `valeu`; did you mean `value`?"),
        ("x = struct.get Twig.leaf, n", "expected ref Twig, but `n` is ref Node: cast it"),
        ("x = struct.get_s Node.value, n", "only an `i8` or an `i16`"),
        ("struct.set Fixed.value, null, 1", "`Fixed.value` is `const`"),
        ("x = array.new Ints, 10", "written as in `array.new Ints, value, length`"),
        ("x = array.new Node, 0, 10", "`Node` is a struct, so `array.new` does not apply"),
        ("x = ref.cast Node, step", "`step` is ref Step: a method is no object"),
        ("x = call step(1)", "write `call_ref step(...)`"),
        ("step = ref.method f", "`step` is ref Step, but is assigned a reference to a method (ref Node"),
        ("x = new Node", "did you mean `struct.new`?"),
        ("global g: ref Node = n", "set it in a `start` method"),
        ("struct P { x: i64 }", "written as in `struct Circle(radius: f64) extends Shape`"),
        ("struct P() extends Later\nstruct Later()", "there is no struct above called `Later`"),
        ("struct P(next: ref Twig) extends Node", "only a `const` one may, by a narrower type"),
        ("array A(i64) extends Node", "a struct extends a struct"),
        ("type T(i32) -> i64 extends Step", "a type must take all that the one it extends takes"),
    ];
    let sandbox = Sandbox::new();
    for (line, message) in cases {
        sandbox.write("a.bc", format!("{TYPES}method f(n: ref Node, step: ref Step)\n{line}\n"));
        for command in ["run", "check"] {
            let stderr = sandbox.vm(&format!("{command} a.bc")).exits(1).says("a.bc:8:").says(message).stderr;
            assert_eq!(stderr.matches("error:").count(), 1, "{stderr}");
        }
    }
}

#[test]
fn the_new_words_are_still_free_as_names() {
    let program =
        "type any(i32)\nconst null = 4\nmethod main()\nstruct = 1\narray: eq = add struct, null\ncall print_i64(eq)";
    assert_eq!(Sandbox::new().write("a.bc", program).vm("run a.bc").exits(0).stdout, "5\n");
}

#[test]
fn a_module_with_objects_imports_to_text_that_does_the_same() {
    let module = r#"(module
        (rec (type $shape (sub (struct (field $size (ref $size)))))
             (type $size (func (param (ref $shape)) (result i32))))
        (type $other (struct))
        (type $square (sub $shape (struct (field (ref $size)) (field $side.length (mut i16)))))
        (type $shapes (array (ref null $shape)))
        (func $side (type $size) (struct.get_s $square 1 (ref.cast (ref $square) (local.get 0))))
        (global $one (ref $square) (struct.new $square (ref.func $side) (i32.const -3)))
        (elem $all (ref null $shape) (global.get $one) (struct.new $square (ref.func $side) (i32.const 8)))
        (table $shelf 3 (ref null $shape) (struct.new $square (ref.func $side) (i32.const -3)))
        (func $size (param (ref $shape)) (result i32) (return_call_ref $size (local.get 0) (struct.get $shape $size (local.get 0))))
        (func (export "main") (result i32 i32)
          (call $size (ref.as_non_null (table.get $shelf (i32.const 2))))
          (call $size (ref.as_non_null (array.get $shapes (array.new_elem $shapes $all (i32.const 0) (i32.const 2)) (i32.const 1))))))"#;
    let sandbox = Sandbox::new();
    sandbox.write("m.wat", module).vm("import m.wat -o m.bc").exits(0);
    assert!(sandbox.read("m.bc").contains("struct square(side_length: i16) extends shape"));
    for file in ["m.wat", "m.bc"] {
        assert_eq!(sandbox.vm(&format!("run {file} -O collect-every=1")).exits(0).stdout, "-3\n8\n");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_types_range_holds_just_its_subtypes(choices in prop::collection::vec(any::<Option<prop::sample::Index>>(), 1..12)) {
        let supertype = |ty: usize| choices[ty].filter(|_| ty > 0).map(|choice| choice.index(ty));
        let supertypes: Vec<_> = (0..choices.len()).map(|ty| supertype(ty).map(|above| above as u32)).collect();
        let (hierarchy, numbers) = Hierarchy::number(&supertypes);
        for sub in 0..choices.len() {
            for of in 0..choices.len() {
                let extends = std::iter::successors(Some(sub), |&ty| supertype(ty)).any(|ty| ty == of);
                prop_assert_eq!(hierarchy.subtypes(numbers[of]).contains(&numbers[sub]), extends);
            }
        }
    }

    #[test]
    fn text_with_a_changed_word_is_refused_or_reads_back(at: prop::sample::Index, from: prop::sample::Index) {
        let mut words: Vec<&str> = include_str!("../formats/version3.bc").split_inclusive([' ', '\n', '(', ',']).collect();
        *at.get_mut(&mut words) = *from.get(&words);
        if let Some(program) = text::check(&words.concat()).program {
            let printed = text::print(&program).to_string();
            prop_assert_eq!(text::print(&text::parse(&printed).unwrap()).to_string(), printed);
        }
    }
}
