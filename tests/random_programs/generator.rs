//! Random programs that are valid and that end: loops are counted, and a method calls only later ones.

use proptest::collection::vec;
use proptest::prelude::*;
use reprise_bytecode::{BinaryOp, Immediate, LoadOp, Shape, StoreOp, Type, UnaryOp, V128, VectorOp};
use std::fmt::{self, Write};

const TYPES: [Type; 5] = [Type::I32, Type::I64, Type::F32, Type::F64, Type::V128];
/// Each method has this many registers of each type.
const REGISTERS: u64 = 4;

/// Every simple statement is a seed, from which its operation and operands are drawn.
#[derive(Clone, Debug)]
pub enum Statement {
    Simple(u64),
    Call(u64),
    Return(u64),
    TailCall(u64),
    Throw(u64),
    Try(u64, Vec<Statement>, Vec<Statement>),
    If(u64, Vec<Statement>, Vec<Statement>),
    Switch(u64, Vec<Vec<Statement>>),
    Loop(u8, Vec<Statement>),
}

#[derive(Clone, Debug)]
pub struct Method {
    pub params: Vec<Type>,
    pub results: Vec<Type>,
    body: Vec<Statement>,
}

#[derive(Clone)]
pub struct Program(pub Vec<Method>);

pub fn program() -> impl Strategy<Value = Program> {
    let seed = || any::<u64>().no_shrink();
    let leaf = prop_oneof![
        30 => seed().prop_map(Statement::Simple),
        6 => seed().prop_map(Statement::Call),
        1 => seed().prop_map(Statement::Return),
        2 => seed().prop_map(Statement::TailCall),
        3 => seed().prop_map(Statement::Throw),
    ];
    let statement = leaf.prop_recursive(2, 12, 4, move |inner| {
        let block = move || vec(inner.clone(), 0..5);
        prop_oneof![
            3 => (seed(), block(), block()).prop_map(|(seed, yes, no)| Statement::If(seed, yes, no)),
            3 => (seed(), block(), block()).prop_map(|(seed, body, recovery)| Statement::Try(seed, body, recovery)),
            1 => (seed(), vec(block(), 1..5)).prop_map(|(seed, cases)| Statement::Switch(seed, cases)),
            1 => (1..5_u8, block()).prop_map(|(trips, body)| Statement::Loop(trips, body)),
        ]
    });
    let types = |most: usize| vec(prop::sample::select(&TYPES[..]), 0..=most);
    let method =
        (types(7), types(3), vec(statement, 0..9)).prop_map(|(params, results, body)| Method { params, results, body });
    vec(method, 1..6).prop_map(Program)
}

pub fn commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<String>>().join(", ")
}

impl Method {
    fn signature(&self) -> String {
        let params = commas(self.params.iter().enumerate().map(|(index, ty)| format!("p{index}: {ty}")));
        format!("({params}){}{}", if self.results.is_empty() { "" } else { " -> " }, commas(&self.results))
    }
}

pub struct Writer<'a> {
    pub text: String,
    pub program: &'a Program,
    /// The methods that may be called.
    pub callees: std::ops::Range<usize>,
    pub results: &'a [Type],
    /// The label that exceptions go to.
    pub handler: Option<String>,
    labels: usize,
    pub rng: fastrand::Rng,
}

macro_rules! emit {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        writeln!($writer.text, "    {line}").unwrap()
    }};
}

pub(crate) use emit;

impl Writer<'_> {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    pub fn reg(&mut self, ty: Type) -> String {
        format!("{ty}_{}", self.rng.u64(..REGISTERS))
    }

    fn operand(&mut self, ty: Type) -> String {
        let constants: &[&str] = match ty {
            _ if self.rng.u8(..4) > 0 => return self.reg(ty),
            Type::I32 => &["0", "1", "-1", "7", "32", "255", "0x7fffffff", "0x80000000", "-1640531527"],
            Type::I64 => &["0", "1", "-1", "63", "0xffffffff", "0x8000000000000000", "6364136223846793005"],
            Type::F32 | Type::F64 => &["0.0", "-0.0", "1.0", "-2.5", "0.1", "4294967296.0", "1e30", "inf"],
            Type::V128 => &["0"],
        };
        self.pick(constants).into()
    }

    pub fn operands(&mut self, types: &[Type]) -> String {
        commas(types.iter().map(|&ty| self.operand(ty)))
    }

    pub fn label(&mut self) -> String {
        self.labels += 1;
        format!("l{}", self.labels)
    }

    /// Tiers may differ in a NaN's bits, so none is kept.
    fn assign(&mut self, ty: Type, expression: String) {
        let dst = self.reg(ty);
        emit!(self, "{dst} = {expression}");
        if matches!(ty, Type::F32 | Type::F64) {
            emit!(self, "c = eq {dst}, {dst}\n    {dst} = select c, {dst}, 0.5");
        }
    }

    /// Leaves in `p` an address that is in bounds, all but always.
    fn address(&mut self) -> String {
        let (base, mask) = (self.reg(Type::I32), if self.rng.u8(..100) == 0 { 0x1_00ff } else { 0xff });
        emit!(self, "p = and {base}, {mask}");
        format!("[p + {}]", self.rng.u8(..16))
    }

    fn simple(&mut self) {
        let (ty, may_trap) = (self.pick(&TYPES), self.rng.u8(..12) == 0);
        match self.rng.u8(..26) {
            20.. => self.vector(),
            0..8 => {
                let op = self.pick(BinaryOp::ALL);
                let (name, ty) = (op.mnemonic(), op.operand());
                let (a, mut b) = (self.operand(ty), self.operand(ty));
                if matches!(name, "div" | "divu" | "rem" | "remu") && matches!(ty, Type::I32 | Type::I64) && !may_trap {
                    emit!(self, "d_{ty} = and.{ty} {b}, 1023\n    d_{ty} = add d_{ty}, 1");
                    b = format!("d_{ty}");
                }
                self.assign(op.result(), format!("{name}.{ty} {a}, {b}"));
            }
            8..11 => {
                let op = self.pick(UnaryOp::ALL);
                let truncates = matches!(op.operand(), Type::F32 | Type::F64) && matches!(&op.mnemonic()[..3], "to_");
                let a = if truncates && !may_trap { "2.5".into() } else { self.operand(op.operand()) };
                self.assign(op.result(), format!("{}.{} {a}", op.mnemonic(), op.operand()));
            }
            11 | 12 => {
                let (op, address) = (self.pick(LoadOp::ALL), self.address());
                self.assign(op.ty(), format!("{} {address}", op.mnemonic()));
            }
            13 | 14 => {
                let (op, address) = (self.pick(StoreOp::ALL), self.address());
                emit!(self, "{} {address}, {}", op.mnemonic(), self.operand(op.ty()));
            }
            15 => {
                let operands = self.operands(&[Type::I32, ty, ty]);
                self.assign(ty, format!("select {operands}"));
            }
            16 => self.assign(ty, format!("global.get g_{ty}")),
            17 => emit!(self, "global.set g_{ty}, {}", self.operand(ty)),
            18 => emit!(self, "{} = {}", self.reg(ty), self.operand(ty)),
            _ => {
                self.address();
                emit!(self, "memory.{} p, {}, {}", self.pick(&["copy", "fill"]), self.rng.u8(..), self.rng.u8(..70));
            }
        }
    }

    fn vector(&mut self) {
        let op = if self.rng.u8(..6) == 0 { VectorOp::V128Const } else { self.pick(VectorOp::ALL) };
        let mut operands: Vec<String> = op.inputs().iter().map(|input| self.operand(input.ty())).collect();
        match op.immediate() {
            Immediate::None => {}
            Immediate::Lane => operands.push(self.rng.usize(..op.inputs()[0].lanes()).to_string()),
            Immediate::Literal => {
                let most = if op == VectorOp::I8x16Shuffle { 31 } else { 255 };
                operands.push(V128([(); 16].map(|()| self.rng.u8(..=most))).to_string());
            }
        }
        let expression = format!("{} {}", op.mnemonic(), commas(operands));
        let shape = match op.result() {
            Shape::F32x4 => "f32x4",
            Shape::F64x2 => "f64x2",
            other => return self.assign(other.ty(), expression),
        };
        let dst = self.reg(Type::V128);
        emit!(self, "{dst} = {expression}\n    nans = ne.{shape} {dst}, {dst}\n    {dst} = or.v128 {dst}, nans");
    }

    /// Each method has a twin with its signature, and late rounds may call that instead.
    pub fn call(&mut self, callee: usize) {
        let Method { params, results, .. } = &self.program.0[callee];
        let (dsts, args) = (commas(results.iter().map(|&ty| self.reg(ty))), self.operands(params));
        let assignment = if results.is_empty() { String::new() } else { format!("{dsts} = ") };
        let handler = self.to_handler("catch");
        if self.rng.bool() {
            emit!(self, "{assignment}call m{callee}({args}){handler}");
        } else {
            self.condition();
            emit!(self, "{assignment}call_indirect t{callee}[c]({args}) as T{callee}{handler}");
        }
    }

    /// Leaves 0 or 1 in `c`: either often, or 1 only in the last rounds, which breaks what was speculated.
    pub fn condition(&mut self) {
        if self.rng.bool() {
            emit!(self, "c = and {}, 1", self.reg(Type::I32));
        } else {
            emit!(self, "c = global.get round\n    c = gt c, {}", self.rng.u8(20..40));
        }
    }

    pub fn block(&mut self, statements: &[Statement]) {
        for statement in statements {
            let (again, end) = (self.label(), self.label());
            match statement {
                Statement::Simple(seed) => {
                    self.rng.seed(*seed);
                    self.simple();
                }
                Statement::Call(seed) if !self.callees.is_empty() => {
                    self.rng.seed(*seed);
                    let callee = self.rng.usize(self.callees.clone());
                    self.call(callee);
                }
                Statement::Call(_) => {}
                Statement::Return(seed) => {
                    self.rng.seed(*seed);
                    emit!(self, "ret {}", self.operands(self.results));
                }
                Statement::TailCall(seed) => {
                    self.rng.seed(*seed);
                    self.tail_call();
                }
                Statement::Throw(seed) => {
                    self.rng.seed(*seed);
                    self.throw();
                }
                Statement::Try(seed, body, recovery) => {
                    self.rng.seed(*seed);
                    self.try_catch(body, recovery);
                }
                Statement::If(seed, yes, no) => {
                    self.rng.seed(*seed);
                    self.condition();
                    emit!(self, "{} c, {again}", self.pick(&["br_if", "br_unless"]));
                    self.block(yes);
                    emit!(self, "br {end}\n{again}:");
                    self.block(no);
                    emit!(self, "{end}:");
                }
                Statement::Switch(seed, cases) => {
                    self.rng.seed(*seed);
                    let labels: Vec<String> = cases.iter().map(|_| self.label()).collect();
                    emit!(self, "c = global.get round\n    c = divu c, {}", self.rng.u8(1..20));
                    emit!(self, "br_table c, {}, {end}", commas(&labels));
                    for (label, case) in labels.iter().zip(cases) {
                        emit!(self, "{label}:");
                        self.block(case);
                        emit!(self, "br {end}");
                    }
                    emit!(self, "{end}:");
                }
                Statement::Loop(trips, body) => {
                    emit!(self, "n_{again}: i32 = {trips}\n{again}:");
                    self.block(body);
                    emit!(self, "n_{again} = sub n_{again}, 1\n    br_if n_{again}, {again}");
                }
            }
        }
    }

    fn locals(&mut self) {
        let registers = TYPES.iter().flat_map(|ty| (0..REGISTERS).map(move |index| format!("{ty}_{index}: {ty}")));
        emit!(self, "local c: i32, p: i32, d_i32: i32, d_i64: i64, {}", commas(registers));
    }

    /// Mixes registers into the hash that `main` prints.
    fn observe(&mut self, registers: std::ops::Range<u64>) {
        for index in registers {
            emit!(self, "call mix(i32_{index}, i64_{index}, f32_{index}, f64_{index}, v128_{index})");
        }
    }
}

const PRELUDE: &str = "\
memory 1
global round: i32
global hash: i64
global g_i32: i32 = 77
global g_i64: i64 = -5
global g_f32: f32 = 0.25
global g_f64: f64 = 3e9
global g_v128: v128 = f32x4(1.5, -2, 1e9, 0.1)
method mix(a: i32, b: i64, x: f32, y: f64, v: v128)
    h = global.get hash
    c = to_bits x
    c = xor c, a
    w = to_u64 c
    h = xor h, w
    h = mul h, 1099511628211
    w = to_bits y
    h = xor h, w
    h = rotl h, 23
    h = add h, b
    w = extract.i64x2 v, 0
    h = xor h, w
    h = rotl h, 7
    w = extract.i64x2 v, 1
    h = add h, w
    global.set hash, h
";

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (text, rng) = (crate::leaving::tags() + PRELUDE, fastrand::Rng::with_seed(0));
        let mut w = Writer { text, program: self, callees: 0..0, results: &[], handler: None, labels: 0, rng };
        for (index, method) in self.0.iter().enumerate() {
            (w.callees, w.results) = (index + 1..self.0.len(), &method.results);
            emit!(w, "type T{index}{}\ntable t{index} = m{index}, twin{index}", method.signature());
            for (name, body) in [("m", &method.body[..]), ("twin", &[])] {
                emit!(w, "method {name}{index}{}", method.signature());
                w.locals();
                emit!(
                    w,
                    "i32_0 = global.get round\n    i64_0 = global.get hash\n    i32_1 = to_i32 i64_0\n    f64_0 = to_f64 i32_1"
                );
                emit!(w, "v128_0 = splat.i64x2 i64_0\n    v128_1 = global.get g_v128");
                method.params.iter().enumerate().for_each(|(index, &ty)| emit!(w, "{} = p{index}", w.reg(ty)));
                w.block(body);
                w.observe(0..REGISTERS - 1);
                emit!(w, "ret {}", w.operands(w.results));
            }
        }
        emit!(w, "method main()\n    local round: i32");
        w.locals();
        emit!(w, "again: global.set round, round");
        (0..self.0.len()).for_each(|callee| w.call_from_main(callee));
        w.observe(0..REGISTERS);
        emit!(w, "p = shl round, 3\n    i64_1 = load.i64 [p]\n    i64_0 = global.get hash\n    call print_i64(i64_0)");
        emit!(w, "round = add round, 1\n    c = lt round, 45\n    br_if c, again");
        f.write_str(&w.text)
    }
}

/// A failure shows the program as a file that can be run.
impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}
