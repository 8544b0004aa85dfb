//! The text of one method as it grows: its registers, its operands, and the hash through which its values are seen.

use super::layout::{self, elder, stem};
use super::mix::Mix;
use crate::fuzz::edges;
use fastrand::Rng;
use reprise_bytecode::{RefType, Signature, Type};
use std::collections::BTreeMap;

/// Methods with one signature, which one indirect call can reach.
pub struct Family {
    pub signature: Signature,
    pub members: Vec<String>,
    /// The N of `table tN` and `type sigN`, if the program has them.
    pub table: Option<usize>,
    /// About how many instructions a call runs.
    pub cost: u64,
}

/// A loop that is being written.
#[derive(Clone)]
pub struct OpenLoop {
    /// The register that counts down.
    pub counter: String,
    pub next: String,
    pub end: String,
}

/// The method has registers such as `i32_0` that hold its values, and a few with a job:
///
/// | Register | Holds |
/// | --- | --- |
/// | `round` | The round of `main` that this call belongs to |
/// | `sum` | A hash of the values seen so far, which goes into the global `hash` at the end |
/// | `p`, `q` | Addresses that are in bounds, and often close to each other |
/// | `d_i32`, `d_i64` | Divisors that are neither 0 nor -1 |
/// | `c`, `k`, `w` | A condition, an `i32` and an `i64`, each for a moment |
pub struct Writer<'a> {
    pub mix: &'a Mix,
    /// Those that may be called.
    pub families: &'a [Family],
    pub name: &'a str,
    pub signature: &'a Signature,
    pub rng: Rng,
    /// The label that exceptions go to.
    pub handler: Option<String>,
    pub loops: Vec<OpenLoop>,
    /// How often the present line may run in one call.
    pub trips: u64,
    /// About how many instructions a call runs, and how many it may.
    pub cost: u64,
    pub budget: u64,
    /// How many more statements may be written.
    pub room: usize,
    /// The type that it is declared `as`, if it needs one.
    pub named_type: Option<String>,
    /// The register that was written last.
    pub latest: Option<(String, Type)>,
    pub text: String,
    /// How many values of each type there are. More than the machine has registers for makes it spill.
    breadth: usize,
    params: Vec<String>,
    /// The registers that have been used, by name. The prologue gives each its first value.
    registers: BTreeMap<String, Register>,
    labels: usize,
}

struct Register {
    ty: Type,
    /// The lines that give it its first value. Without any that is its argument, or zero.
    setup: String,
    holds_a_value: bool,
}

/// Adds a line to the method. The arguments are evaluated first, and may add lines of their own.
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.line(&line)
    }};
}

pub(super) use emit;

pub fn commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

impl<'a> Writer<'a> {
    pub fn new(
        mix: &'a Mix,
        families: &'a [Family],
        name: &'a str,
        signature: &'a Signature,
        budget: u64,
        mut rng: Rng,
    ) -> Writer<'a> {
        let mut params = Vec::new();
        let mut registers = BTreeMap::new();
        for (index, &ty) in signature.params.iter().enumerate() {
            let earlier = signature.params[..index].iter().filter(|&&other| other == ty).count();
            let name = format!("{}_{earlier}", stem(ty));
            params.push(name.clone());
            registers.insert(name, Register { ty, setup: String::new(), holds_a_value: true });
        }
        Writer {
            mix,
            families,
            name,
            signature,
            breadth: [2, 3, 3, 4, 6, 16][rng.usize(..6)],
            rng,
            handler: None,
            loops: Vec::new(),
            trips: 1,
            cost: 0,
            budget,
            room: 0,
            named_type: None,
            params,
            registers,
            latest: None,
            labels: 0,
            text: String::new(),
        }
    }

    pub fn line(&mut self, line: &str) {
        self.cost += self.trips;
        self.text += &format!("    {line}\n");
    }

    pub fn label(&mut self) -> String {
        self.labels += 1;
        format!("l{}", self.labels)
    }

    pub fn place(&mut self, label: &str) {
        self.text += &format!("{label}:\n");
    }

    /// The whole method.
    pub fn finish(self) -> String {
        let params = self.params.iter().zip(&self.signature.params).map(|(name, ty)| format!("{name}: {ty}"));
        let arrow = if self.signature.results.is_empty() { "" } else { " -> " };
        let mut text = format!("method {}({}){arrow}{}", self.name, commas(params), commas(&self.signature.results));
        if let Some(named_type) = &self.named_type {
            text += &format!(" as {named_type}");
        }
        text += "\n    local c: i32, k: i32, w: i64, sum: i64\n";
        for (name, register) in &self.registers {
            if !self.params.contains(name) {
                text += &format!("    local {name}: {}\n", register.ty);
            }
        }
        for line in self.registers.values().flat_map(|register| register.setup.lines()) {
            text += &format!("    {line}\n");
        }
        text + &self.text
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    pub fn pick_where<T: Copy>(&mut self, items: &[T], suits: impl Fn(&Mix, T) -> bool) -> T {
        let suitable: Vec<T> = items.iter().copied().filter(|&item| suits(self.mix, item)).collect();
        self.pick(&suitable)
    }

    pub fn any_type(&mut self) -> Type {
        self.mix.draw_type(&mut self.rng)
    }

    pub fn integer_type(&mut self) -> Type {
        self.pick(&[Type::I32, Type::I64])
    }

    /// A register with a job. `setup` gives it its first value.
    pub fn special(&mut self, name: &str, ty: Type, setup: String) -> String {
        self.registers.entry(name.into()).or_insert(Register { ty, setup, holds_a_value: false });
        name.into()
    }

    /// A register that no other statement knows.
    pub fn temporary(&mut self, ty: Type) -> String {
        self.special(&format!("t{}", self.registers.len()), ty, String::new())
    }

    pub fn round(&mut self) -> String {
        self.special("round", Type::I32, "round = global.get round".into())
    }

    /// An `i32` that changes as the program runs: the round, or the counter of a loop.
    pub fn clock(&mut self) -> String {
        match self.rng.choice(&self.loops).cloned() {
            Some(open) if !self.one_in(3) => open.counter,
            _ => self.round(),
        }
    }

    /// One of the registers that hold values.
    pub fn reg(&mut self, ty: Type) -> String {
        let name = format!("{}_{}", stem(ty), self.rng.usize(..self.breadth));
        if !self.registers.contains_key(&name) {
            let setup = self.first_value(&name, ty);
            self.cost += 4;
            self.registers.insert(name.clone(), Register { ty, setup, holds_a_value: true });
        }
        name
    }

    fn first_value(&mut self, name: &str, ty: Type) -> String {
        match (self.rng.u8(..8), ty) {
            (0, _) => String::new(),
            (1 | 2, Type::Ref(RefType::Class(class))) => format!("{name} = {}", self.constant_object(class)),
            _ if !self.mix.has_statements => format!("{name} = {}", self.literal(ty)),
            (3, Type::Ref(RefType::Class(class))) => format!("{name} = global.get {}", elder(class)),
            (1, _) => format!("{name} = {}", self.literal(ty)),
            (2, _) | (_, Type::Ref(_)) => format!("{name} = global.get {}", self.pick(&layout::globals(ty))),
            _ => format!("k = global.get round\n{}", layout::load_edge(name, ty, "k", &mut self.rng)),
        }
    }

    /// A constant that can be an operand.
    pub fn constant(&mut self, ty: Type) -> String {
        edges::value(ty, &mut self.rng).to_string()
    }

    /// A constant that can be assigned.
    pub fn literal(&mut self, ty: Type) -> String {
        if ty == Type::V128 { edges::vector(&mut self.rng).to_string() } else { self.constant(ty) }
    }

    /// Often the latest result, since optimisers look at chains of operations.
    pub fn operand(&mut self, ty: Type) -> String {
        match (self.rng.u8(..8), &self.latest) {
            (0, _) if ty != Type::V128 => self.constant(ty),
            (1, _) if !matches!(ty, Type::V128 | Type::Ref(_)) => self.constant(ty),
            (2..5, Some((name, latest))) if self.mix.declared.fits(*latest, ty) => name.clone(),
            _ => {
                let ty = self.mix.draw_subtype(ty, &mut self.rng);
                self.reg(ty)
            }
        }
    }

    pub fn operands(&mut self, types: &[Type]) -> String {
        commas(types.iter().map(|&ty| self.operand(ty)))
    }

    pub fn assign(&mut self, ty: Type, expression: &str) {
        let dst = self.reg(ty);
        emit!(self, "{dst} = {expression}");
        self.assigned(dst, ty);
    }

    /// A result that is overwritten before it is seen tests nothing, but one that is always seen is never dead.
    pub fn assigned(&mut self, dst: String, ty: Type) {
        if self.one_in(2) {
            self.observe(&dst, ty);
        }
        self.latest = Some((dst, ty));
    }

    /// Mixes a register into `sum`.
    pub fn observe(&mut self, name: &str, ty: Type) {
        match ty {
            Type::Ref(to) => return self.observe_reference(name, to),
            Type::I32 => emit!(self, "w = to_u64 {name}"),
            Type::I64 => return self.add_to_sum(name),
            Type::F32 => {
                emit!(self, "k = to_bits {name}");
                emit!(self, "w = to_u64 k");
            }
            Type::F64 => emit!(self, "w = to_bits {name}"),
            Type::V128 => {
                emit!(self, "w = extract.i64x2 {name}, 0");
                self.add_to_sum("w");
                emit!(self, "w = extract.i64x2 {name}, 1");
            }
        }
        self.add_to_sum("w");
    }

    fn add_to_sum(&mut self, word: &str) {
        emit!(self, "sum = rotl sum, 7");
        emit!(self, "sum = add sum, {word}");
    }

    /// The registers that hold values.
    pub fn values(&self) -> Vec<(String, Type)> {
        let values = self.registers.iter().filter(|(_, register)| register.holds_a_value);
        values.map(|(name, register)| (name.clone(), register.ty)).collect()
    }

    /// Most of the values, so that they are live all through the method.
    pub fn observe_registers(&mut self) {
        for (name, ty) in self.values() {
            if !self.one_in(4) {
                self.observe(&name, ty);
            }
        }
    }

    /// Mixes `sum` into the global `hash`, and leaves that in `w`.
    pub fn publish(&mut self) {
        emit!(self, "w = global.get hash");
        emit!(self, "w = mul w, 1099511628211");
        emit!(self, "w = add w, sum");
        emit!(self, "global.set hash, w");
    }

    /// Whether the method can afford something of this cost here.
    pub fn can_afford(&self, cost: u64) -> bool {
        self.cost + self.trips * cost <= self.budget
    }
}
