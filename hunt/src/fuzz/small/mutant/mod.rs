//! Makes a few random edits in a program that a pass has taken an interest in. A wrong pass mostly lacks a condition, and
//! the program that shows it is a small step from one that the pass rightly rewrites.
//!
//! The edits are in `lines`, `control` and `profile`. They know no pass, and work through the `editor`.

mod control;
mod editor;
mod lines;
mod profile;
mod showing;

use super::caller::FILLED;
use super::file_tests::Parent;
use super::{SmallProgram, own_instructions, own_methods, own_numbers};
use crate::edit::TestCase;
use crate::evaluate::Bits;
use crate::fuzz::numbers::Numbers;
use editor::Editor;
use fastrand::Rng;
use reprise_bytecode::{Inst, MethodId, Type};
use reprise_jit::tuning::Options;

/// How often it is drawn, and how it is made. It gives nothing if the method has no place for it.
type Edit = (u32, fn(&mut Editor) -> Option<()>);

const EDITS: &[Edit] = &[
    (8, |editor| editor.change_row()),
    (8, |editor| editor.change_operand()),
    (5, |editor| editor.feed_operand()),
    (2, |editor| editor.swap_operands()),
    (2, |editor| editor.change_result()),
    (4, |editor| editor.change_offset()),
    (2, |editor| editor.change_width()),
    (20, |editor| editor.insert_line()),
    (4, |editor| editor.repeat_line()),
    (2, |editor| editor.move_line()),
    (2, |editor| editor.delete_line()),
    (3, |editor| editor.add_branch()),
    (3, |editor| editor.add_choice()),
    (2, |editor| editor.change_branch()),
    (2, |editor| editor.add_loop()),
    (2, |editor| editor.add_way_out()),
    (4, |editor| editor.add_handler()),
    (3, |editor| editor.let_others_call("extra_trap")),
    (3, |editor| editor.add_caller()),
    (4, |editor| editor.change_profile()),
    (3, |editor| editor.change_target()),
];

/// Beside the prelude. A larger program is slower, and hides its own bugs.
const MOST_INSTRUCTIONS: usize = 80;

const CALLS: usize = 24;

/// The `case` is the parent's text. Gives the mutant as it is, and as a program to run.
pub fn draw(mut case: TestCase, parent: &Parent, edits: u32, rng: &mut Rng) -> (TestCase, SmallProgram) {
    let mut options = parent.options.clone();
    let most_instructions = usize::max(MOST_INSTRUCTIONS, parent.instructions + 2);
    for _ in 0..edits {
        if rng.u8(..10) == 0 {
            change_option(&mut options, &parent.named_options, rng);
        }
        case = edited(case, most_instructions, rng);
    }
    free_what_is_set(&mut case);
    let mutant = case.clone();

    let numbers = own_numbers(&case);
    let params = case.method(root(&case)).param_types();
    let calls = (0..CALLS).map(|_| draw_call(&params, &numbers, rng)).collect();
    if rng.bool() {
        showing::carry_objects(&mut case, rng);
    }
    showing::show_registers(&mut case, rng);
    (mutant, SmallProgram { case, calls, options })
}

/// Each of its methods is going to be called, so none may set a `const` global.
fn free_what_is_set(case: &mut TestCase) {
    for line in case.methods.iter().flatten().flat_map(|method| &method.lines) {
        if let Inst::GlobalSet { global, .. } = line.inst {
            case.declarations.globals[global.index()].is_const = false;
        }
    }
}

fn root(case: &TestCase) -> MethodId {
    case.method_ids().into_iter().find(|&id| case.name(id) == "m0").expect("every mutant has it")
}

/// It is the same if no edit that was tried has left a valid program.
fn edited(case: TestCase, most_instructions: usize, rng: &mut Rng) -> TestCase {
    const TRIES: u32 = 12;
    let weighted: Vec<&Edit> = EDITS.iter().flat_map(|edit| std::iter::repeat_n(edit, edit.0 as usize)).collect();
    for _ in 0..TRIES {
        let own = own_methods(&case);
        let mut editor = Editor::new(case.clone(), own[rng.usize(..own.len())], root(&case), rng.fork());
        let (_, edit) = weighted[rng.usize(..weighted.len())];
        if edit(&mut editor).is_none() {
            continue;
        }
        let changed = editor.finish();
        if own_instructions(&changed) <= most_instructions
            && let Ok(program) = changed.program()
        {
            // The copy also declares the parameters that the edit has added.
            return TestCase::copy_of(&program);
        }
    }
    case
}

/// A verdict names the option that would change it.
fn change_option(options: &mut Vec<String>, named: &[String], rng: &mut Rng) {
    let Some(name) = rng.choice(named) else { return };
    let value = ["0", "1", "2", "30", "1000"][rng.usize(..5)];
    if Options::default().set(name, value).is_ok() {
        options.retain(|option| !option.starts_with(&format!("{name}=")));
        options.push(format!("{name}={value}"));
    }
}

/// The arguments of `run`, for a method with these parameters.
fn draw_call(params: &[Type], numbers: &Numbers, rng: &mut Rng) -> Vec<Bits> {
    let mut args: Vec<Bits> = Vec::new();
    for (index, &ty) in params.iter().enumerate() {
        let earlier = rng.choice(Vec::from_iter((0..index).filter(|&other| params[other] == ty)));
        args.push(match (ty, earlier) {
            (Type::Ref(_), _) => rng.u8(..).into(),
            (_, Some(earlier)) if rng.u8(..6) == 0 => args[earlier],
            _ => numbers.draw(ty, rng),
        });
    }
    args.insert(0, rng.u32(..FILLED).into());
    args
}
