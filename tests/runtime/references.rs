//! References in the library's public API: in calls, host functions and hooks, and a heap that is full.

use crate::embedding::modes;
use reprise::{Builder, Error, Held, HookSlot, Hooks, Program, Type, Value, Vm};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

const SOURCE: &str = "
struct Node(value: i64, next: ref Node)
array Bytes(i8)
type Step(i64) -> i64
tag oops(ref Node)
global kept: ref Node = null
import ask(ref any) -> ref any, ref any

method make(value: i64) -> ref Node
    node = struct.new Node, value, null
    ret node

method join(first: ref Node, second: ref Node) -> ref Node
    struct.set Node.next, first, second
    ret first

method sum(node: ref Node) -> i64
    local sum: i64
next:
    ended = ref.is_null node
    br_if ended, done
    value = struct.get Node.value, node
    sum = add sum, value
    node = struct.get Node.next, node
    br next
done:
    ret sum

method same(thing: ref any) -> ref any
    ret thing

method bytes(length: i32) -> ref Bytes
    bytes = array.new Bytes, 0, length
    ret bytes

method churn(count: i64)
next:
    _node = call make(count)
    count = sub count, 1
    more = gt count, 0
    br_if more, next

; The node must outlast what the host's answer allocates.
method relay(thing: ref any) -> ref any, ref any, i64
    node = call make(7)
    first, second = call ask(thing)
    value = call sum(node)
    ret first, second, value

method hand_over(thing: ref any) -> ref any, ref any
    return_call ask(thing)

method relay_bytes(length: i32)
    bytes = call bytes(length)
    _first, _second = call ask(bytes)

method double(n: i64) -> i64
    n = add n, n
    ret n

method doubler() -> ref Step
    step = ref.method double
    ret step

method apply(step: ref Step, n: i64) -> i64
    n = call_ref step(n)
    ret n

method fill_locally()
    local list: ref Node
next:
    list = struct.new Node, 1, list
    br next

method fill_globally()
next:
    list = global.get kept
    list = struct.new Node, 1, list
    global.set kept, list
    br next

method forget()
    global.set kept, null

method fail(node: ref Node)
    throw oops(node)

method caught(node: ref Node) -> ref exn
    local exception: ref exn
    call fail(node) catch handler
    ret null
handler:
    exception = catch_all_ref
    ret exception

method unpack(exception: ref exn) -> ref Node
    throw_ref exception catch handler
handler:
    node = catch oops
    ret node
";

const MIB: i32 = 1 << 20;
const MOVE_ALL: &str = "collect-every=1,verify-heap=true";

type Answer = Result<Vec<Value>, Error>;

fn build_with(builder: Builder, ask: impl FnMut(&mut reprise::Caller, &[Value]) -> Answer + 'static) -> Vm {
    let builder = builder.host("reprise", "ask", &[Type::Ref], &[Type::Ref; 2], ask);
    builder.build(&Program::from_text(SOURCE).unwrap()).unwrap()
}

fn with(options: &str) -> Builder {
    Vm::builder().option(options).unwrap()
}

fn build(builder: Builder) -> Vm {
    build_with(builder, |_, args| Ok(vec![args[0], Value::NULL]))
}

#[track_caller]
fn call(vm: &mut Vm, name: &str, args: &[Value]) -> Value {
    vm.call(name, args).unwrap()[0]
}

#[track_caller]
fn make_held(vm: &mut Vm, value: i64) -> Held {
    let node = call(vm, "make", &[value.into()]);
    vm.hold(node).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Error>, reason: &str) {
    assert!(matches!(&outcome, Err(Error::Usage(message)) if message.contains(reason)), "{outcome:?}");
}

#[track_caller]
fn assert_traps(outcome: Answer, reason: &str) {
    assert!(matches!(&outcome, Err(Error::Trap { message, .. }) if message.contains(reason)), "{outcome:?}");
}

#[test]
fn held_objects_and_their_identity_outlast_young_and_full_collections() {
    for options in ["nursery=256,verify-heap=true", "nursery=256", MOVE_ALL] {
        for builder in modes() {
            let mut vm = build(builder.option(options).unwrap());
            let held: Vec<Held> = (0..40).map(|value| make_held(&mut vm, value)).collect();
            vm.call("churn", &[50_i64.into()]).unwrap();
            for (value, node) in (0_i64..).zip(&held) {
                assert_eq!(call(&mut vm, "sum", &[node.value()]), value.into());
                assert_eq!(call(&mut vm, "same", &[node.value()]), node.value());
            }
            assert_ne!(held[0].value(), held[1].value());
        }
    }
}

#[test]
fn a_result_is_good_while_each_call_is_given_it() {
    let mut vm = build(with(MOVE_ALL));
    let node = call(&mut vm, "make", &[3_i64.into()]);
    assert_refused(vm.call("sum", &[]), "the arguments do not fit sum(ref Node) -> i64");
    for _ in 0..3 {
        assert_eq!(call(&mut vm, "relay", &[node]), node);
    }
    assert_eq!(call(&mut vm, "sum", &[node]), 3_i64.into());
}

#[test]
fn an_expired_reference_is_refused_with_the_remedy() {
    let mut vm = build(Vm::builder());
    let first = call(&mut vm, "make", &[1_i64.into()]);
    let second = call(&mut vm, "make", &[2_i64.into()]);
    assert_refused(vm.call("join", &[first, second]), "number 1 is a reference that has expired");
    assert_refused(vm.hold(first), "`Vm::hold`");

    let second = vm.hold(second).unwrap();
    let copy = second.clone();
    drop(second);
    let first = call(&mut vm, "make", &[1_i64.into()]);
    let list = call(&mut vm, "join", &[first, copy.value()]);
    assert_eq!(call(&mut vm, "sum", &[list]), 3_i64.into());
    let second = copy.value();
    drop(copy);
    assert_refused(vm.call("sum", &[second]), "expired");
}

#[test]
fn a_foreign_or_made_up_or_mistyped_reference_is_refused() {
    let mut vm = build(Vm::builder());
    let mut other = build(Vm::builder());
    let own = make_held(&mut vm, 1);
    let foreign = make_held(&mut other, 1);
    assert_eq!(own.value().bits(), foreign.value().bits());
    let made_up = Value::from_bits(Type::Ref, own.value().bits());
    for value in [foreign.value(), other.method("double").unwrap(), made_up] {
        assert_refused(vm.call("same", &[value]), "this VM did not give out");
        assert_refused(vm.call_ref(value, &[]), "this VM did not give out");
        assert_refused(vm.hold(value), "this VM did not give out");
    }
    // A hold may outlive its VM.
    drop(other);
    drop(foreign.clone());

    let bytes = call(&mut vm, "bytes", &[1.into()]);
    let double = vm.method("double").unwrap();
    assert_refused(vm.call("sum", &[bytes]), "number 1 is a ref Bytes");
    assert_refused(vm.call("sum", &[Value::i31(1)]), "number 1 is a ref i31");
    assert_refused(vm.call("sum", &[Value::external(1)]), "number 1 is a ref any");
    assert_refused(vm.call("sum", &[8.into()]), "they are (i32)");
    assert_refused(vm.call("same", &[double]), "number 1 is a ref");
    assert_refused(vm.call("double", &[own.value()]), "they are (ref)");
    assert_refused(vm.call("apply", &[vm.method("sum").unwrap(), 1_i64.into()]), "number 1 is a ref");
    assert_refused(vm.call("apply", &[own.value(), 1_i64.into()]), "number 1 is a ref Node");
    assert_refused(vm.call_ref(own.value(), &[]), "`ref Node`, which is no method");
    assert_refused(vm.call_ref(Value::NULL, &[]), "`null`, which is no method");
}

#[test]
fn null_small_integers_methods_and_the_host_s_numbers_pass_both_ways() {
    for builder in modes() {
        let builder = builder.option(MOVE_ALL).unwrap();
        let mut vm = build_with(builder, |_, args| Ok(vec![args[0], Value::external(9)]));
        let node = make_held(&mut vm, 1);
        for value in
            [Value::NULL, Value::i31(0), Value::i31(-5), Value::external(0), Value::external(u64::MAX), node.value()]
        {
            assert_eq!(vm.call("relay", &[value]).unwrap(), [value, Value::external(9), 7_i64.into()]);
            for name in ["hand_over", "ask"] {
                assert_eq!(vm.call(name, &[value]).unwrap(), [value, Value::external(9)]);
            }
        }
        let double = call(&mut vm, "doubler", &[]);
        assert_eq!(double, vm.method("double").unwrap());
        assert_eq!(call(&mut vm, "apply", &[double, 4_i64.into()]), 8_i64.into());
        assert_eq!(vm.call_ref(double, &[5_i64.into()]).unwrap(), [10_i64.into()]);
        assert_traps(vm.call("apply", &[Value::NULL, 4_i64.into()]), "null");
    }
    assert_eq!(Value::i31(1 << 30).as_i31(), Some(-1 << 30));
    assert!(Value::NULL.is_null() && !Value::external(0).is_null());
    assert_eq!([Value::external(3).as_external(), Value::i31(3).as_external()], [Some(3), None]);
}

#[test]
fn an_exception_that_the_host_holds_can_be_thrown_again() {
    let mut vm = build(with(MOVE_ALL));
    let node = call(&mut vm, "make", &[6_i64.into()]);
    let exception = call(&mut vm, "caught", &[node]);
    let exception = vm.hold(exception).unwrap();
    vm.call("churn", &[3_i64.into()]).unwrap();
    let node = call(&mut vm, "unpack", &[exception.value()]);
    assert_eq!(call(&mut vm, "sum", &[node]), 6_i64.into());
    assert_refused(vm.call("unpack", &[node]), "number 1 is a ref Node");
}

#[test]
fn a_host_function_keeps_only_what_it_holds() {
    let kept: Rc<RefCell<Option<Held>>> = Rc::default();
    let slot = kept.clone();
    let mut vm = build_with(with(MOVE_ALL), move |caller, args| {
        let mut slot = slot.borrow_mut();
        if slot.is_none() {
            *slot = Some(caller.hold(args[0])?);
        }
        Ok(vec![slot.as_ref().unwrap().value(), Value::NULL])
    });
    let node = call(&mut vm, "make", &[4_i64.into()]);
    vm.call("relay", &[node]).unwrap();
    vm.call("churn", &[3_i64.into()]).unwrap();
    let again = call(&mut vm, "relay", &[Value::NULL]);
    assert_eq!(call(&mut vm, "sum", &[again]), 4_i64.into());

    let mut first = None;
    let mut vm = build_with(Vm::builder(), move |_, args| Ok(vec![Value::NULL, *first.get_or_insert(args[0])]));
    vm.call("relay_bytes", &[1.into()]).unwrap();
    assert_traps(vm.call("relay_bytes", &[1.into()]), "number 2 is a reference that has expired");
}

/// Each round makes far more than the heap holds.
#[test]
fn no_call_keeps_an_object_however_it_ends() {
    struct Idle;
    impl Hooks for Idle {
        fn enter(&self, _: &str, _: &[Value]) {}
        fn exit(&self, _: &str, _: Option<&[Value]>) {}
    }
    let slot = HookSlot::default();
    slot.attach(Arc::new(Idle));
    let mut turn = 0;
    let mut vm = build_with(with("heap=4").hooks(&slot), move |caller, args| {
        let _held = caller.hold(args[0])?;
        turn += 1;
        match turn % 3 {
            0 => Ok(vec![args[0], args[0]]),
            1 => Err(Error::trap("refused")),
            _ => Ok(vec![args[0]]),
        }
    });
    for _ in 0..10 {
        assert_traps(vm.call("relay_bytes", &[MIB.into()]), "refused");
        assert_traps(vm.call("relay_bytes", &[MIB.into()]), "results do not fit");
        vm.call("relay_bytes", &[MIB.into()]).unwrap();
        let bytes = call(&mut vm, "bytes", &[MIB.into()]);
        assert_refused(vm.call("sum", &[bytes]), "ref Bytes");
        let bytes = call(&mut vm, "same", &[bytes]);
        drop(vm.hold(bytes).unwrap());
    }
}

#[test]
fn a_full_heap_is_a_trap_after_which_the_vm_works() {
    for builder in modes() {
        let mut vm = build(builder.option("heap=1,nursery=65536").unwrap());
        let node = make_held(&mut vm, 5);
        assert_traps(vm.call("bytes", &[(2 * MIB).into()]), "out of memory");
        assert_traps(vm.call("fill_locally", &[]), "out of memory");
        vm.call("churn", &[10_000_i64.into()]).unwrap();

        assert_traps(vm.call("fill_globally", &[]), "out of memory");
        assert_traps(vm.call("fill_globally", &[]), "out of memory");
        assert_eq!(call(&mut vm, "sum", &[node.value()]), 5_i64.into());
        vm.call("forget", &[]).unwrap();
        vm.call("churn", &[10_000_i64.into()]).unwrap();
        assert_eq!(call(&mut vm, "relay", &[Value::external(1)]), Value::external(1));
    }
}

#[test]
fn what_the_host_holds_fills_the_heap_until_it_is_dropped() {
    let mut vm = build(with("heap=4"));
    let mut held = Vec::new();
    while let Ok(results) = vm.call("bytes", &[MIB.into()]) {
        held.push(vm.hold(results[0]).unwrap());
    }
    assert_eq!(held.len(), 3);
    held.pop();
    vm.call("bytes", &[MIB.into()]).unwrap();
}

#[test]
fn hooks_see_the_same_references_in_every_tier_wherever_the_objects_lie() {
    #[derive(Default)]
    struct Log(Mutex<Vec<String>>);
    impl Hooks for Log {
        fn enter(&self, method: &str, args: &[Value]) {
            self.0.lock().unwrap().push(format!("> {method} {args:?}"));
        }
        fn exit(&self, method: &str, results: Option<&[Value]>) {
            self.0.lock().unwrap().push(format!("< {method} {results:?}"));
        }
    }
    let expected = [
        "> relay [i31(-1)]",
        "> make [i64(7)]",
        "< make Some([object#1])",
        "> sum [object#2]",
        "< sum Some([i64(7)])",
        "< relay Some([i31(-1), null, i64(7)])",
        "> make [i64(1)]",
        "< make Some([object#3])",
        "> fail [object#4]",
        "< fail None",
    ];
    for options in ["collect-every=0", MOVE_ALL] {
        for builder in modes() {
            let slot = HookSlot::default();
            let log = Arc::new(Log::default());
            slot.attach(log.clone());
            let mut vm = build(builder.option(options).unwrap().hooks(&slot));
            vm.call("relay", &[Value::i31(-1)]).unwrap();
            let node = call(&mut vm, "make", &[1_i64.into()]);
            assert_traps(vm.call("fail", &[node]), "oops(object)");
            assert_eq!(*log.0.lock().unwrap(), expected);
        }
    }
}

#[test]
fn a_module_s_externref_is_a_reference_only_if_it_uses_gc() {
    let load = |types: &str| {
        let sandbox = crate::common::Sandbox::new();
        let function = r#"(func (export "same") (param externref) (result externref) local.get 0)"#;
        Program::load(sandbox.write("a.wat", format!("(module {types} {function})")).path("a.wat")).unwrap()
    };
    let mut vm = Vm::builder().build(&load("(type (struct))")).unwrap();
    assert_eq!(call(&mut vm, "same", &[Value::external(3)]), Value::external(3));
    let mut vm = Vm::builder().build(&load("")).unwrap();
    assert_eq!(call(&mut vm, "same", &[3.into()]), 3.into());
    assert_refused(vm.call("same", &[Value::external(3)]), "an `externref` is an i32");
}
