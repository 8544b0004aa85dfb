//! Calls: through a cell, through a table, guarded, and inlined. `reprise_abi` describes the convention.

use super::{Frame, Generator, code_of, ir_type};
use crate::ExitReason;
use crate::fault::Miscompile;
use crate::plan::{CallPlan, ScopeId};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, MemFlagsData, Value, types};
use cranelift_codegen::isa::CallConv;
use reprise_abi::{Cell, Helper, REGISTER_ARGS, Slot, TableView, Trap, offset};
use reprise_bytecode::{Call, Callee, MethodId, Operand, SignatureId, TableId, Type};
use std::mem::offset_of;

/// The integer type that a value travels as.
fn carrier(ty: ir::Type) -> ir::Type {
    ty.as_int()
}

fn signature_of(params: impl Iterator<Item = ir::Type>, result: Option<ir::Type>) -> ir::Signature {
    let params = [types::I64].into_iter().chain(params.take(REGISTER_ARGS).map(carrier));
    let returns = result.into_iter().map(carrier).map(AbiParam::new).collect();
    ir::Signature { params: params.map(AbiParam::new).collect(), returns, call_conv: CallConv::SystemV }
}

pub(super) fn native_signature(params: &[Type], results: &[Type]) -> ir::Signature {
    signature_of(params.iter().copied().map(ir_type), results.first().copied().map(ir_type))
}

/// A cell, as a base and a displacement.
type CellAddress = (Value, i32);

impl Generator<'_> {
    pub(super) fn call(&mut self, call: &Call) {
        let Frame { scope, analysis, bci, .. } = self.frame;
        let args = self.values(&call.args);
        let types: Vec<Type> = call.dsts.iter().map(|dst| analysis.unit.code.regs[dst.index()]).collect();
        let results = match (call.callee, scope.calls.get(&bci)) {
            (Callee::Direct(callee), plan) => {
                self.call_target(callee, plan.and_then(|plan| plan.targets[0].1), &args, &types)
            }
            (Callee::Indirect { table, index, signature }, plan) => {
                let reference = self.table_entry(table, index);
                match plan {
                    Some(plan) => self.call_guarded(plan, reference, signature, &args, &types),
                    None => self.call_reference(reference, signature, &args, &types),
                }
            }
        };
        call.dsts.iter().zip(results).for_each(|(&dst, result)| self.define(dst, result));
    }

    fn call_target(
        &mut self,
        callee: MethodId,
        inlined: Option<ScopeId>,
        args: &[Value],
        results: &[Type],
    ) -> Vec<Value> {
        match inlined {
            Some(scope) => self.inline(scope, args.to_vec(), results),
            None => self.call_cell((self.ctx, offset::cell(self.request.method_number(callee).into())), args, results),
        }
    }

    fn inline(&mut self, scope: ScopeId, mut args: Vec<Value>, results: &[Type]) -> Vec<Value> {
        let (scope, continuation) = (&self.plan.scopes[scope], self.merge_block(results));
        let live = if scope.has_guards { self.frame.analysis.live_across(self.frame.bci) } else { Vec::new() };
        let state = self.frame_state(live);
        self.callers.push(state);
        let inner = Frame::new(&mut self.builder, scope, Some(continuation));
        let outer = std::mem::replace(&mut self.frame, inner);
        if self.miscompiles(Miscompile::Inline) {
            self.swap_two_alike(&mut args);
        }
        self.locate(0);
        self.enter(&args);
        self.frame = outer;
        self.callers.pop();
        self.merge(continuation)
    }

    fn merge_block(&mut self, results: &[Type]) -> ir::Block {
        let block = self.builder.create_block();
        for &ty in results {
            self.builder.append_block_param(block, ir_type(ty));
        }
        block
    }

    fn merge(&mut self, block: ir::Block) -> Vec<Value> {
        self.begin(block);
        self.locate(self.frame.bci);
        self.builder.block_params(block).to_vec()
    }

    fn table_entry(&mut self, table: TableId, index: Operand) -> Value {
        let limits = self.request.declarations.tables[table.index()].limits;
        let (view, fixed) = (offset::table(self.request.table_number(table)), limits.max == Some(limits.min));
        let (index, links) = (self.value(index), self.regions.links);
        let length = match fixed {
            true => self.int32(limits.min),
            false => self.builder.ins().load(types::I32, links, self.ctx, view + offset_of!(TableView, len) as i32),
        };
        let outside = self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, index, length);
        self.builder.ins().trapnz(outside, code_of(Trap::UndefinedElement));
        let entries =
            self.builder.ins().load(types::I64, links, self.ctx, view + offset_of!(TableView, entries) as i32);
        let entry = self.element(entries, index, size_of::<u32>());
        self.builder.ins().load(types::I32, links, entry, 0)
    }

    /// `base + index * size`, for a size that is a power of two.
    pub(super) fn element(&mut self, base: Value, index: Value, size: usize) -> Value {
        let index = self.builder.ins().uextend(types::I64, index);
        let distance = self.builder.ins().ishl_imm_u(index, i64::from(size.ilog2()));
        self.builder.ins().iadd(base, distance)
    }

    fn call_guarded(
        &mut self,
        plan: &CallPlan,
        reference: Value,
        signature: SignatureId,
        args: &[Value],
        results: &[Type],
    ) -> Vec<Value> {
        let done = self.merge_block(results);
        for &(target, inlined) in &plan.targets {
            let (hit, miss) = (self.builder.create_block(), self.builder.create_block());
            let expected = self.int32(self.request.method_number(target).reference());
            let found = if self.miscompiles(Miscompile::Guard) { expected } else { reference };
            let same = self.builder.ins().icmp(IntCC::Equal, found, expected);
            self.builder.ins().brif(same, hit, &[], miss, &[]);
            self.begin(hit);
            let values = self.call_target(target, inlined, args, results);
            self.jump_with(done, &values);
            self.begin(miss);
        }
        if plan.closed {
            let otherwise = self.builder.current_block().expect("a block was begun");
            self.builder.set_cold_block(otherwise);
            self.deoptimise(ExitReason::UnseenTarget, None);
        } else {
            let values = self.call_reference(reference, signature, args, results);
            self.jump_with(done, &values);
        }
        self.merge(done)
    }

    fn call_reference(
        &mut self,
        reference: Value,
        signature: SignatureId,
        args: &[Value],
        results: &[Type],
    ) -> Vec<Value> {
        const _: () = assert!(size_of::<Cell>().is_power_of_two());
        self.builder.ins().trapz(reference, code_of(Trap::UninitializedElement));
        let (cell, null) = (self.element(self.ctx, reference, size_of::<Cell>()), offset::cell(Slot::NULL));
        let found =
            self.builder.ins().load(types::I32, self.regions.links, cell, null + offset_of!(Cell, signature) as i32);
        let wrong =
            self.builder.ins().icmp_imm_u(IntCC::NotEqual, found, i64::from(self.request.signature_number(signature)));
        self.builder.ins().trapnz(wrong, code_of(Trap::SignatureMismatch));
        self.count_target(reference);
        self.call_cell((cell, null), args, results)
    }

    fn call_cell(&mut self, cell: CellAddress, args: &[Value], results: &[Type]) -> Vec<Value> {
        let args = self.hand_over(args, REGISTER_ARGS);
        let first = self.call_native(cell, &args, results.first().copied().map(ir_type));
        self.receive(first.as_slice(), results)
    }

    pub(super) fn call_helper(&mut self, helper: Helper, args: &[Value], result: Option<ir::Type>) -> Option<Value> {
        self.call_native((self.ctx, offset::cell(helper.into())), args, result)
    }

    fn call_native(&mut self, (cell, offset): CellAddress, args: &[Value], result: Option<ir::Type>) -> Option<Value> {
        let signature = signature_of(args.iter().map(|&arg| self.type_of(arg)), result);
        let known = self.signatures.iter().find(|(other, _)| *other == signature).map(|&(_, known)| known);
        let signature = known.unwrap_or_else(|| {
            let new = self.builder.import_signature(signature.clone());
            self.signatures.push((signature, new));
            new
        });
        let entry =
            self.builder.ins().load(types::I64, self.regions.links, cell, offset + offset_of!(Cell, entry) as i32);
        let call = self.builder.ins().call_indirect(signature, entry, &[&[self.ctx], args].concat());
        self.builder.inst_results(call).first().copied()
    }

    /// Returns the first `in_registers` values as integers, and puts the others in their transfer slots.
    pub(super) fn hand_over(&mut self, values: &[Value], in_registers: usize) -> Vec<Value> {
        values
            .iter()
            .enumerate()
            .skip(in_registers)
            .for_each(|(index, &value)| self.write_state(offset::transfer(index), value));
        values.iter().take(in_registers).map(|&value| self.reinterpret(value, carrier(self.type_of(value)))).collect()
    }

    /// The reverse of [`Generator::hand_over`].
    pub(super) fn receive(&mut self, in_registers: &[Value], types: &[Type]) -> Vec<Value> {
        let receive = |(index, &ty): (usize, &Type)| match in_registers.get(index) {
            Some(&value) => self.reinterpret(value, ir_type(ty)),
            None => self.read_state(ir_type(ty), offset::transfer(index)),
        };
        types.iter().enumerate().map(receive).collect()
    }

    fn reinterpret(&mut self, value: Value, ty: ir::Type) -> Value {
        if self.type_of(value) == ty { value } else { self.builder.ins().bitcast(ty, MemFlagsData::new(), value) }
    }
}
