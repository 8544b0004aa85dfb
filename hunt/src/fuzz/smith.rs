//! Programs from wasm-smith. It knows nothing of this compiler, and so writes what our own generator never thought of.
//!
//! A module may loop or recurse for ever, and has no `main`. So it is imported, each method is made to burn fuel, and
//! our generator's `main` calls them all. A method that finds no fuel returns zeroes: unlike a trap, that lets the run
//! go on. The fuel also keeps the stack shallow, whose limit differs between tiers.

use super::generator::{Driver, FUEL, Family, Mix};
use crate::edit::{EditableMethod, TestCase, constant};
use arbitrary::Unstructured;
use fastrand::Rng;
use reprise_bytecode::{Bci, BinaryOp, GlobalId, Inst, ObjectOp, Operand, Program, Type, limits, text};
use std::collections::BTreeSet;

/// How many calls and trips round a loop one call from `main` may make.
const FUEL_FOR_A_CALL: u32 = 40;

const LENGTH_MASK: u32 = 127;

/// A valid module that uses only the features in our scope.
pub fn module(with_objects: bool, rng: &mut Rng) -> Vec<u8> {
    loop {
        let mut choices = vec![0; rng.usize(2_000..12_000)];
        rng.fill(&mut choices);
        // It gives up if it runs out of choices too soon.
        if let Ok(module) = wasm_smith::Module::new(config(with_objects, rng), &mut Unstructured::new(&choices)) {
            return module.to_bytes();
        }
    }
}

fn config(with_objects: bool, rng: &mut Rng) -> wasm_smith::Config {
    let pages = limits::PAGE_BYTES as u64;
    wasm_smith::Config {
        // The first trap ends a run, and most random code traps at once. But without traps it looks into no object.
        disallow_traps: rng.u8(..if with_objects { 2 } else { 5 }) > 0,
        allow_floats: rng.u8(..4) > 0,
        simd_enabled: rng.u8(..3) == 0,
        exceptions_enabled: rng.u8(..3) == 0,
        tail_call_enabled: rng.u8(..3) == 0,
        reference_types_enabled: with_objects || rng.u8(..3) == 0,
        gc_enabled: with_objects,

        memory64_enabled: false,
        threads_enabled: false,
        wide_arithmetic_enabled: false,
        compact_imports_enabled: false,

        allow_start_export: false,
        max_imports: 0,
        max_exports: 0,
        min_types: 2,
        max_types: if with_objects { 16 } else { 8 },
        min_funcs: 2,
        max_funcs: 8,
        max_instructions: 300,
        max_globals: 8,
        max_tags: 3,
        max_data_segments: 3,
        max_element_segments: 3,
        max_elements: 10,
        min_memories: 1,
        max_memory32_bytes: pages,
        memory_max_size_required: true,
        max_tables: 2,
        max_table_elements: 20,
        table_max_size_required: true,
        ..wasm_smith::Config::default()
    }
}

/// The text of a program that runs the module's methods.
pub fn program(module: &Program, rng: &mut Rng) -> Result<String, reprise_bytecode::Error> {
    let mut case = TestCase::copy_of(module);
    let declared = &mut case.declarations;
    let mut families = Vec::new();
    for (method, id) in declared.methods.iter_mut().zip(module.declarations().method_ids()) {
        let name = format!("m{}", id.0);
        method.name = name.clone().into();
        // It may drop segments, and then trap if it runs again.
        if case.start != Some(id) {
            let signature = module.declarations().signature(id).clone();
            families.push(Family { signature, members: vec![name], table: None, cost: 0 });
        }
    }
    let mut globals = Vec::new();
    for (index, global) in declared.globals.iter_mut().enumerate() {
        global.name = format!("g{index}");
        globals.push((global.name.clone(), global.initial.ty()));
    }
    for (index, class) in declared.classes.iter_mut().enumerate() {
        class.name = format!("class{index}");
    }

    let mix = Mix::only_calls(declared, rng.u32(20..40));
    let memory_bytes = declared.memory.map_or(0, |pages| pages.min * limits::PAGE_BYTES as u32);
    let driver = Driver { mix: &mix, families: &families, globals, memory_bytes, fuel: FUEL_FOR_A_CALL };
    let fuel = case.add_counter(FUEL);
    // For the start method, which makes the first objects.
    case.declarations.globals[fuel.index()].initial = (FUEL_FOR_A_CALL as i32).into();
    for method in case.methods.iter_mut().flatten() {
        shorten_arrays(method);
        burn_fuel(method, fuel);
    }
    Ok(format!("{}\n{}", text::print(&case.program()?), driver.text(rng)))
}

/// A random length would fill the heap.
fn shorten_arrays(method: &mut EditableMethod) {
    let length = method.new_reg(Type::I32);
    for index in (0..method.lines.len()).rev() {
        if let Inst::Object { op: ObjectOp::ArrayNew(_), args, .. } = &mut method.lines[index].inst {
            let wanted = std::mem::replace(&mut args[1], Operand::Reg(length));
            let mask = constant(Type::I32, LENGTH_MASK.into());
            let shortening = Inst::Binary { op: BinaryOp::I32And, dst: length, a: wanted, b: mask };
            method.insert_before(index, vec![shortening.into()]);
        }
    }
}

/// On entry, and wherever a branch goes backwards to.
fn burn_fuel(method: &mut EditableMethod, fuel: GlobalId) {
    let mut places = BTreeSet::from([Bci::ENTRY]);
    for (bci, line) in (0..).map(Bci).zip(&method.lines) {
        places.extend(line.inst.targets().iter().filter(|&&target| target <= bci));
    }
    method.push(method.return_zeroes());
    let left = method.new_reg(Type::I32);
    for &place in places.iter().rev() {
        const ADDED: usize = 4;
        let exhausted = Bci::new(method.lines.len() + ADDED - 1);
        let lines: [Inst; ADDED] = [
            Inst::GlobalGet { dst: left, global: fuel },
            Inst::BrIf { cond: Operand::Reg(left), when: false, target: exhausted },
            Inst::Binary { op: BinaryOp::I32Sub, dst: left, a: Operand::Reg(left), b: constant(Type::I32, 1) },
            Inst::GlobalSet { global: fuel, value: Operand::Reg(left) },
        ];
        method.insert_before(place.index(), lines.map(Into::into).into());
    }
}
