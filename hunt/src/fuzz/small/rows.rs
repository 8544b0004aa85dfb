//! The rows of the instruction tables, with the items that a program has for them. A new row is tried as soon as it is there.

use crate::edit::{EditableMethod, constant};
use crate::fuzz::edges;
use fastrand::Rng;
use reprise_bytecode::{
    BinaryOp, Builtin, Call, CallKind, Callee, ClassId, Declarations, GlobalId, Immediate, Inst, LoadOp, MethodId,
    ObjectOp, Operand, RefType, Reg, Region, SignatureId, StoreOp, TableId, Type, UnaryOp, VectorOp, Verified,
};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

pub const NUMBERS: [Type; 5] = [Type::I32, Type::I64, Type::F32, Type::F64, Type::V128];

const DST: Reg = Reg(0);
const BLANK: Operand = Operand::Reg(DST);

/// An instruction that falls through, and whose registers are yet to be chosen. The verifier may still refuse it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    pub inst: Inst,
    /// Without a vector's immediate.
    pub operands: Vec<Type>,
    pub results: Vec<Type>,
}

#[derive(Clone, Copy, PartialEq, VariantArray)]
pub enum Family {
    Copy,
    Unary,
    Binary,
    Vector,
    Load,
    Store,
    Global,
    Builtin,
    Object,
    Call,
}

impl Family {
    /// Those that change where control goes have none.
    pub fn of(inst: &Inst) -> Option<Family> {
        Some(match inst {
            _ if inst.ends_block() => return None,
            Inst::Move { .. } | Inst::Select { .. } | Inst::Ref { .. } => Family::Copy,
            Inst::Unary { .. } => Family::Unary,
            Inst::Binary { .. } => Family::Binary,
            Inst::Vector { .. } => Family::Vector,
            Inst::Load { .. } => Family::Load,
            Inst::Store { .. } => Family::Store,
            Inst::GlobalGet { .. } | Inst::GlobalSet { .. } => Family::Global,
            Inst::Builtin { .. } => Family::Builtin,
            Inst::Object { .. } => Family::Object,
            Inst::Call(_) => Family::Call,
            Inst::Throw(_) | Inst::Catch(_) | Inst::Ret { .. } | Inst::Unreachable => return None,
            Inst::Br { .. } | Inst::BrIf { .. } | Inst::BrTable { .. } => return None,
        })
    }

    pub fn rows(self, declared: &Declarations) -> Vec<Row> {
        let blanks: Vec<Inst> = match self {
            Family::Copy => return copies(declared),
            Family::Unary => UnaryOp::ALL.iter().map(|&op| Inst::Unary { op, dst: DST, a: BLANK }).collect(),
            Family::Binary => {
                BinaryOp::ALL.iter().map(|&op| Inst::Binary { op, dst: DST, a: BLANK, b: BLANK }).collect()
            }
            Family::Vector => VectorOp::ALL.iter().map(|&op| vector(op)).collect(),
            Family::Load => {
                LoadOp::ALL.iter().map(|&op| Inst::Load { op, dst: DST, address: BLANK, offset: 0 }).collect()
            }
            Family::Store => {
                StoreOp::ALL.iter().map(|&op| Inst::Store { op, address: BLANK, offset: 0, value: BLANK }).collect()
            }
            Family::Global => globals(declared),
            Family::Builtin => builtins(declared),
            Family::Object => object_ops(declared).into_iter().map(|op| object(op, declared)).collect(),
            Family::Call => calls(declared),
        };
        blanks.into_iter().map(|inst| Row::new(inst, declared, &[])).collect()
    }
}

impl Row {
    /// A copy or a `select` takes its type from the `regs`.
    fn new(inst: Inst, declared: &Declarations, regs: &[Type]) -> Row {
        let mut types = inst.types(declared, regs, &[]);
        if let Inst::Vector { op, .. } = inst {
            types.params.truncate(op.inputs().len());
        }
        Row { inst, operands: types.params, results: types.results }
    }

    /// Whether some of its `i32`s are addresses, indices or counts.
    pub fn has_places(&self) -> bool {
        let effects = self.inst.effects();
        effects.may_trap && (effects.reads != Region::Nothing || effects.writes != Region::Nothing)
    }

    /// It is verified as if it were the code of one of the program's methods.
    pub fn is_valid(&self, declared: &Declarations) -> bool {
        let id = MethodId(0);
        let mut method = EditableMethod::new(&declared.signature(id).params, &[]);
        let dsts: Vec<Reg> = self.results.iter().map(|&ty| method.new_reg(ty)).collect();
        let operands: Vec<Operand> = self.operands.iter().map(|&ty| Operand::Reg(method.new_reg(ty))).collect();
        method.push(self.with(&dsts, &operands, &mut Rng::with_seed(0)));
        method.push(Inst::Unreachable);
        Verified::new(declared, id, method.code()).is_ok()
    }

    /// It draws a vector's immediate.
    pub fn with(&self, dsts: &[Reg], operands: &[Operand], rng: &mut Rng) -> Inst {
        let mut inst = self.inst.clone();
        inst.defs_mut().copy_from_slice(dsts);
        let immediate = if let Inst::Vector { op, .. } = inst { immediate(op, rng) } else { Vec::new() };
        for (place, &operand) in inst.operands_mut().into_iter().zip(operands.iter().chain(&immediate)) {
            *place = operand;
        }
        inst
    }
}

fn immediate(op: VectorOp, rng: &mut Rng) -> Vec<Operand> {
    let literal = match op.immediate() {
        Immediate::None => return Vec::new(),
        Immediate::Lane => return vec![constant(Type::I32, rng.usize(..op.inputs()[0].lanes()) as u128)],
        Immediate::Literal if op == VectorOp::I8x16Shuffle => edges::shuffle(rng),
        Immediate::Literal => edges::vector(rng),
    };
    literal.words().map(|word| constant(Type::I64, word.into())).into()
}

fn vector(op: VectorOp) -> Inst {
    Inst::Vector { op, dst: DST, args: op.operand_types().map(|_| BLANK).collect() }
}

fn copies(declared: &Declarations) -> Vec<Row> {
    let mut rows = Vec::new();
    let first_class = (!declared.classes.is_empty()).then(|| ClassId(0).into());
    for ty in NUMBERS.into_iter().chain(first_class) {
        rows.push(Row::new(Inst::Move { dst: DST, src: BLANK }, declared, &[ty]));
        rows.push(Row::new(Inst::Select { dst: DST, operands: Box::new([BLANK; 3]) }, declared, &[ty]));
    }
    rows.extend(declared.method_ids().next().map(|method| Row::new(Inst::Ref { dst: DST, method }, declared, &[])));
    rows
}

fn globals(declared: &Declarations) -> Vec<Inst> {
    let mut blanks = Vec::new();
    for global in (0..declared.globals.len()).map(GlobalId::new) {
        blanks.extend([Inst::GlobalGet { dst: DST, global }, Inst::GlobalSet { global, value: BLANK }]);
    }
    blanks
}

fn builtins(declared: &Declarations) -> Vec<Inst> {
    let mut blanks = Vec::new();
    for &op in Builtin::ALL {
        let choices = |index: usize| op.names().get(index).map_or(1, |&space| declared.count(space) as u32);
        for first in 0..choices(0) {
            for second in 0..choices(1) {
                let dst = op.has_result().then_some(DST);
                let args = vec![BLANK; op.operands()].into();
                blanks.push(Inst::Builtin { op, items: [first, second], dst, args });
            }
        }
    }
    blanks
}

fn object(op: ObjectOp, declared: &Declarations) -> Inst {
    let dst = op.result_type(declared).map(|_| DST);
    Inst::Object { op, dst, args: vec![BLANK; op.operand_types(declared).len()].into() }
}

/// A program without classes gets none, so that it needs no heap.
fn object_ops(declared: &Declarations) -> Vec<ObjectOp> {
    use ObjectOp::*;
    if declared.classes.is_empty() {
        return Vec::new();
    }
    let mut ops = vec![ArrayLen, Eq, I31New, I31Get { is_signed: false }, I31Get { is_signed: true }];
    ops.extend([RefType::Any, RefType::Func].map(|top| CheckNotNull { top }));
    ops.extend(declared.method_ids().take(2).map(Method));

    let mut types: Vec<RefType> = RefType::BUILT_IN.iter().map(|&(_, ty)| ty).collect();
    types.extend(declared.method_ids().take(1).map(|method| RefType::Method(declared.method(method).signature)));
    for class in (0..declared.classes.len()).map(ClassId::new) {
        ops.extend(if declared.class(class).is_array {
            array_ops(class, declared)
        } else {
            struct_ops(class, declared)
        });
        types.push(RefType::Class(class));
    }
    for ty in types {
        for or_null in [false, true] {
            ops.extend([Test { ty, or_null }, Cast { ty, or_null }]);
        }
    }
    ops
}

fn struct_ops(class: ClassId, declared: &Declarations) -> Vec<ObjectOp> {
    let mut ops = vec![ObjectOp::StructNew(class)];
    let inherited = declared.class_tree.links().find(|&(sub, _)| sub == class.0);
    let inherited = inherited.map_or(0, |(_, supertype)| declared.class(ClassId(supertype)).fields.len());
    for (field, about) in (0..).zip(&declared.class(class).fields).skip(inherited) {
        ops.push(ObjectOp::StructGet { class, field, is_signed: false });
        ops.extend(about.storage.is_narrow().then_some(ObjectOp::StructGet { class, field, is_signed: true }));
        ops.extend(about.is_mutable.then_some(ObjectOp::StructSet { class, field }));
    }
    ops
}

fn array_ops(class: ClassId, declared: &Declarations) -> Vec<ObjectOp> {
    use ObjectOp::*;
    let element = declared.class(class).element();
    let mut ops = vec![ArrayNew(class), ArrayOf { class, length: 3 }, ArraySet(class), ArrayFill(class)];
    ops.extend([ArrayGet { class, is_signed: false }, ArrayCopy { class, source: class }]);
    ops.extend(element.is_narrow().then_some(ArrayGet { class, is_signed: true }));
    if let Type::Ref(_) = element.ty() {
        for segment in 0..declared.elements.len() as u32 {
            ops.extend([ArrayNewElem { class, segment }, ArrayInitElem { class, segment }]);
        }
    } else {
        for segment in 0..declared.data.len() as u32 {
            ops.extend([ArrayNewData { class, segment }, ArrayInitData { class, segment }]);
        }
    }
    ops
}

fn calls(declared: &Declarations) -> Vec<Inst> {
    let mut callees: Vec<Callee> = declared.method_ids().map(Callee::Direct).collect();
    let mut signatures: Vec<SignatureId> = declared.methods.iter().map(|method| method.signature).collect();
    signatures.sort_unstable();
    signatures.dedup();
    for signature in signatures {
        for table in (0..declared.tables.len()).map(TableId::new) {
            callees.push(Callee::Indirect { table, index: BLANK, signature });
        }
        callees.push(Callee::Reference { method: BLANK, signature });
    }
    let call = |callee: Callee| {
        let signature = declared.signature_of_callee(callee);
        let args = vec![BLANK; signature.params.len()];
        Inst::Call(Box::new(Call { callee, args, dsts: vec![DST; signature.results.len()], kind: CallKind::Plain }))
    };
    callees.into_iter().map(call).collect()
}
