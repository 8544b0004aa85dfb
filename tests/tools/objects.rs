//! `vm bisect` and `vm reduce` on programs with objects.

use crate::common::Sandbox;
use crate::wrong_code::reduce_within;

const CAREFUL: &str = "-O collect-every=1,verify-heap=true";

/// `Web.weigh` multiplies only if it finds all that `Web.spin` has made: a cycle through a `const` field, an object that
/// is shared, a subtype, an `i31`, a method, an exception, and objects in a global and a table.
const WEB: &str = "
version 3
type Scale(i64) -> i64
tag Found(ref Node)
struct Node(const up: ref Node, down: ref Node, unused: f64)
struct Leaf(const scale: ref Scale, small: ref any, caught: ref exn, bytes: ref Bytes) extends Node
array Bytes(i8)
global top: ref Node = null
table shelf 4 of ref any

method Web.same(x: i64) -> i64
    ret x

method Web.spin() -> ref Node
    local bytes: ref Bytes
    root = struct.new Node, null, null, 1.5
    throw Found(root) catch thrown
thrown:
    caught = catch_all_ref
    scale = ref.method Web.same
    small = i31.new -7
    bytes = array.new Bytes, 3, 100
    leaf = struct.new Leaf, root, null, 2.5, scale, small, caught, bytes
    struct.set Node.down, root, leaf
    global.set top, root
    table.set shelf, 2, leaf
    ret root

method Web.weigh(root: ref Node) -> i64
    down = struct.get Node.down, root
    leaf = ref.cast Leaf, down
    caught = struct.get Leaf.caught, leaf
    throw_ref caught catch thrown
thrown:
    found = catch Found
    up = struct.get Node.up, leaf
    is_cycle = ref.eq up, found
    br_unless is_cycle, lost
    first = global.get top
    is_top = ref.eq first, root
    br_unless is_top, lost
    shelved = table.get shelf, 2
    shared = ref.cast Leaf, shelved
    is_shared = ref.eq shared, leaf
    br_unless is_shared, lost
    any = struct.get Leaf.small, leaf
    small = ref.cast i31, any
    number = i31.get small
    bytes = struct.get Leaf.bytes, leaf
    byte = array.get Bytes, bytes, 99
    product = mul number, byte
    wide = to_i64 product
    scale = struct.get Leaf.scale, leaf
    weight = call_ref scale(wide)
    ret weight
lost:
    unreachable

method main()
    root = call Web.spin()
    weight = call Web.weigh(root)
    call print_i64(weight)
";

/// `Tour.all` has each operation that `WEB` has not. It is inlined where a reference lives across it.
const TOUR: &str = "
version 3
struct Cell(small: i8, wide: v128, next: ref Cell)
array Shorts(i16)
array Cells(ref Cell)
array Methods(ref func)
data digits \"\\x01\\xff\\x03\\x04\\x05\\x06\"
elem both of ref func = Tour.all, null

method Tour.all(n: i32) -> i32
    local wide: v128
    cell = struct.new Cell, n, wide, null
    struct.set Cell.next, cell, cell
    signed = struct.get_s Cell.small, cell
    shorts = array.new_data Shorts, digits, 0, 3
    more = array.new Shorts, n, 20
    array.fill Shorts, more, 2, 9, 3
    array.copy Shorts, Shorts, more, 10, shorts, 0, 2
    array.init_data Shorts, digits, more, 15, 2, 2
    a = array.get_s Shorts, more, 10
    b = array.get Shorts, more, 16
    c = array.get Shorts, more, 3
    cells = array.of Cells, cell, null
    array.set Cells, cells, 1, cell
    again = array.get Cells, cells, 1
    ref.check again
    is_array = ref.test array, again
    methods = array.new_elem Methods, both, 0, 2
    array.init_elem Methods, both, methods, 1, 0, 1
    second = array.get Methods, methods, 1
    is_null = ref.is_null second
    length = array.len more
    sum = add signed, a
    sum = add sum, b
    sum = add sum, c
    sum = add sum, is_array
    sum = add sum, is_null
    sum = add sum, length
    ret sum

method Tour.guide(kept: ref Cell, n: i32) -> i32
    sum = call Tour.all(n)
    small = struct.get Cell.small, kept
    sum = add sum, small
    ret sum

method main()
    local wide: v128
    kept = struct.new Cell, 1, wide, null
    sum = call Tour.guide(kept, 200)
    call print_i32(sum)
";

#[track_caller]
fn bisect(sandbox: &Sandbox, run: &str, method: &str, step: &str) -> String {
    let printed = sandbox.vm(&format!("bisect {run}")).exits(0).stdout;
    assert_eq!(printed.lines().last(), Some(&*format!("guilty: {method}, in step {step}")), "{run}:\n{printed}");
    printed
}

#[test]
fn a_wrong_map_and_a_missed_barrier_are_named_in_every_kind_of_body() {
    for place in ["stack-map", "barrier"] {
        let planted = format!("programs/list.bc --miscompile-in {place}:List.append");
        for flags in ["--tier profiling", "--tier warm", "--tier hot --compile-only List.serve"] {
            bisect(&Sandbox::new(), &format!("{planted} {flags} {CAREFUL} -- 20"), "List.append", place);
        }
    }
}

#[test]
fn both_are_reduced_from_a_run_that_collects_only_now_and_then() {
    // In a larger nursery, `List.removeFirst` happens to mark the same cards in time.
    let small_nursery = "-O nursery=256,verify-heap=true -- 3000";
    for (place, flags, instruction) in [("stack-map", "", "struct.new"), ("barrier", small_nursery, "struct.set")] {
        let sandbox = Sandbox::new();
        let run = format!("programs/list.bc --miscompile-in {place}:List.append {flags}");
        let printed = reduce_within(12, &sandbox, &run, "List.append", place).stdout;
        let wrong = printed.lines().find(|line| line.starts_with("wrong:"));
        assert!(wrong.is_some_and(|line| line.contains(instruction)), "{printed}");
        let case = sandbox.read("case.bc");
        assert!(case.contains("collect-every=1,verify-heap=true"), "{case}");
        assert!(!case.contains("value:"), "no field that does not matter should be left:\n{case}");
    }
}

#[test]
fn a_fault_that_has_nothing_to_spoil_says_so() {
    for place in ["stack-map", "barrier"] {
        let run = format!("run programs/list.bc --tier warm --miscompile-in {place}:List.sum -- 20");
        Sandbox::new().vm(&run).exits(0).says("was never planted");
    }
}

#[test]
fn a_test_builds_a_web_of_objects_and_then_needs_none() {
    for (place, step) in [("ilgen", "build"), ("clif", "ilgen"), ("optimize", "egraph")] {
        let sandbox = Sandbox::new();
        sandbox.write("web.bc", WEB);
        let run = format!("web.bc --tier warm --compile-only Web.weigh --miscompile-in {place}:Web.weigh");
        let printed = bisect(&sandbox, &run, "Web.weigh", step);
        assert!(!printed.contains("only runs tell"), "{printed}");
        reduce_within(12, &sandbox, &run, "Web.weigh", step);
        let case = sandbox.read("case.bc");
        assert!(!case.contains("struct") && !case.contains("collect-every"), "{case}");
    }
}

/// If an evaluator had one of them wrong, no test would be lifted, or an earlier step would be blamed.
#[test]
fn the_evaluators_know_every_operation() {
    let sandbox = Sandbox::new();
    sandbox.write("tour.bc", TOUR);
    let flags = "--tier hot -O inline-tiny=150 --compile-only Tour.guide --miscompile-in stack-map:Tour.guide";
    let printed = bisect(&sandbox, &format!("tour.bc {flags} {CAREFUL}"), "Tour.guide", "stack-map");
    assert!(printed.contains("a test of the body goes wrong only with collections"), "{printed}");
}

#[test]
fn a_crash_on_a_method_that_takes_an_object_is_reduced_to_a_test() {
    let sandbox = Sandbox::new();
    let run = sandbox.vm("run programs/shapes.bc --tier warm --crash-in lower/ref.cast:Rectangle.area");
    assert_eq!(run.status.code(), None, "it should die by a signal");
    sandbox.vm(&format!("reduce {} -o case.bc", sandbox.dump().name)).exits(0).prints("down to 2");
    sandbox.vm("test case.bc").exits(1).prints("0 passed, 1 failed");
    let case = sandbox.read("case.bc");
    assert!(!case.contains("width"), "{case}");
}

#[test]
fn too_large_a_heap_is_refused_by_reduce_and_left_to_runs_by_bisect() {
    let program = "
version 3
array Longs(i64)
method Big.size(longs: ref Longs) -> i32
    length = array.len longs
    ret length
method main()
    longs = array.new Longs, 0, 9_000_000
    length = call Big.size(longs)
    call print_i32(length)
";
    let sandbox = Sandbox::new();
    sandbox.write("big.bc", program);
    let run = "big.bc --tier warm --compile-only Big.size --miscompile-in ilgen:Big.size";
    sandbox.vm(&format!("reduce -o case.bc {run}")).exits(1).says("over 64 MiB of objects");
    assert!(bisect(&sandbox, run, "Big.size", "ilgen").contains("only runs tell the step"));
}
