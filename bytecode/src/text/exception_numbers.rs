//! Up to version 2, a caught exception is an `i32`. Nothing can tell where such a number is, so its exception is never
//! freed. But most are only copied among registers and globals, tested for zero, and thrown again, as in a `finally`.
//! This finds those, and makes them references.

use crate::{Caught, Code, Declarations, Inst, MethodId, ObjectOp, Operand, RefType, Reg, Type, UnaryOp, Value};
use fixedbitset::FixedBitSet;

const EXCEPTION: Type = Type::Ref(RefType::Exn);

/// A global or a register. The globals come first, and then the registers of each method in turn.
type Variable = usize;

#[derive(Default)]
struct Uses {
    caught: Vec<Variable>,
    /// Those that something else is done with.
    numbers: Vec<Variable>,
    /// By variable: those that it is copied to or from.
    copies: Vec<Vec<Variable>>,
}

pub(super) fn replace(declared: &mut Declarations, methods: &mut [Option<Code>]) {
    let gives_number = |inst: &Inst| matches!(inst, Inst::Catch(catch) if catch.gives == Caught::Number);
    if !methods.iter().flatten().any(|code| code.insts.iter().any(gives_number)) {
        return;
    }

    let mut uses = Uses { copies: vec![Vec::new(); declared.globals.len()], ..Uses::default() };
    uses.numbers.extend((0..declared.globals.len()).filter(|&global| declared.globals[global].initial.bits() != 0));
    for (index, code) in methods.iter().enumerate() {
        if let Some(code) = code {
            uses.add_method(code, declared.signature(MethodId::new(index)).params.len());
        }
    }
    let Uses { mut caught, numbers, copies } = uses;
    let stays_number = with_copies(numbers, &copies);
    caught.retain(|&variable| !stays_number.contains(variable));
    let replaced = with_copies(caught, &copies);

    for (variable, global) in declared.globals.iter_mut().enumerate() {
        if replaced.contains(variable) {
            global.initial = Value::from_bits(EXCEPTION, 0);
        }
    }
    let mut first = declared.globals.len();
    for code in methods.iter_mut().flatten() {
        rewrite(code, first, &replaced);
        first += code.regs.len();
    }
}

impl Uses {
    fn add_method(&mut self, code: &Code, parameters: usize) {
        let first = self.copies.len();
        let variable = |reg: &Reg| first + reg.index();
        self.copies.resize(first + code.regs.len(), Vec::new());
        self.numbers.extend(first..first + parameters);
        for inst in &code.insts {
            match inst {
                Inst::Move { dst, src } => self.add_copy(variable(dst), *src, first),
                Inst::GlobalSet { global, value } => self.add_copy(global.index(), *value, first),
                Inst::GlobalGet { dst, global } => self.add_copy(global.index(), Operand::Reg(*dst), first),
                Inst::Throw(throw) if throw.tag.is_none() => {}
                Inst::BrIf { .. } => {}
                Inst::Unary { op: UnaryOp::I32Eqz, dst, .. } => self.numbers.push(variable(dst)),
                Inst::Catch(catch) if let (Caught::Number, [payload @ .., number]) = (catch.gives, &catch.dsts[..]) => {
                    self.numbers.extend(payload.iter().map(variable));
                    self.caught.push(variable(number));
                }
                _ => {
                    self.numbers.extend(inst.defs().iter().map(variable));
                    inst.for_each_use(|reg| self.numbers.push(variable(&reg)));
                }
            }
        }
    }

    /// `first` is the method's first register.
    fn add_copy(&mut self, variable: Variable, other: Operand, first: Variable) {
        match other {
            Operand::Reg(reg) => {
                self.copies[variable].push(first + reg.index());
                self.copies[first + reg.index()].push(variable);
            }
            Operand::Const(_) if other.is_zero() => {}
            Operand::Const(_) => self.numbers.push(variable),
        }
    }
}

/// These variables, and all that a chain of copies connects them with.
fn with_copies(mut pending: Vec<Variable>, copies: &[Vec<Variable>]) -> FixedBitSet {
    let mut found = FixedBitSet::with_capacity(copies.len());
    while let Some(variable) = pending.pop() {
        if !found.put(variable) {
            pending.extend(&copies[variable]);
        }
    }
    found
}

fn rewrite(code: &mut Code, first: Variable, replaced: &FixedBitSet) {
    let is_replaced = |reg: &Reg| replaced.contains(first + reg.index());
    let null = Value::from_bits(EXCEPTION, 0);
    for (index, ty) in code.regs.iter_mut().enumerate() {
        if replaced.contains(first + index) {
            *ty = EXCEPTION;
        }
    }
    for inst in &mut code.insts {
        match inst {
            Inst::Catch(catch) if catch.dsts.last().is_some_and(is_replaced) => catch.gives = Caught::Reference,
            Inst::Move { dst, src: Operand::Const(zero) } if is_replaced(dst) => *zero = null,
            Inst::GlobalSet { global, value: Operand::Const(zero) } if replaced.contains(global.index()) => {
                *zero = null
            }
            &mut Inst::Unary { dst, a: a @ Operand::Reg(reg), .. } if is_replaced(&reg) => {
                *inst = Inst::Object { op: ObjectOp::is_null(RefType::Exn), dst: Some(dst), args: Box::new([a]) };
            }
            _ => {}
        }
    }
}
