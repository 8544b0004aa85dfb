//! The walk is the true stack at every instruction of a tail call and of an exception's way to its handler.
//!
//! The witness is the program's text: it has one way to run, so its stacks can come in only one order.

use super::tracee::Tracee;
use reprise_abi::{Span, offset};
use reprise_stack::walk::{Memory, Symbols, walk};

/// The first call lets all be compiled, and the steps go through the second.
const PROGRAM: &str = "
    tag Wanted()
    tag Other()
    method main()
        call guarded()
        byte = call read_byte()
        call guarded()
    method guarded()
        call relay(2) catch wanted
        unreachable
    wanted:
        catch Wanted
    method relay(turns: i32)
    again:
        turns = sub turns, 1
        br_if turns, again
        return_call middle()
    method middle()
        call thrower() catch other
        ret
    other:
        catch Other
    method thrower()
        throw Wanted()";

/// Each is either left out, or seen in this order.
const STACKS: [&str; 11] = [
    "main",
    "main guarded",
    "main guarded relay",
    // After a deoptimisation, the body of `relay` is the last of it to leave the stack.
    "main guarded",
    "main guarded relay",
    "main guarded",
    "main guarded middle",
    "main guarded middle thrower",
    // If `middle` is in the same frame as the handler, its `catch` turns the exception down.
    "main guarded middle",
    "main guarded",
    "main",
];

/// Which of the trampolines for tail calls and exceptions the steps went through.
#[derive(Debug, Default, PartialEq)]
struct Passed {
    exit_by_jump: bool,
    land: bool,
}

fn step_through(flags: &str) -> Passed {
    let tracee = Tracee::running(PROGRAM, &format!("{flags} -O opt-level=none"), b"");
    let symbols = Symbols::new(&tracee, tracee.image).unwrap();
    let mut passed = Passed::default();
    let mut stacks: Vec<String> = Vec::new();
    loop {
        let (at, _) = tracee.step();
        if tracee.read::<u64>(tracee.context.wrapping_add_signed(offset::TOP.into())) == Some(0) {
            break;
        }
        let is_in = |code: Span| code.contains(at.pc);
        passed.exit_by_jump |= is_in(symbols.image.exit_by_jump);
        passed.land |= is_in(symbols.image.land);

        let mut frames = Vec::new();
        assert_eq!(walk(&tracee, tracee.guest(), at, |frame| frames.push(frame)), Ok(()), "{flags} at {at:x?}");
        frames.retain(|frame| frame.bci.is_some());
        let names: Vec<String> = frames.iter().rev().map(|frame| symbols.name(frame.callee).to_string()).collect();
        stacks.push(names.join(" "));
        stacks.dedup();
    }

    stacks.pop_if(|last| last.is_empty());
    let mut expected = STACKS.iter();
    assert!(stacks.iter().all(|stack| expected.any(|next| next == stack)), "{flags}: {stacks:#?}");
    assert!(stacks.iter().any(|stack| stack.ends_with("thrower")), "{flags}: {stacks:#?}");
    passed
}

#[test]
fn in_the_interpreter() {
    assert_eq!(step_through("--tier interp"), Passed::default());
}

#[test]
fn from_the_interpreter_to_compiled_code() {
    assert_eq!(step_through("--tier warm --compile-only 'guarded|middle'"), Passed { exit_by_jump: true, land: true });
    assert_eq!(step_through("--tier warm --compile-only middle"), Passed::default());
}

#[test]
fn from_compiled_code_to_the_interpreter() {
    assert_eq!(step_through("--tier warm --compile-only 'relay|thrower'"), Passed::default());
}

#[test]
fn between_bodies_and_within_one() {
    assert_eq!(step_through("--tier warm"), Passed { exit_by_jump: false, land: true });
    assert_eq!(step_through("--tier profiling"), Passed { exit_by_jump: false, land: true });
    assert_eq!(step_through("--tier hot"), Passed { exit_by_jump: false, land: true });
}

#[test]
fn after_a_deoptimisation() {
    assert_eq!(step_through("--tier hot -O stress=1,inline-size=0"), Passed { exit_by_jump: false, land: true });
}
