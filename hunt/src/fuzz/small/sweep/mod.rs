//! Tries one row of the instruction tables over edge `values`, with each operand as a constant, as a register, as
//! another row's result and as a load's. Each such way is one of the program's `forms`.

mod forms;
mod values;

use super::caller::FILLED;
use super::rows::{Family, Row};
use super::{Prelude, SmallProgram};
use crate::edit::{EditableMethod, TestCase};
use crate::evaluate::Bits;
use fastrand::Rng;
use forms::{Forms, Input};
use reprise_bytecode::{Immediate, Inst, Limits, Type};
use strum::VariantArray;
use values::values_of;

/// Of the forms whose operands are all registers, and of those with a computed one, and of those with only constants.
const FORMS_OF_A_KIND: usize = 16;
/// For a form whose operands have too many combinations.
const DRAWN_CALLS: usize = 16;
/// A row with many operands takes only some of the constants for each.
const MOST_CONSTANT_FORMS: usize = 96;

/// So that an array which is too large is refused before it takes any time.
const SMALL_HEAP: &str = "heap=32";

/// All that the verifier takes.
pub fn rows() -> Vec<Row> {
    let prelude = Prelude::WithObjects.alone();
    let mut rows: Vec<Row> = Family::VARIANTS.iter().flat_map(|family| family.rows(&prelude.declarations)).collect();
    rows.retain(|row| row.is_valid(&prelude.declarations));
    rows
}

pub fn program(row: &Row, rng: &mut Rng) -> SmallProgram {
    let mut case = surroundings(row, rng);
    let declared = &case.declarations;
    let values = (0..row.operands.len()).map(|index| values_of(row, index, declared, rng)).collect();
    let forms = Forms::new(row, declared, rng.fork());
    let mut sweep = Sweep { row, rng, values, forms, calls: Vec::new() };
    sweep.registers_only();
    for index in 0..row.operands.len() {
        sweep.one_constant(index);
    }
    if row.operands.iter().any(|ty| !matches!(ty, Type::Ref(_))) {
        sweep.one_computed();
        sweep.constants_only();
    }
    if declared.memory.is_some() {
        sweep.one_loaded();
    }
    if row.operands.iter().any(|ty| ty.is_traced()) {
        sweep.in_a_loop();
    }
    let Sweep { forms, calls, .. } = sweep;
    let method = forms.finish();
    case.add_method("m0", method);
    SmallProgram { case, calls, options: vec![SMALL_HEAP.into()] }
}

/// As little of the prelude as the row needs, since each call compares the whole state.
fn surroundings(row: &Row, rng: &mut Rng) -> TestCase {
    let mut needs_items = false;
    row.inst.for_each_item(|_, _| needs_items = true);
    let has_references = row.operands.iter().chain(&row.results).any(|ty| matches!(ty, Type::Ref(_)));
    let effects = row.inst.effects();
    if !needs_items && !has_references && !effects.uses_memory() {
        let mut case = TestCase::default();
        case.declarations.memory = rng.bool().then_some(Limits { min: 1, max: None });
        return case;
    }
    let mut case = Prelude::WithObjects.alone();
    if !effects.uses_memory() && !effects.may_call {
        case.declarations.memory = None;
        case.methods.iter_mut().flatten().for_each(EditableMethod::empty);
    }
    case
}

struct Sweep<'a> {
    row: &'a Row,
    rng: &'a mut Rng,
    /// For each operand.
    values: Vec<Vec<Bits>>,
    forms: Forms<'a>,
    calls: Vec<Vec<Bits>>,
}

impl Sweep<'_> {
    fn registers(&self) -> Vec<Input> {
        vec![Input::Register; self.row.operands.len()]
    }

    fn registers_only(&mut self) {
        self.try_form(&self.registers());
        if let [first, second] = &self.values.clone()[..] {
            for &a in first {
                second.iter().for_each(|&b| self.call(vec![a, b]));
            }
        }
        for _ in 0..FORMS_OF_A_KIND {
            self.try_form(&self.registers());
        }
    }

    fn one_constant(&mut self, index: usize) {
        // Code generators treat zero apart. It is also the only reference that is a constant.
        let mut constants = vec![0; 3];
        if !matches!(self.row.operands[index], Type::Ref(_)) {
            let most = MOST_CONSTANT_FORMS / self.row.operands.len();
            constants.extend(self.rng.choose_multiple(self.values[index].iter().copied(), most));
        }
        // Each form draws its lane anew.
        let has_lane = matches!(self.row.inst, Inst::Vector { op, .. } if op.immediate() == Immediate::Lane);
        for bits in constants.repeat(if has_lane { 4 } else { 1 }) {
            let mut inputs = self.registers();
            inputs[index] = Input::Constant(bits);
            self.try_form(&inputs);
        }
    }

    fn one_computed(&mut self) {
        for turn in 0..FORMS_OF_A_KIND {
            let mut inputs = self.registers();
            inputs[turn % self.row.operands.len()] = Input::Computed;
            self.try_form(&inputs);
        }
    }

    fn one_loaded(&mut self) {
        for (index, ty) in self.row.operands.iter().enumerate() {
            let mut inputs = self.registers();
            if !matches!(ty, Type::Ref(_)) {
                inputs[index] = Input::Loaded;
                (0..FORMS_OF_A_KIND / 4).for_each(|_| self.try_form(&inputs));
            }
        }
    }

    fn in_a_loop(&mut self) {
        self.forms.add_loop();
        for _ in 0..DRAWN_CALLS {
            let operands = self.draw_values();
            self.call(operands);
        }
    }

    fn constants_only(&mut self) {
        for _ in 0..FORMS_OF_A_KIND {
            let mut inputs = Vec::new();
            for (bits, ty) in self.draw_values().into_iter().zip(&self.row.operands) {
                inputs.push(if let Type::Ref(_) = ty { Input::Register } else { Input::Constant(bits) });
            }
            self.try_form(&inputs);
        }
    }

    /// Equal operands are an edge too. So are small ones where an operand is a place, or else most calls would trap.
    fn draw_values(&mut self) -> Vec<Bits> {
        let mut drawn: Vec<Bits> = Vec::new();
        for (index, values) in self.values.iter().enumerate() {
            let ty = self.row.operands[index];
            let earlier = self.row.operands[..index].iter().position(|&other| other == ty);
            drawn.push(match earlier {
                Some(earlier) if self.rng.u8(..6) == 0 => drawn[earlier],
                _ if ty == Type::I32 && self.row.has_places() && self.rng.bool() => self.rng.u128(..4),
                _ => values[self.rng.usize(..values.len())],
            });
        }
        drawn
    }

    /// Adds the form, and calls it: with every value, if just one operand is no constant.
    fn try_form(&mut self, inputs: &[Input]) {
        self.forms.add(inputs);
        let free: Vec<usize> =
            (0..inputs.len()).filter(|&index| !matches!(inputs[index], Input::Constant(_))).collect();
        let calls = match free[..] {
            [] => 1,
            [only] => self.values[only].len(),
            _ => DRAWN_CALLS,
        };
        for number in 0..calls {
            let mut operands = self.draw_values();
            if let [only] = free[..] {
                operands[only] = self.values[only][number];
            }
            self.call(operands);
        }
    }

    /// Of the latest form.
    fn call(&mut self, operands: Vec<Bits>) {
        let shift = self.rng.u32(..FILLED).into();
        let form = self.forms.starts.len() as Bits - 1;
        let chance = self.rng.u8(..).into();
        self.calls.push([vec![shift, form, chance], operands].concat());
    }
}
