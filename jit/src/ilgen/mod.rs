//! Turns bytecode into Cranelift IR, following the plan. Inlining happens here, where frame states are known.

mod branches;
mod calls;
mod guards;
mod instrument;
mod memory;
mod numeric;

use crate::fault::Place;
use crate::plan::{Analysis, Fate, Plan, Scope};
use crate::{Exit, ExitReason, FrameState, Request};
use cranelift_codegen::ir::{self, BlockArg, Function, InstBuilder, SourceLoc, TrapCode, Value, types};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use memory::Regions;
use reprise_abi::{Helper, Trap, offset};
use reprise_bytecode::{Bci, Block, Inst, Operand, Reg, Type, shared_registers};

/// Set in the source location of an injected fault, whose traps must not pass for the program's.
pub(crate) const INJECTED: u32 = 1 << 31;

pub(crate) fn generate(request: &Request, plan: &Plan, isa: &dyn TargetIsa, function: &mut Function) -> Vec<Exit> {
    let signature = request.declarations.signature(request.root().method);
    let params: &[Type] = if request.osr.is_some() { &[Type::I64] } else { &signature.params };
    function.signature = calls::native_signature(params, &signature.results);
    // Locations are stored relative to this. Were it an OSR entry's, the site before would come out as "none".
    function.params.ensure_base_srcloc(SourceLoc::new(0));
    let regions = Regions::new(function);
    let mut scratch = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(function, &mut scratch);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let (ctx, natives) = (builder.block_params(entry)[0], builder.block_params(entry)[1..].to_vec());
    let frame = Frame::new(&mut builder, &plan.scopes[0], None);
    let mut generator = Generator {
        request,
        plan,
        builder,
        ctx,
        regions,
        frame,
        callers: Vec::new(),
        exits: Vec::new(),
        signatures: Vec::new(),
    };
    generator.locate(request.osr.unwrap_or(0));
    match request.osr {
        Some(header) => generator.enter_loop(header, natives[0]),
        None => {
            let args = generator.receive(&natives, &signature.params);
            generator.enter(&args);
        }
    }
    generator.builder.finalize(isa.frontend_config());
    generator.exits
}

struct Generator<'a> {
    request: &'a Request,
    plan: &'a Plan,
    builder: FunctionBuilder<'a>,
    ctx: Value,
    regions: Regions,
    /// The scope that is being translated.
    frame: Frame<'a>,
    /// The frames that it is inlined into, outermost first, with the values of their live registers.
    callers: Vec<(FrameState, Vec<Value>)>,
    exits: Vec<Exit>,
    signatures: Vec<(ir::Signature, ir::SigRef)>,
}

/// The translation of one scope.
struct Frame<'a> {
    scope: &'a Scope,
    analysis: &'a Analysis,
    homes: Vec<Home>,
    blocks: Vec<Option<ir::Block>>,
    /// Where an inlined method returns to.
    continuation: Option<ir::Block>,
    /// The address of the profile, in a profiling body.
    counters: Option<Value>,
    /// The instruction that is being translated.
    bci: Bci,
}

/// Where a register's value is kept. Only one that lives across blocks needs SSA construction.
#[derive(Clone, Copy)]
enum Home {
    Shared(Variable),
    Local(Option<Value>),
}

impl<'a> Frame<'a> {
    fn new(builder: &mut FunctionBuilder, scope: &'a Scope, continuation: Option<ir::Block>) -> Frame<'a> {
        let (analysis, code) = (&*scope.analysis, &scope.analysis.unit.code);
        let shared = shared_registers(code, &analysis.flow);
        let home = |(reg, &ty)| {
            if shared.contains(reg) { Home::Shared(builder.declare_var(ir_type(ty))) } else { Home::Local(None) }
        };
        let homes = code.regs.iter().enumerate().map(home).collect();
        let blocks =
            scope.fates.iter().map(|&fate| (fate != Fate::Unreached).then(|| builder.create_block())).collect();
        Frame { scope, analysis, homes, blocks, continuation, counters: None, bci: 0 }
    }
}

impl Generator<'_> {
    /// Translates the current scope from its start.
    fn enter(&mut self, args: &[Value]) {
        let regs = &self.frame.analysis.unit.code.regs;
        let mut zeros = [None; 4];
        for (reg, &ty) in regs.iter().enumerate() {
            if let Some(&arg) = args.get(reg) {
                self.define(Reg::new(reg), arg);
            } else if let Home::Shared(variable) = self.frame.homes[reg] {
                let zero =
                    *zeros[ty as usize].get_or_insert_with(|| self.constant(reprise_bytecode::Value::from_bits(ty, 0)));
                self.builder.def_var(variable, zero);
            }
        }
        self.count_call();
        self.event(Helper::MethodEnter, args);
        self.blocks(0);
    }

    /// Takes over an interpreted frame, whose registers are at `slots`, at the head of a loop.
    fn enter_loop(&mut self, header: Bci, slots: Value) {
        let analysis = self.frame.analysis;
        for reg in analysis.live_before(header) {
            let ty = ir_type(analysis.unit.code.regs[reg.index()]);
            let value = self.builder.ins().load(ty, self.regions.state, slots, 8 * reg.0 as i32);
            self.define(reg, value);
        }
        self.load_counters();
        self.blocks(analysis.flow.block_of(header));
    }

    fn blocks(&mut self, entry: Block) {
        let Frame { scope, analysis, .. } = self.frame;
        self.plant_fault();
        self.jump(entry);
        let reached: Vec<Block> =
            analysis.flow.blocks().filter(|&block| scope.fates[block] != Fate::Unreached).collect();
        // The last block that branches back to each block, if any does. Until then its predecessors are not all known.
        let mut closed_by = vec![None; scope.fates.len()];
        for &from in &reached {
            analysis.edges(from).filter(|edge| edge.to <= from).for_each(|edge| closed_by[edge.to] = Some(from));
        }
        for (index, &block) in reached.iter().enumerate() {
            let (label, start) = (self.label(block), analysis.flow.range(block).start);
            self.builder.switch_to_block(label);
            if closed_by[block].is_none() {
                self.builder.seal_block(label);
            }
            if scope.fates[block] != Fate::Kept {
                self.builder.set_cold_block(label);
            }
            self.locate(start);
            if let Fate::Pruned(counter) = scope.fates[block] {
                self.deoptimise(ExitReason::UnseenBlock, Some(counter));
            } else {
                if closed_by[block].is_some() || block == entry && !self.callers.is_empty() {
                    self.stress_guard();
                }
                self.block(block, index == reached.len() / 2);
            }
            for to in analysis.edges(block).map(|edge| edge.to) {
                if let (Some(header), Some(_)) = (self.frame.blocks[to], closed_by[to].take_if(|last| *last == block)) {
                    self.builder.seal_block(header);
                }
            }
        }
    }

    fn block(&mut self, block: Block, halfway: bool) {
        let Analysis { flow, unit, .. } = self.frame.analysis;
        let faults = &self.request.root().marks.faults;
        for (bci, inst) in flow.range(block).zip(flow.insts(&unit.code, block)) {
            self.locate(bci);
            for fault in faults {
                let due = halfway && bci == flow.last(block) && self.frame.continuation.is_none();
                if fault.place == Place::Ilgen && fault.instruction.as_deref().map_or(due, |on| on == inst.mnemonic()) {
                    fault.kind.strike();
                }
            }
            self.inst(inst);
        }
        if !self.frame.analysis.last_inst(block).ends_block() {
            self.jump(block + 1);
        }
    }

    fn inst(&mut self, inst: &Inst) {
        let code = &self.frame.analysis.unit.code;
        let result = match *inst {
            Inst::Move { src, .. } => self.value(src),
            Inst::Unary { op, a, .. } => {
                let a = self.value(a);
                self.unary(op, a)
            }
            Inst::Binary { op, a, b, .. } => {
                let (a, b) = (self.value(a), self.value(b));
                self.binary(op, a, b)
            }
            Inst::Select { ref operands, .. } => {
                let (cond, a, b) = (self.condition(operands[0]), self.value(operands[1]), self.value(operands[2]));
                self.builder.ins().select(cond, a, b)
            }
            Inst::Load { op, address, offset, .. } => self.load(op, address, offset),
            Inst::Store { op, address, offset, value } => return self.store(op, address, offset, value),
            Inst::GlobalGet { dst, global } => {
                self.read_state(ir_type(code.regs[dst.index()]), offset::global(self.request.global_number(global)))
            }
            Inst::GlobalSet { global, value } => {
                let value = self.value(value);
                return self.write_state(offset::global(self.request.global_number(global)), value);
            }
            Inst::Ref { method, .. } => self.int32(self.request.method_number(method).reference()),
            Inst::Builtin { op, items, ref args, .. } => match self.builtin(op, items, args) {
                Some(result) => result,
                None => return,
            },
            Inst::Call(ref call) => return self.call(call),
            Inst::Br { target } => {
                self.count(None);
                return self.jump(self.frame.analysis.flow.block_of(target));
            }
            Inst::BrIf { cond, when, target } => return self.branch(cond, when, target),
            Inst::BrTable { index, ref targets } => return self.switch(index, targets),
            Inst::Ret { ref values } => return self.ret(values),
            Inst::Unreachable => {
                // The optimiser folds a block that only traps into its branch, which would then get the blame.
                self.builder.ins().sequence_point();
                self.builder.ins().trap(code_of(Trap::Unreachable));
                return;
            }
        };
        self.define(inst.defs()[0], result);
    }
}

/// Small steps that the others share.
impl Generator<'_> {
    fn locate(&mut self, bci: Bci) {
        self.frame.bci = bci;
        self.builder.set_srcloc(SourceLoc::new(self.frame.scope.first_site + bci));
    }

    fn label(&self, block: Block) -> ir::Block {
        self.frame.blocks[block].expect("the plan reaches every block that a kept one leads to")
    }

    fn jump_with(&mut self, block: ir::Block, values: &[Value]) {
        let args: Vec<BlockArg> = values.iter().map(|&value| value.into()).collect();
        self.builder.ins().jump(block, &args);
    }

    /// Goes on in a block whose predecessors are all known.
    fn begin(&mut self, block: ir::Block) {
        self.builder.switch_to_block(block);
        self.builder.seal_block(block);
    }

    fn begin_cold(&mut self, block: ir::Block) {
        self.builder.set_cold_block(block);
        self.begin(block);
    }

    /// Runs what `rare` generates, out of line, if `cond` is not zero. `rare` returns whether control comes back.
    fn rarely(&mut self, cond: Value, rare: impl FnOnce(&mut Self) -> bool) {
        let (aside, onward) = (self.builder.create_block(), self.builder.create_block());
        self.builder.ins().brif(cond, aside, &[], onward, &[]);
        self.begin_cold(aside);
        if rare(self) {
            self.jump_with(onward, &[]);
        }
        self.begin(onward);
    }

    fn define(&mut self, reg: Reg, value: Value) {
        match &mut self.frame.homes[reg.index()] {
            Home::Shared(variable) => self.builder.def_var(*variable, value),
            Home::Local(local) => *local = Some(value),
        }
    }

    fn value(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Const(value) => self.constant(value),
            Operand::Reg(reg) => match self.frame.homes[reg.index()] {
                Home::Shared(variable) => self.builder.use_var(variable),
                Home::Local(value) => value.expect("a register that is not shared is written earlier in its block"),
            },
        }
    }

    fn values(&mut self, operands: &[Operand]) -> Vec<Value> {
        operands.iter().map(|&operand| self.value(operand)).collect()
    }

    /// An operand that is only tested against zero. A comparison is taken as it is, not widened.
    fn condition(&mut self, operand: Operand) -> Value {
        let value = self.value(operand);
        let dfg = &self.builder.func.dfg;
        match dfg.value_def(value).inst().map(|inst| dfg.insts[inst]) {
            Some(ir::InstructionData::Unary { opcode: ir::Opcode::Uextend, arg }) => arg,
            _ => value,
        }
    }

    fn constant(&mut self, value: reprise_bytecode::Value) -> Value {
        let (builder, bits) = (self.builder.ins(), value.bits());
        match value.ty() {
            Type::I32 | Type::I64 => builder.iconst(ir_type(value.ty()), bits as i64),
            Type::F32 => builder.f32const(ir::immediates::Ieee32::with_bits(bits as u32)),
            Type::F64 => builder.f64const(ir::immediates::Ieee64::with_bits(bits)),
        }
    }

    fn int32(&mut self, value: u32) -> Value {
        self.builder.ins().iconst(types::I32, i64::from(value))
    }

    fn type_of(&self, value: Value) -> ir::Type {
        self.builder.func.dfg.value_type(value)
    }
}

fn ir_type(ty: Type) -> ir::Type {
    match ty {
        Type::I32 => types::I32,
        Type::I64 => types::I64,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
    }
}

fn code_of(trap: Trap) -> TrapCode {
    TrapCode::unwrap_user(trap as u8)
}

pub(crate) fn trap_of(code: TrapCode) -> Option<Trap> {
    match code {
        TrapCode::HEAP_OUT_OF_BOUNDS => Some(Trap::MemoryOutOfBounds),
        TrapCode::INTEGER_DIVISION_BY_ZERO => Some(Trap::DivisionByZero),
        TrapCode::INTEGER_OVERFLOW => Some(Trap::IntegerOverflow),
        TrapCode::BAD_CONVERSION_TO_INTEGER => Some(Trap::InvalidConversion),
        _ => Trap::from_repr(code.as_raw().get().into()),
    }
}
