//! Translates the stack code of one validated function to register code, in one pass and without recursion.

mod atomic;
mod control;
mod exceptions;
mod stack;
mod vector;

use super::value_type;
use crate::{
    Bci, BinaryOp, Builtin, Call, CallKind, Callee, Code, Declarations, GlobalId, Inst, LoadOp, MethodId, Operand, Reg,
    SignatureId, StoreOp, TableId, TagId, Type, UnaryOp, Value, limits,
};
use control::Frame;
use exceptions::{Handlers, OpenTry};
use wasmparser::{FunctionBody, Operator};

pub(super) fn translate(
    declared: &Declarations,
    types: &[SignatureId],
    tags: &[TagId],
    method: MethodId,
    body: FunctionBody,
    lines: Option<&[u32]>,
) -> wasmparser::Result<Code> {
    let signature = declared.signature(method);
    let expected_insts = body.as_bytes().len() / 4;
    let (insts, regs) = (Vec::with_capacity(expected_insts), signature.params.clone());
    let mut code = Code { regs, insts, lines: Vec::with_capacity(expected_insts), ..Code::default() };
    for locals in body.get_locals_reader()? {
        let (count, ty) = locals?;
        code.regs.extend(std::iter::repeat_n(value_type(ty), count as usize));
    }
    let mut translator = Translator::new(declared, types, tags, code, &signature.results);
    let mut operators = body.get_operators_reader()?;
    let mut lines = lines.unwrap_or_default().iter();
    // Code that is over a limit is left unfinished, for the verifier to refuse.
    while !operators.eof() && translator.weight <= limits::WEIGHT && translator.code.regs.len() <= limits::REGISTERS {
        translator.line = lines.next().copied().unwrap_or(operators.original_position() as u32);
        operators.visit_operator(&mut translator)?;
    }
    let Translator { mut code, labels, .. } = translator;
    code.insts.iter_mut().flat_map(Inst::targets_mut).for_each(|target| *target = labels[*target as usize]);
    Ok(code)
}

pub(super) fn constant(operator: &Operator) -> Option<Value> {
    match *operator {
        Operator::I32Const { value } => Some(value.into()),
        Operator::I64Const { value } => Some(value.into()),
        Operator::F32Const { value } => Some(Value::from_bits(Type::F32, value.bits().into())),
        Operator::F64Const { value } => Some(Value::from_bits(Type::F64, value.bits())),
        Operator::RefNull { .. } => Some(0_i32.into()),
        _ => None,
    }
}

macro_rules! visit_each {
    ($(@$proposal:ident $operator:ident $({ $($field:ident: $ty:ty),* })? => $method:ident $arity:tt)*) => {$(
        fn $method(&mut self $($(, $field: $ty)*)?) {
            self.visit(Operator::$operator $({ $($field),* })?)
        }
    )*};
}

struct Translator<'a> {
    declared: &'a Declarations,
    types: &'a [SignatureId],
    tags: &'a [TagId],
    results: &'a [Type],
    code: Code,
    weight: usize,
    line: u32,
    stack: Vec<Operand>,
    frames: Vec<Frame>,
    /// Outermost first.
    tries: Vec<OpenTry>,
    labels: Vec<Bci>,
    /// The temporary of each stack height and type.
    temporaries: Vec<[Option<Reg>; 5]>,
    /// How many stack entries stand for each local.
    pending: Vec<u32>,
    /// No entry below this height stands for a local.
    settled: usize,
    /// Whether the last instruction made the top of the stack, and no label follows it.
    fresh: bool,
    /// In unreachable code, how many frames were opened since it began.
    skipping: Option<usize>,
}

impl<'a> Translator<'a> {
    fn new(
        declared: &'a Declarations,
        types: &'a [SignatureId],
        tags: &'a [TagId],
        code: Code,
        results: &'a [Type],
    ) -> Translator<'a> {
        let pending = vec![0; code.regs.len()];
        let (stack, frames, labels, temporaries) = Default::default();
        let (line, settled, fresh, skipping) = (0, 0, false, None);
        let mut translator = Translator {
            declared,
            types,
            tags,
            results,
            code,
            weight: 0,
            line,
            stack,
            frames,
            tries: Vec::new(),
            labels,
            temporaries,
            pending,
            settled,
            fresh,
            skipping,
        };
        translator.open(0, results, false);
        translator
    }

    /// Inlined into each method of the visitor, where the match is decided when the VM is built. These few operators
    /// are half of all code.
    #[inline(always)]
    fn visit(&mut self, operator: Operator) {
        match operator {
            _ if self.skipping.is_some() => self.skip(&operator),
            Operator::LocalGet { local_index } => self.push(Operand::Reg(Reg(local_index))),
            Operator::LocalSet { local_index } => self.set_local(Reg(local_index)),
            Operator::LocalTee { local_index } => {
                self.set_local(Reg(local_index));
                self.push(Operand::Reg(Reg(local_index)));
            }
            Operator::I32Const { value } => self.push(Operand::Const(value.into())),
            _ => self.operator(&operator),
        }
    }

    fn skip(&mut self, operator: &Operator) {
        if let Some(depth) = &mut self.skipping {
            match operator {
                Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. } => *depth += 1,
                Operator::TryTable { .. } | Operator::Try { .. } => *depth += 1,
                Operator::End | Operator::Delegate { .. } if *depth > 0 => *depth -= 1,
                Operator::Delegate { relative_depth } => self.delegate(*relative_depth),
                Operator::Catch { tag_index } if *depth == 0 => self.clause(Some(*tag_index)),
                Operator::CatchAll if *depth == 0 => self.clause(None),
                Operator::End => self.end(),
                Operator::Else if *depth == 0 => self.otherwise(),
                _ => {}
            }
        }
    }

    fn operator(&mut self, operator: &Operator) {
        match *operator {
            Operator::Nop | Operator::AtomicFence { .. } => {}
            Operator::Drop => drop(self.pop()),
            Operator::GlobalGet { global_index } => {
                let ty = self.declared.globals[global_index as usize].initial.ty();
                self.produce(ty, |dst| Inst::GlobalGet { dst, global: GlobalId(global_index) });
            }
            Operator::GlobalSet { global_index } => {
                let value = self.pop();
                self.emit(Inst::GlobalSet { global: GlobalId(global_index), value });
            }
            Operator::Select | Operator::TypedSelect { .. } => {
                let (cond, b, a) = (self.pop(), self.pop(), self.pop());
                self.produce(self.code.type_of(a), |dst| Inst::Select { dst, operands: Box::new([cond, a, b]) });
            }
            Operator::RefIsNull => self.unary(UnaryOp::I32Eqz),
            Operator::RefFunc { function_index } => {
                self.produce(Type::I32, |dst| Inst::Ref { dst, method: MethodId(function_index) });
            }
            Operator::Call { function_index } => self.call(Callee::Direct(MethodId(function_index))),
            Operator::ReturnCall { function_index } => self.tail_call(Callee::Direct(MethodId(function_index))),
            Operator::CallIndirect { type_index, table_index } => {
                let callee = self.pop_indirect_callee(type_index, table_index);
                self.call(callee);
            }
            Operator::ReturnCallIndirect { type_index, table_index } => {
                let callee = self.pop_indirect_callee(type_index, table_index);
                self.tail_call(callee);
            }

            Operator::TryTable { ref try_table } => self.open_try_table(try_table),
            Operator::Throw { tag_index } => self.throw(tag_index),
            Operator::ThrowRef => self.throw_ref(),
            Operator::Try { blockty } => self.open_try(blockty, Handlers::Body),
            Operator::Catch { tag_index } => self.clause(Some(tag_index)),
            Operator::CatchAll => self.clause(None),
            Operator::Delegate { relative_depth } => self.delegate(relative_depth),
            Operator::Rethrow { relative_depth } => self.rethrow(relative_depth),

            Operator::Block { blockty } => {
                let (params, results) = self.block_type(blockty);
                self.open(params.len(), results, false);
            }
            Operator::Loop { blockty } => self.open_loop(self.block_type(blockty).0),
            Operator::If { blockty } => self.open_if(blockty),
            Operator::Else => self.otherwise(),
            Operator::End => self.end(),
            Operator::Br { relative_depth } => {
                self.branch(relative_depth);
                self.skipping = Some(0);
            }
            Operator::BrIf { relative_depth } => self.branch_if(relative_depth),
            Operator::BrTable { ref targets } => {
                let depths = targets.targets().map(|depth| depth.expect("validation has read it"));
                self.branch_table(&depths.chain([targets.default()]).collect::<Vec<u32>>());
                self.skipping = Some(0);
            }
            Operator::Return => {
                self.ret();
                self.skipping = Some(0);
            }
            Operator::Unreachable => {
                self.emit(Inst::Unreachable);
                self.skipping = Some(0);
            }

            Operator::MemorySize { .. } => self.builtin(Builtin::MemorySize, [0, 0]),
            Operator::MemoryGrow { .. } => self.builtin(Builtin::MemoryGrow, [0, 0]),
            Operator::MemoryCopy { .. } => self.builtin(Builtin::MemoryCopy, [0, 0]),
            Operator::MemoryFill { .. } => self.builtin(Builtin::MemoryFill, [0, 0]),
            Operator::MemoryInit { data_index, .. } => self.builtin(Builtin::MemoryInit, [data_index, 0]),
            Operator::DataDrop { data_index } => self.builtin(Builtin::DataDrop, [data_index, 0]),
            Operator::TableSize { table } => self.builtin(Builtin::TableSize, [table, 0]),
            Operator::TableGrow { table } => self.builtin(Builtin::TableGrow, [table, 0]),
            Operator::TableGet { table } => self.builtin(Builtin::TableGet, [table, 0]),
            Operator::TableSet { table } => self.builtin(Builtin::TableSet, [table, 0]),
            Operator::TableFill { table } => self.builtin(Builtin::TableFill, [table, 0]),
            Operator::TableCopy { dst_table, src_table } => self.builtin(Builtin::TableCopy, [dst_table, src_table]),
            Operator::TableInit { elem_index, table } => self.builtin(Builtin::TableInit, [table, elem_index]),
            Operator::ElemDrop { elem_index } => self.builtin(Builtin::ElemDrop, [elem_index, 0]),
            _ => self.table_operator(operator),
        }
    }

    /// An operator that has a row of the same name in the instruction table, or a constant.
    fn table_operator(&mut self, operator: &Operator) {
        macro_rules! dispatch {
            (
                unary { $($unary:ident $_1:literal $_2:ident -> $_3:ident;)* }
                binary { $($binary:ident $_4:literal $_5:ident -> $_6:ident;)* }
                load { $($load:ident $_7:literal $_8:ident -> $_9:ident;)* }
                store { $($store:ident $_10:literal $_11:ident -> $_12:ident;)* }
                builtin $_13:tt
            ) => {
                match operator {
                    $(Operator::$unary => self.unary(UnaryOp::$unary),)*
                    $(Operator::$binary => self.binary(BinaryOp::$binary),)*
                    $(Operator::$load { memarg } => self.load(LoadOp::$load, memarg.offset as u32),)*
                    $(Operator::$store { memarg } => self.store(StoreOp::$store, memarg.offset as u32),)*
                    _ if self.atomic(operator) => {}
                    _ => self.push(Operand::Const(constant(operator).expect("validation refuses other operators"))),
                }
            };
        }
        crate::with_instruction_table!(dispatch);
    }

    fn unary(&mut self, op: UnaryOp) {
        let a = self.pop();
        self.produce(op.result(), |dst| Inst::Unary { op, dst, a });
    }

    fn binary(&mut self, op: BinaryOp) {
        let (b, a) = (self.pop(), self.pop());
        self.produce(op.result(), |dst| Inst::Binary { op, dst, a, b });
    }

    fn load(&mut self, op: LoadOp, offset: u32) {
        let address = self.pop();
        self.produce(op.ty(), |dst| Inst::Load { op, dst, address, offset });
    }

    fn store(&mut self, op: StoreOp, offset: u32) {
        let (value, address) = (self.pop(), self.pop());
        self.emit(Inst::Store { op, address, offset, value });
    }

    fn builtin(&mut self, op: Builtin, items: [u32; 2]) {
        let args = self.pop_many(op.operands()).into();
        if op.has_result() {
            self.produce(Type::I32, |dst| Inst::Builtin { op, items, dst: Some(dst), args });
        } else {
            self.emit(Inst::Builtin { op, items, dst: None, args });
        }
    }

    fn pop_indirect_callee(&mut self, type_index: u32, table_index: u32) -> Callee {
        Callee::Indirect { table: TableId(table_index), index: self.pop(), signature: self.types[type_index as usize] }
    }

    fn call(&mut self, callee: Callee) {
        let signature = self.declared.signature_of_callee(callee);
        let args = self.pop_many(signature.params.len());
        let dsts: Vec<Reg> = signature.results.iter().map(|&ty| self.push_temporary(ty)).collect();
        let fresh = dsts.len() == 1;
        self.emit_throwing(Inst::Call(Box::new(Call { callee, args, dsts, kind: CallKind::Plain })));
        self.fresh = fresh;
    }

    fn tail_call(&mut self, callee: Callee) {
        let args = self.pop_many(self.declared.signature_of_callee(callee).params.len());
        self.emit(Inst::Call(Box::new(Call { callee, args, dsts: Vec::new(), kind: CallKind::Tail })));
        self.skipping = Some(0);
    }

    fn set_local(&mut self, local: Reg) {
        let (fresh, src) = (self.fresh, self.pop());
        if self.pending[local.index()] > 0 {
            self.settle();
        } else if let (true, Some(dst)) = (fresh, self.code.insts.last_mut().and_then(Inst::def_mut)) {
            *dst = local;
            return;
        }
        self.emit(Inst::Move { dst: local, src });
    }
}

impl<'a> wasmparser::VisitOperator<'a> for Translator<'_> {
    type Output = ();

    fn simd_visitor(&mut self) -> Option<&mut dyn wasmparser::VisitSimdOperator<'a, Output = ()>> {
        Some(self)
    }

    wasmparser::for_each_visit_operator!(visit_each);
}
