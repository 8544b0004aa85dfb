//! In this crate's test build no handler jumps to the next: each one calls it. Every program here runs so many uops
//! that it would overflow the thread's stack, if its kind of uop did not pause.
#![expect(unsafe_code)]

use crate::{FrameWriter, Instrumentation, Methods, Position, Prepared};
use reprise_abi::{Ctx, ProfileLayout, Record, RecordKind, offset};
use reprise_bytecode::{Bci, MethodId, text};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

const NATIVE_STACK_BYTES: usize = 512 << 10;
const VALUE_STACK_WORDS: usize = 2 << 20;
const MANY: u64 = 50_000;

/// Just enough of a VM for programs that neither trap nor leave the interpreter.
struct Harness {
    ctx: Ctx,
    methods: Vec<Prepared>,
    _counters: Vec<Vec<AtomicU32>>,
    _context: Vec<u64>,
    _values: Vec<u64>,
    _caller: Box<Record>,
}

impl Methods for Harness {
    fn prepared(&self, method: MethodId) -> &Prepared {
        &self.methods[method.index()]
    }
}

impl Harness {
    fn new(source: &str) -> Harness {
        let program = text::parse(source).unwrap();
        let mut context = vec![0_u64; offset::CELLS.unsigned_abs() as usize / 8];
        let mut values = vec![0_u64; VALUE_STACK_WORDS];
        let ctx = Ctx(context.as_mut_ptr_range().end.cast());
        let caller = Box::new(Record { previous: 0, kind: RecordKind::Exit as u32, callee: 0 });
        // SAFETY: the context lies below `ctx`, and nothing else has it.
        unsafe {
            (*ctx.context()).value_top = values.as_mut_ptr() as u64;
            (*ctx.context()).value_limit = values.as_mut_ptr_range().end as u64 - 1024;
            ctx.publish(&*caller);
        }

        let never_ticks = Instrumentation {
            tick_mask: u32::MAX,
            events: false,
            fault: false,
            exact_nans: false,
            count_operations: false,
        };
        let mut methods = Vec::new();
        let mut all_counters = Vec::new();
        for id in program.declarations().method_ids().filter(|&id| program.code(id).is_some()) {
            let code = program.code(id).unwrap();
            let layout = ProfileLayout::new(code);
            let counters: Vec<AtomicU32> = (0..layout.counters()).map(|_| AtomicU32::new(0)).collect();
            let prepared = Prepared::new(program.declarations(), id, code, &layout, &counters, never_ticks);
            // SAFETY: the cells lie below `ctx` too.
            unsafe { (*ctx.cell(id.into())).interpreted.store(prepared.entry(), Relaxed) };
            methods.push(prepared);
            all_counters.push(counters);
        }
        Harness { ctx, methods, _counters: all_counters, _context: context, _values: values, _caller: caller }
    }
}

/// Calls the program's first method, on a thread with a small stack.
fn run(source: String, argument: u64) -> u64 {
    let thread = std::thread::Builder::new().stack_size(NATIVE_STACK_BYTES).spawn(move || {
        let harness = Harness::new(&source);
        // SAFETY: the harness has set the context up.
        unsafe { crate::call(harness.ctx, &harness, MethodId(0), [argument, 0, 0, 0, 0]) }
    });
    thread.unwrap().join().unwrap()
}

#[test]
fn a_loop_takes_bounded_stack() {
    let source = "method sum(n: i32) -> i32
        total = add n, 0
    again:
        n = sub n, 1
        total = add total, n
        br_if n, again
        ret total";
    assert_eq!(run(source.into(), MANY), MANY * (MANY + 1) / 2);
}

#[test]
fn deep_calls_and_their_returns_take_bounded_stack() {
    let source = "method depth(n: i32) -> i32
        br_if n, deeper
        ret 0
    deeper:
        n = sub n, 1
        n = call depth(n)
        n = add n, 1
        ret n";
    assert_eq!(run(source.into(), MANY), MANY);
}

#[test]
fn a_straight_line_takes_bounded_stack_and_keeps_its_floats() {
    let line = "x = add x, 0.5\n".repeat(MANY as usize);
    let source = format!("method line(n: i32) -> i32\n x = to_f64 n\n {line} n = to_i32 x\n ret n");
    assert_eq!(run(source, 7), 7 + MANY / 2);
}

#[test]
fn forward_branches_take_bounded_stack_whether_taken_or_not() {
    let hops: String = (0..MANY).map(|hop| format!("br_if n, next{hop}\nnext{hop}:\n")).collect();
    let source = format!("method hops(n: i32) -> i32\n {hops} ret n");
    assert_eq!(run(source.clone(), 0), 0);
    assert_eq!(run(source, 1), 1);
}

/// Each instruction here takes an operand from an accumulator, which a uop that has not run would have filled.
#[test]
fn a_frame_resumes_before_any_instruction() {
    let harness = Harness::new(
        "method f(x: f64, n: i32) -> i32
            x = add x, 1.0
            x = mul x, 2.0
            n = to_i32 x
            br_if n, done
            ret -1
        done:
            ret n",
    );
    let resume_before = |bci, x: f64, n: u64| {
        // SAFETY: the harness has set the context up, and both registers are given.
        unsafe {
            let mut writer = FrameWriter::on_top(harness.ctx);
            let values = [(0, x.to_bits()), (1, n)];
            writer.push(&harness.methods[0], Position::Before(Bci(bci)), values.into_iter());
            writer.publish();
            crate::resume(harness.ctx, &harness) as i32
        }
    };
    assert_eq!(resume_before(0, 10.0, 0), 22);
    assert_eq!(resume_before(1, 10.0, 0), 20);
    assert_eq!(resume_before(2, 10.0, 0), 10);
    assert_eq!(resume_before(3, 10.0, 5), 5);
    assert_eq!(resume_before(3, 10.0, 0), -1);
}
