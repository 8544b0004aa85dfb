//! What the baseline compiler takes on, and what it leaves to others.

use crate::fault::Place;
use crate::request::{Marks, Request};
use crate::tuning::Options;
use reprise_abi::Level;
use reprise_bytecode::{BinaryOp, Builtin, CallKind, Inst, Type, UnaryOp, Verified};

/// Whether the baseline compiler makes the request's body. It knows nothing of events or of faults in the code.
pub fn is_baseline(request: &Request) -> bool {
    let root = request.root();
    let Marks { traced, faults, miscompile } = &root.marks;
    let has_faults = miscompile.is_some() || faults.iter().any(|fault| fault.place != Place::Baseline);
    let is_observed = request.hooks || *traced || has_faults;
    request.level == Level::Profiling && !is_observed && suits_baseline(&root.code, &request.options)
}

/// Whether the options allow a baseline body, and the method has no vectors, handlers, throws or tail calls.
pub fn suits_baseline(code: &Verified, options: &Options) -> bool {
    if !options.backend.baseline || options.backend.count_operations {
        return false;
    }
    !code.regs.contains(&Type::V128) && code.insts.iter().all(|inst| has_template(code, inst))
}

fn has_template(code: &Verified, inst: &Inst) -> bool {
    let mut reads_vector = false;
    inst.for_each_operand(|operand| reads_vector |= code.type_of(operand) == Type::V128);
    match inst {
        Inst::Vector { .. } | Inst::Throw(_) | Inst::Catch(_) => false,
        Inst::Call(call) if call.kind != CallKind::Plain => false,
        _ => !reads_vector,
    }
}

/// Whether the instruction's code has a call, which overwrites some machine registers.
pub fn makes_call(inst: &Inst) -> bool {
    match *inst {
        Inst::Call(_) => true,
        Inst::Builtin { op, .. } => op != Builtin::MemorySize,
        Inst::Unary { op, .. } => runtime_evaluates_unary(op),
        Inst::Binary { op, .. } => runtime_evaluates_binary(op),
        _ => false,
    }
}

/// These are rare, and take many instructions or ones that not every processor has.
pub fn runtime_evaluates_unary(op: UnaryOp) -> bool {
    use UnaryOp::*;
    let counts_bits = matches!(op, I32Popcnt | I64Popcnt);
    let rounds = matches!(op, F32Ceil | F32Floor | F32Trunc | F32Nearest | F64Ceil | F64Floor | F64Trunc | F64Nearest);
    let from_unsigned = matches!(op, F32ConvertI64U | F64ConvertI64U);
    let to_integer = is_float(op.operand()) && !is_float(op.result());
    let keeps_bits = matches!(op, I32ReinterpretF32 | I64ReinterpretF64);
    counts_bits || rounds || from_unsigned || (to_integer && !keeps_bits)
}

pub fn runtime_evaluates_binary(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, F32Min | F64Min | F32Max | F64Max | F32Copysign | F64Copysign)
}

pub fn is_float(ty: Type) -> bool {
    matches!(ty, Type::F32 | Type::F64)
}
