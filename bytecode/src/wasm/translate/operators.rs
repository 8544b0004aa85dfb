//! What each operator becomes.

use super::state::{Handlers, Translator};
use crate::wasm::constant;
use crate::{
    BinaryOp, Builtin, Call, CallKind, Callee, Error, GlobalId, Inst, LoadOp, MethodId, Operand, Reg, StoreOp, TableId,
    Type, UnaryOp, limits,
};
use wasmparser::{ConstExpr, Operator};

macro_rules! visit_each {
    ($(@$proposal:ident $operator:ident $({ $($field:ident: $ty:ty),* })? => $method:ident $arity:tt)*) => {$(
        fn $method(&mut self $($(, $field: $ty)*)?) {
            let unary = const { UnaryOp::named(stringify!($operator)) };
            let binary = const { BinaryOp::named(stringify!($operator)) };
            self.visit(Operator::$operator $({ $($field),* })?, unary, binary)
        }
    )*};
}

impl Translator<'_> {
    /// Inlined into each method of the visitor, where the match is decided when the VM is built. These few operators
    /// are most of all code. `unary` and `binary` are the row that has the operator's name, if there is one.
    #[inline(always)]
    fn visit(&mut self, operator: Operator, unary: Option<UnaryOp>, binary: Option<BinaryOp>) {
        match operator {
            _ if self.skipping.is_some() => self.skip(&operator),
            _ if let Some(op) = unary => self.unary(op),
            _ if let Some(op) = binary => self.binary(op),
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

    /// In unreachable code, only looks for where it ends.
    fn skip(&mut self, operator: &Operator) {
        let Some(depth) = &mut self.skipping else { return };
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
            Operator::Select => self.select(self.code.type_of(self.stack[self.stack.len() - 2])),
            Operator::TypedSelect { ty } => self.select(self.spaces.value_type(ty)),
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

            Operator::CallRef { type_index } => {
                let callee = Callee::Reference { method: self.pop(), signature: self.spaces.signature(type_index) };
                self.call(callee);
            }
            Operator::ReturnCallRef { type_index } => {
                let callee = Callee::Reference { method: self.pop(), signature: self.spaces.signature(type_index) };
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
                self.open(params.len(), &results, false);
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

    /// A load or a store, which has a row of the same name in the instruction table; an atomic access; an operator on
    /// references; or a constant.
    fn table_operator(&mut self, operator: &Operator) {
        macro_rules! dispatch {
            (
                unary $_1:tt
                binary $_2:tt
                load { $($load:ident $_3:literal $_4:ident -> $_5:ident;)* }
                store { $($store:ident $_6:literal $_7:ident -> $_8:ident;)* }
                builtin $_9:tt
            ) => {
                match operator {
                    $(Operator::$load { memarg } => self.load(LoadOp::$load, memarg.offset as u32),)*
                    $(Operator::$store { memarg } => self.store(StoreOp::$store, memarg.offset as u32),)*
                    _ if self.atomic(operator) => {}
                    _ if self.reference_operator(operator) => {}
                    _ => self.push(Operand::Const(constant::literal(operator))),
                }
            };
        }
        crate::with_instruction_table!(dispatch);
    }

    /// Leaves the expression's value on the stack.
    pub fn constant_expression(&mut self, expression: &ConstExpr) -> Result<(), Error> {
        let mut operators = expression.get_operators_reader();
        while !operators.is_end_then_eof() {
            operators.visit_operator(self)?;
            limits::check("instructions that make a module's first objects", self.weight, limits::WEIGHT)
                .map_err(Error::new)?;
        }
        Ok(())
    }

    fn select(&mut self, ty: Type) {
        let cond = self.pop();
        let b = self.pop();
        let a = self.pop();
        self.produce(ty, |dst| Inst::Select { dst, operands: Box::new([cond, a, b]) });
    }

    pub(super) fn unary(&mut self, op: UnaryOp) {
        let a = self.pop();
        self.produce(op.result(), |dst| Inst::Unary { op, dst, a });
    }

    fn binary(&mut self, op: BinaryOp) {
        let b = self.pop();
        let a = self.pop();
        self.produce(op.result(), |dst| Inst::Binary { op, dst, a, b });
    }

    pub(super) fn load(&mut self, op: LoadOp, offset: u32) {
        let address = self.pop();
        self.produce(op.ty(), |dst| Inst::Load { op, dst, address, offset });
    }

    pub(super) fn store(&mut self, op: StoreOp, offset: u32) {
        let value = self.pop();
        let address = self.pop();
        self.emit(Inst::Store { op, address, offset, value });
    }

    pub fn builtin(&mut self, op: Builtin, items: [u32; 2]) {
        let args = self.pop_many(op.operands()).into();
        if let Some(ty) = self.declared.builtin_result(op, items) {
            self.produce(ty, |dst| Inst::Builtin { op, items, dst: Some(dst), args });
        } else {
            self.emit(Inst::Builtin { op, items, dst: None, args });
        }
    }

    fn pop_indirect_callee(&mut self, type_index: u32, table_index: u32) -> Callee {
        Callee::Indirect {
            table: TableId(table_index),
            index: self.pop(),
            signature: self.spaces.signature(type_index),
        }
    }

    fn call(&mut self, callee: Callee) {
        let signature = self.declared.signature_of_callee(callee);
        let args = self.pop_many(signature.params.len());
        let dsts: Vec<Reg> = signature.results.iter().map(|&ty| self.push_temporary(ty)).collect();
        let fresh = dsts.len() == 1;
        self.emit_throwing(Inst::Call(Box::new(Call { callee, args, dsts, kind: CallKind::Plain })));
        self.fresh = fresh;
    }

    pub fn tail_call(&mut self, callee: Callee) {
        let args = self.pop_many(self.declared.signature_of_callee(callee).params.len());
        self.emit(Inst::Call(Box::new(Call { callee, args, dsts: Vec::new(), kind: CallKind::Tail })));
        self.skipping = Some(0);
    }

    fn set_local(&mut self, local: Reg) {
        let was_just_made = self.fresh;
        let src = self.pop();
        if self.pending[local.index()] > 0 {
            self.settle();
        } else if was_just_made && let Some([dst]) = self.code.insts.last_mut().map(Inst::defs_mut) {
            // The instruction that made the value can write the local itself.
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
