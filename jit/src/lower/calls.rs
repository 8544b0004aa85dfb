//! Calls, and the two sides of the calling convention that `reprise_abi` describes.

use super::signatures::{VECTOR, clif_type, first_word, signature, with_handler};
use super::{Lowering, Values};
use crate::locations::code_of;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use reprise_abi::heap::Range;
use reprise_abi::{Cell, Helper, REGISTER_ARGS, Slot, TableView, Trap, offset};
use reprise_bytecode::{MethodId, SignatureId, TableId, Type, word_types};
use reprise_ir::{Graph, Inst, Op};
use std::mem::offset_of;

#[derive(Clone, Copy)]
pub(super) struct CellAddress {
    base: clif::Value,
    offset: i32,
}

impl Lowering<'_> {
    pub(super) fn receive_params(&mut self) {
        let params = &self.graph[Graph::ENTRY].params;
        let types: Vec<Type> = params.iter().map(|&param| self.graph.type_of(param)).collect();
        let received = self.receive(&self.arguments.clone(), &types);
        for (&param, value) in params.iter().zip(received) {
            self.values[param] = Some(value);
        }
    }

    pub(super) fn method_cell(&mut self, callee: MethodId) -> CellAddress {
        CellAddress { base: self.ctx(), offset: offset::cell(self.request.method_number(callee).into()) }
    }

    pub(super) fn table_entry(&mut self, table: TableId, index: clif::Value) -> clif::Value {
        let limits = self.request.declarations.tables[table.index()].limits;
        let view = offset::table(self.request.table_number(table));
        let links = self.regions.links;
        let ctx = self.ctx();
        let length = if limits.max == Some(limits.min) {
            self.int32(limits.min)
        } else {
            self.builder.ins().load(types::I32, links, ctx, view + offset_of!(TableView, len) as i32)
        };
        let outside = self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, index, length);
        self.builder.ins().trapnz(outside, code_of(Trap::UndefinedElement));
        let entries = self.builder.ins().load(types::I64, links, ctx, view + offset_of!(TableView, entries) as i32);
        let entry = self.element(entries, index, size_of::<u32>());
        self.builder.ins().load(types::I32, links, entry, 0)
    }

    /// The verifier has checked the signature of a typed reference.
    pub(super) fn referenced_cell(&mut self, call: Inst, expected: SignatureId, reference: clif::Value) -> CellAddress {
        let lookup = self.graph.producer(self.graph.args(call)[0]);
        if lookup.is_none_or(|lookup| self.graph[lookup].op != Op::Callee) {
            self.locate(self.graph.lookup_site(call));
            self.builder.ins().trapz(reference, code_of(Trap::UninitializedElement));
            let fits = self.has_signature(reference, self.request.signature_numbers(expected));
            self.builder.ins().trapz(fits, code_of(Trap::SignatureMismatch));
            self.locate(self.graph[call].site);
        }
        self.cell_of(reference)
    }

    pub(super) fn has_signature(&mut self, reference: clif::Value, signatures: Range) -> clif::Value {
        let cell = self.cell_of(reference);
        let found = self.read_cell(cell, types::I32, offset_of!(Cell, signature));
        self.is_in_range(found, signatures)
    }

    /// A reference is the index of its method's cell, counted from the cell of the null reference.
    fn cell_of(&mut self, reference: clif::Value) -> CellAddress {
        let ctx = self.ctx();
        CellAddress { base: self.element(ctx, reference, size_of::<Cell>()), offset: offset::cell(Slot::NULL) }
    }

    pub(super) fn call(&mut self, cell: CellAddress, args: &[clif::Value], results: &[Type]) -> Values {
        let in_registers = self.hand_over(args, REGISTER_ARGS);
        let first = self.call_cell(cell, &in_registers, first_word(results));
        self.receive(first.as_slice(), results)
    }

    pub(super) fn tail_call(&mut self, cell: CellAddress, args: &[clif::Value]) {
        let in_registers = self.hand_over(args, REGISTER_ARGS);
        let entry = self.read_cell(cell, types::I64, offset_of!(Cell, entry));
        self.jump_to(entry, in_registers);
    }

    /// Drops this body's frame, and jumps to an entry.
    fn jump_to(&mut self, entry: clif::Value, mut args: Values) {
        let result = self.builder.func.signature.returns.first().map(|result| result.value_type);
        let convention = self.builder.func.signature.call_conv;
        let signature = self.import_signature(signature(convention, args.iter().map(|&arg| self.type_of(arg)), result));
        args.insert(0, self.ctx());
        self.builder.ins().return_call_indirect(signature, entry, &args);
    }

    /// Ends a body whose method the interpreter has run to its end. If that was a tail call to native code, the
    /// interpreter has left it in the context, since this frame must go first.
    pub(super) fn return_from_interpreter(&mut self, result: Option<clif::Value>) {
        if !self.may_be_left_a_tail_call {
            self.builder.ins().return_(result.as_slice());
            return;
        }
        let is_first = self.left_tail_call.is_none();
        let makes_call = *self.left_tail_call.get_or_insert_with(|| self.builder.create_block());
        let returns = self.builder.create_block();
        let entry = self.read_context(types::I64, offset::TAIL_CALL);
        self.builder.ins().brif(entry, makes_call, &[], returns, &[]);
        self.begin(returns, true);
        self.builder.ins().return_(result.as_slice());
        if is_first {
            self.begin(makes_call, true);
            self.make_left_tail_call();
        }
    }

    fn make_left_tail_call(&mut self) {
        let entry = self.read_context(types::I64, offset::TAIL_CALL);
        let none = self.builder.ins().iconst(types::I64, 0);
        self.write_context(offset::TAIL_CALL, none);
        let args = self.receive(&[], &[Type::I64; REGISTER_ARGS]);
        self.jump_to(entry, args);
    }

    pub(super) fn call_helper(
        &mut self,
        helper: Helper,
        args: &[clif::Value],
        result: Option<clif::Type>,
    ) -> Option<clif::Value> {
        let cell = CellAddress { base: self.ctx(), offset: offset::cell(helper.into()) };
        self.call_cell(cell, args, result)
    }

    fn call_cell(
        &mut self,
        cell: CellAddress,
        args: &[clif::Value],
        result: Option<clif::Type>,
    ) -> Option<clif::Value> {
        let isa = self.request.target.architecture.isa();
        let mut signature = signature(isa.convention, args.iter().map(|&arg| self.type_of(arg)), result);
        if self.handler.is_some() {
            signature = with_handler(signature, isa);
        }
        let signature = self.import_signature(signature);
        let safepoint = self.safepoint.take();
        if let Some(safepoint) = safepoint {
            self.before_safepoint(safepoint);
        }
        let entry = self.read_cell(cell, types::I64, offset_of!(Cell, entry));
        let mut all_args = Values::from_slice(args);
        all_args.insert(0, self.ctx());
        let (call, result) = match self.handler {
            Some(handler) => self.call_with_handler(signature, entry, &all_args, handler),
            None => {
                let call = self.builder.ins().call_indirect(signature, entry, &all_args);
                (call, self.builder.func.dfg.inst_results(call).first().copied())
            }
        };
        if let Some(safepoint) = safepoint {
            self.add_stack_map(safepoint, call);
            self.after_safepoint(safepoint);
        }
        result
    }

    fn read_cell(&mut self, cell: CellAddress, ty: clif::Type, field: usize) -> clif::Value {
        self.builder.ins().load(ty, self.regions.links, cell.base, cell.offset + field as i32)
    }

    fn import_signature(&mut self, signature: clif::Signature) -> clif::SigRef {
        let imported = &self.builder.func.dfg.signatures;
        if let Some(&known) = self.signatures.iter().find(|&&known| imported[known] == signature) {
            return known;
        }
        let new = self.builder.import_signature(signature);
        self.signatures.push(new);
        new
    }

    /// Returns the first `registers` words of the values as integers, and puts the others in their transfer slots.
    pub(super) fn hand_over(&mut self, values: &[clif::Value], registers: usize) -> Values {
        let mut words = Values::new();
        for &value in values {
            if self.type_of(value) == VECTOR {
                words.extend(self.split(value));
            } else {
                words.push(value);
            }
        }
        let mut in_registers = Values::new();
        for (index, value) in words.into_iter().enumerate() {
            if index < registers {
                in_registers.push(self.reinterpret(value, self.type_of(value).as_int()));
            } else {
                self.write_context(offset::transfer(index), value);
            }
        }
        in_registers
    }

    /// The reverse of [`Lowering::hand_over`].
    pub(super) fn receive(&mut self, in_registers: &[clif::Value], types: &[Type]) -> Values {
        let mut words = Values::new();
        for (index, ty) in word_types(types).enumerate() {
            words.push(match in_registers.get(index) {
                Some(&value) => self.reinterpret(value, clif_type(ty)),
                None => self.read_context(clif_type(ty), offset::transfer(index)),
            });
        }
        let mut values = Values::new();
        let mut next = 0;
        for &ty in types {
            values.push(if ty == Type::V128 { self.join(words[next], words[next + 1]) } else { words[next] });
            next += ty.words().len();
        }
        values
    }

    fn reinterpret(&mut self, value: clif::Value, ty: clif::Type) -> clif::Value {
        if self.type_of(value) == ty { value } else { self.builder.ins().bitcast(ty, MemFlagsData::new(), value) }
    }
}
