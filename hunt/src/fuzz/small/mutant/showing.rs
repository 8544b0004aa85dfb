//! Lets a mutant show more of what it does. This is added for one trial, and is not passed on to other mutants.

use crate::edit::{Line, TestCase, constant};
use crate::fuzz::small::own_methods;
use fastrand::Rng;
use reprise_bytecode::{ClassId, Global, GlobalId, Inst, ObjectOp, Operand, Reg, Type, Value};

/// Lets methods leave some registers in globals as they return. What is never seen tests nothing, but what is always seen
/// is never dead.
pub fn show_registers(case: &mut TestCase, rng: &mut Rng) {
    for id in own_methods(case) {
        let share = [0.0, 0.3, 0.7, 1.0, 1.0][rng.usize(..5)];
        let mut showing: Vec<Line> = Vec::new();
        for reg in (0..case.method(id).regs.len()).map(Reg::new) {
            if rng.f32() < share {
                let initial = Value::from_bits(case.method(id).type_of(reg), 0);
                let globals = &mut case.declarations.globals;
                let global = GlobalId::new(globals.len());
                globals.push(Global::new(format!("seen{}", global.0), initial));
                showing.push(Inst::GlobalSet { global, value: Operand::Reg(reg) }.into());
            }
        }
        let method = case.method_mut(id);
        for index in (0..method.lines.len()).rev() {
            if let Inst::Ret { .. } = method.lines[index].inst {
                method.insert_before(index, showing.clone());
            }
        }
    }
}

/// Lets methods begin by making an object, if the program has the classes of the prelude. Those that show it in the end
/// have a reference that lives across all they do, and their calls may collect.
pub fn carry_objects(case: &mut TestCase, rng: &mut Rng) {
    let Some(class) = case.declarations.classes.iter().position(|class| class.name == "ExtraBefore") else { return };
    let class = ClassId::new(class);
    for id in case.method_ids() {
        if rng.u8(..4) > 0 {
            let method = case.method_mut(id);
            let object = method.new_reg(class.into());
            let field = constant(Type::I32, rng.u32(..).into());
            method.prepend(vec![Line::object(ObjectOp::StructNew(class), Some(object), &[field])]);
        }
    }
}
