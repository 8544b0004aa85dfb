//! From our IR to Cranelift's, block by block. Nothing is decided here: each operation has one translation.
//!
//! This is where the machine comes in. An operation on a global, a table or a method becomes an access through the
//! context pointer, as `reprise_abi` lays it out.

mod allocation;
mod branches;
mod calls;
mod exceptions;
mod homes;
mod memory;
mod nans;
mod numeric;
mod objects;
mod probes;
mod references;
mod regions;
mod signatures;
mod vector;

use crate::body::Exit;
use crate::locations::code_of;
use crate::observer::Observer;
use crate::phase::Phase;
use crate::request::Request;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, Function, InstBuilder, MemFlagsData, SourceLoc, types};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use homes::{ReferenceSlots, References};
use regions::{LastAccess, Regions};
use reprise_abi::{FIXED_CONTEXT, Site, Trap, offset};
use reprise_bytecode::{ObjectOp, Reg, Type, V128};
use reprise_ir::{Block, Constant, Edge, Graph, Inst, Op, Table, Value};
use signatures::{body_signature, clif_type};
use smallvec::SmallVec;
use std::collections::BTreeMap;

type Values = SmallVec<[clif::Value; 4]>;

/// What a body needs to know of its function.
pub struct Lowered {
    /// Of its guards.
    pub exits: Vec<Exit>,
    pub reference_slots: ReferenceSlots,
}

/// Fills an empty function.
pub fn lower(
    request: &Request,
    graph: &Graph,
    function: &mut Function,
    isa: &dyn TargetIsa,
    observer: &mut Observer,
) -> Lowered {
    function.signature = body_signature(request);
    // Locations are stored relative to this. Were it an OSR entry's, the site before would come out as "none".
    function.params.ensure_base_srcloc(SourceLoc::new(0));

    let mut context = FunctionBuilderContext::new();
    let mut lowering = Lowering::new(request, graph, FunctionBuilder::new(function, &mut context));
    let blocks = graph.blocks();
    for (index, &block) in blocks.iter().enumerate() {
        lowering.block(block);
        observer.block_lowered(index, blocks.len());
    }
    // Our IR is in SSA form already, so the builder has only a few variables to resolve, and sealing can wait until now.
    let Lowering { mut builder, exits, references, .. } = lowering;
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    observer.clif_boundary(Phase::Ilgen, function);
    observer.slots_assigned(|| references.slot_contents(graph));
    Lowered { exits, reference_slots: references.slots }
}

struct Lowering<'a> {
    request: &'a Request,
    graph: &'a Graph,
    builder: FunctionBuilder<'a>,
    /// What each of our blocks and values has become.
    blocks: Table<Block, Option<clif::Block>>,
    values: Table<Value, Option<clif::Value>>,
    /// The context pointer, and after it the other words that the body is called with.
    ctx_argument: clif::Value,
    arguments: Values,
    regions: Regions,
    last_access: LastAccess,
    last_access_before: Table<Block, LastAccess>,
    /// The registers of a frugal body.
    slots: BTreeMap<Reg, clif::StackSlot>,
    references: References,
    /// The instruction in hand, if the collector may run in it and its call is still to be made.
    safepoint: Option<Inst>,
    signatures: Vec<clif::SigRef>,
    /// Where an exception goes that comes out of the instruction in hand.
    handler: Option<&'a Edge>,
    /// Whether the interpreter may leave this body a tail call after a deoptimisation, and the block that makes it.
    may_be_left_a_tail_call: bool,
    left_tail_call: Option<clif::Block>,
    /// One for each `Deopt`, which passes its index here to the runtime.
    exits: Vec<Exit>,
}

impl<'a> Lowering<'a> {
    /// Gives the function its empty blocks.
    fn new(request: &'a Request, graph: &'a Graph, mut builder: FunctionBuilder<'a>) -> Lowering<'a> {
        let mut blocks = graph.by_block(None);
        let mut values = graph.by_value(None);
        let mut arguments = Values::new();
        for block in graph.blocks() {
            let label = builder.create_block();
            blocks[block] = Some(label);
            if block == Graph::ENTRY {
                builder.append_block_params_for_function_params(label);
                arguments = builder.block_params(label).into();
                continue;
            }
            for &param in &graph[block].params {
                values[param] = Some(builder.append_block_param(label, clif_type(graph.type_of(param))));
            }
        }
        let has_tail_calls = request.root().code.insts.iter().any(|inst| inst.is_tail_call());
        let has_classes = graph.insts().into_iter().any(|inst| graph[inst].op.class().is_some());
        Lowering {
            request,
            graph,
            regions: Regions::new(builder.func, has_classes),
            references: References::new(graph, &mut builder, request.options.passes.live_budget(&request.root().code)),
            safepoint: None,
            builder,
            blocks,
            values,
            ctx_argument: arguments.remove(0),
            arguments,
            last_access: LastAccess::Other,
            last_access_before: graph.by_block(LastAccess::Other),
            slots: BTreeMap::new(),
            signatures: Vec::new(),
            handler: None,
            may_be_left_a_tail_call: request.osr.is_none() && has_tail_calls,
            left_tail_call: None,
            exits: Vec::new(),
        }
    }

    /// Blocks must come in the graph's order, so that each value is made before it is used.
    fn block(&mut self, block: Block) {
        let graph = self.graph;
        self.begin(self.label(block), graph[block].cold);
        if block == Graph::ENTRY {
            self.locate_in_prologue();
            self.clear_reference_slots();
            self.receive_params();
        }
        self.locate(graph[graph.first(block)].site);
        for &param in &graph[block].params {
            self.define(param, self.values[param].expect("each parameter has a value"));
        }
        self.last_access = self.last_access_before[block];
        for inst in graph.insts_in(block) {
            if let Op::OsrGet { .. } = graph[inst].op {
                self.locate_in_prologue();
            } else {
                self.locate(graph[inst].site);
            }
            self.handler = graph.handler(inst);
            self.safepoint = graph[inst].op.effects().may_collect.then_some(inst);
            let results = self.inst(inst);
            for (ours, theirs) in graph.results(inst).zip(results) {
                self.define(ours, theirs);
            }
        }
        for edge in graph.edges(block) {
            self.last_access_before[edge.to] = self.last_access;
        }
    }

    /// Returns the results.
    fn inst(&mut self, inst: Inst) -> Values {
        let op = self.graph[inst].op;
        let args: Values = match op {
            // These read their arguments after the allocation.
            Op::Object(ObjectOp::StructNew(_) | ObjectOp::ArrayOf { .. }) | Op::Reserved(_) => Values::new(),
            _ => self.graph.args(inst).iter().map(|&arg| self.argument(op, arg)).collect(),
        };
        let mut results = Values::new();
        match op {
            Op::Unary(op) => results.push(self.unary(op, args[0])),
            Op::Binary(op) => results.push(self.binary(op, args[0], args[1])),
            Op::Vector(op) => results.push(self.vector(inst, op, &args)),
            Op::Select(_) => {
                let condition = self.condition(args[0]);
                results.push(self.builder.ins().select(condition, args[1], args[2]));
            }
            // Cranelift's optimiser does not look through a cast, not even one to the same type.
            Op::Opaque(ty) => results.push(self.builder.ins().bitcast(clif_type(ty), MemFlagsData::new(), args[0])),
            Op::Load { op, offset } => results.push(self.load(op, args[0], offset)),
            Op::Store { op, offset } => self.store(op, args[0], offset, args[1]),
            Op::GlobalGet(global) => results.push(self.read_global(global)),
            Op::GlobalConst(_) => {}
            Op::GlobalSet(global) => self.write_context(offset::global(self.request.global_number(global)), args[0]),
            Op::Ref(method) => results.push(self.int32(self.request.method_number(method).reference())),
            Op::Builtin { op, items } => results.extend(self.builtin(op, items, args)),
            Op::Object(op) => results.extend(self.object(inst, op, &args)),
            Op::InBounds(op) => results.extend(self.access_element(op, &args)),
            Op::Reserve { bytes, objects } => self.reserve(bytes, objects),
            Op::Reserved(op) => results.push(self.new_reserved(inst, op)),
            Op::Barrier(store) => self.barrier(store, &args),
            Op::Call(method) => {
                let cell = self.method_cell(method);
                results = self.call(cell, &args, &self.request.declarations.signature(method).results);
            }
            Op::TableEntry(table) => results.push(self.table_entry(table, args[0])),
            Op::Callee => {
                self.builder.ins().trapz(args[0], code_of(Trap::NullMethod));
                results.push(args[0]);
            }
            Op::CallRef(signature) => {
                let cell = self.referenced_cell(inst, signature, args[0]);
                results = self.call(cell, &args[1..], &self.request.declarations.signatures[signature.index()].results);
            }
            Op::Throw(tag) => self.throw(tag, &args),
            Op::ThrowRef(form) => self.throw_again(form, args[0]),
            Op::Catch { tag, gives } => results = self.catch(tag, gives),
            Op::OsrGet { reg, ty } => results.push(self.read_interpreted_frame(reg, ty)),
            Op::SlotGet { reg, ty } => results.push(self.read_slot(reg, ty)),
            Op::SlotSet { reg, ty } => self.write_slot(reg, ty, args[0]),
            Op::Probe(probe) => results.extend(self.probe(probe, &args)),
            Op::Jump => self.jump(&self.edges(inst)[0]),
            // The instruction before has taken care of the first edge.
            Op::IfThrew => self.jump(&self.edges(inst)[1]),
            Op::Branch { when } => self.branch(inst, when, args[0]),
            Op::Switch => self.switch(inst, args[0]),
            Op::Return => self.ret(&args),
            Op::TailCall(method) => {
                let cell = self.method_cell(method);
                self.tail_call(cell, &args);
            }
            Op::TailCallRef(signature) => {
                let cell = self.referenced_cell(inst, signature, args[0]);
                self.tail_call(cell, &args[1..]);
            }
            Op::Deopt { reason, counter } => self.deoptimise(inst, reason, counter),
            Op::Unreachable => {
                // The optimiser folds a block that only traps into its branch, which would then get the blame.
                self.builder.ins().sequence_point();
                self.builder.ins().trap(code_of(Trap::Unreachable));
            }
        }
        results
    }

    /// The context pointer. As an argument it holds a register all through the body, or is reloaded for each access.
    fn ctx(&mut self) -> clif::Value {
        if self.request.has_fixed_context() {
            self.builder.ins().iconst(types::I64, FIXED_CONTEXT as i64)
        } else {
            self.ctx_argument
        }
    }

    fn locate(&mut self, site: Site) {
        self.builder.set_srcloc(SourceLoc::new(site.0));
    }

    /// Taking the arguments, or the interpreter's frame, is the work of no instruction.
    fn locate_in_prologue(&mut self) {
        self.builder.set_srcloc(SourceLoc::default());
    }

    fn label(&self, block: Block) -> clif::Block {
        self.blocks[block].expect("a tidy graph has edges only to its own blocks")
    }

    /// Lays `block` out next, and goes on in it.
    fn begin(&mut self, block: clif::Block, cold: bool) {
        self.builder.switch_to_block(block);
        if cold {
            self.builder.set_cold_block(block);
        }
    }

    fn is_cold(&self) -> bool {
        self.builder.current_block().is_some_and(|block| self.builder.func.layout.is_cold(block))
    }

    fn value(&mut self, value: Value) -> clif::Value {
        let made = self.as_it_was_made(value);
        match self.inexact_floats(value) {
            Some(ty) => self.replace_nans(made, ty),
            None => made,
        }
    }

    /// A constant is made anew for each use, so that it holds no register in between. So is a `const` global.
    fn as_it_was_made(&mut self, value: Value) -> clif::Value {
        if let Some(constant) = self.graph.as_constant(value) {
            return self.constant(constant);
        }
        if let Some(global) = self.graph.as_global(value) {
            return self.read_global(global);
        }
        let value = self.graph.resolve(value);
        self.up_to_date(value).or(self.values[value]).expect("a value is made before it is used")
    }

    fn values(&mut self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn constant(&mut self, constant: Constant) -> clif::Value {
        let bits = constant.bits();
        match constant.ty() {
            Type::I32 | Type::I64 | Type::Ref(_) => self.builder.ins().iconst(clif_type(constant.ty()), bits as i64),
            Type::F32 => self.builder.ins().f32const(Ieee32::with_bits(bits as u32)),
            Type::F64 => self.builder.ins().f64const(Ieee64::with_bits(bits)),
            Type::V128 => self.vector_constant(V128::default()),
        }
    }

    fn int32(&mut self, value: u32) -> clif::Value {
        self.builder.ins().iconst(types::I32, i64::from(value))
    }

    fn type_of(&self, value: clif::Value) -> clif::Type {
        self.builder.func.dfg.value_type(value)
    }

    /// The CLIF instruction that gives `value`, if one does.
    fn producer(&self, value: clif::Value) -> Option<clif::InstructionData> {
        let dfg = &self.builder.func.dfg;
        dfg.value_def(value).inst().map(|inst| dfg.insts[inst])
    }
}
