//! Writes `run`, the method through which a small program is called. It is never compiled.
//!
//! ```text
//!     run(shift, numbers and picks..)
//!         grows some tables, once
//!         fills both ends of the memory, and the globals, from a pattern that it reads at `shift`
//!         turns each pick into a reference
//!         calls m0
//!         leaves the references and the results in globals
//! ```
//!
//! So a call hardly depends on those before it, and all that comes of it is in the program's state.

use crate::fuzz::edges;
use fastrand::Rng;
use reprise_bytecode::{ClassId, Declarations, RefType, Signature, Type, limits};
use std::fmt::{self, Write};

pub const RUN: &str = "run";

/// So many bytes at each end of the memory are filled. A `shift` is less than this.
pub const FILLED: u32 = 256;

/// The entries that a table may be given.
pub const GROWTH: u32 = 2;

/// Of the array that is neither empty nor short.
pub const LONG_ARRAY: u32 = 40;
pub const SHORT_ARRAY: u32 = 5;

struct Caller<'a> {
    declared: &'a Declarations,
    rng: &'a mut Rng,
    text: String,
}

/// The text to add to a program whose method `m0` has this signature.
pub fn text(declared: &Declarations, signature: &Signature, rng: &mut Rng) -> String {
    let mut caller = Caller { declared, rng, text: String::new() };
    caller.write(signature).expect("a string takes all");
    caller.text
}

/// How many picks there are that differ, for a reference of this type.
pub fn picks(declared: &Declarations, to: RefType) -> usize {
    Caller { declared, rng: &mut Rng::with_seed(0), text: String::new() }.choices(0, to).len()
}

impl Caller<'_> {
    fn write(&mut self, signature: &Signature) -> fmt::Result {
        let mut params = vec!["shift: i32".to_owned()];
        let mut args = Vec::new();
        let mut picking = String::new();
        for (index, &ty) in signature.params.iter().enumerate() {
            if let Type::Ref(to) = ty {
                // Parameters of one type share a method, which can then give them the same object.
                let first = signature.params.iter().position(|&other| other == ty).unwrap_or(index);
                if first == index {
                    self.picker(index, to)?;
                }
                writeln!(self.text, "global argument{index}: {}", self.declared.show(ty))?;
                writeln!(picking, "    a{index} = call pick{first}(pick{index})")?;
                writeln!(picking, "    global.set argument{index}, a{index}")?;
                params.push(format!("pick{index}: i32"));
            } else {
                params.push(format!("a{index}: {ty}"));
            }
            args.push(format!("a{index}"));
        }
        let mut results = Vec::new();
        for (index, &ty) in signature.results.iter().enumerate() {
            writeln!(self.text, "global result{index}: {}", self.declared.show(ty))?;
            results.push(format!("r{index}"));
        }
        if self.declared.memory.is_some() {
            let pattern = self.pattern();
            writeln!(self.text, "data run_pattern \"{}\"", pattern.escape_ascii())?;
        }

        writeln!(self.text, "method {RUN}({})", params.join(", "))?;
        self.grow()?;
        if self.declared.memory.is_some() {
            self.fill()?;
        }
        let assignment = if results.is_empty() { String::new() } else { format!("{} = ", results.join(", ")) };
        writeln!(self.text, "{picking}    {assignment}call m0({})", args.join(", "))?;
        (0..results.len()).try_for_each(|index| writeln!(self.text, "    global.set result{index}, r{index}"))
    }

    /// Small words can serve as addresses and conditions, and the others show a wrong width or sign.
    fn pattern(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        while bytes.len() < 2 * FILLED as usize {
            let word = if self.rng.bool() { self.rng.i32(-4..12) } else { self.rng.i32(..) };
            bytes.extend(word.to_le_bytes());
        }
        bytes
    }

    /// Makes some tables, and perhaps the memory, larger than they are declared. That has an effect only the first time.
    fn grow(&mut self) -> fmt::Result {
        for (index, table) in self.declared.tables.iter().enumerate() {
            if table.limits.min > 0 && self.rng.u8(..3) > 0 {
                let name = quoted(&table.name);
                writeln!(self.text, "    size = table.size {name}\n    more = eq size, {}", table.limits.min)?;
                writeln!(self.text, "    more = mul more, {GROWTH}")?;
                writeln!(self.text, "    entry{index} = table.get {name}, 0")?;
                writeln!(self.text, "    size = table.grow {name}, entry{index}, more")?;
            }
        }
        if self.declared.memory.is_some() && self.rng.u8(..8) == 0 {
            writeln!(self.text, "    size = memory.size\n    more = eq size, 1\n    size = memory.grow more")?;
        }
        Ok(())
    }

    fn fill(&mut self) -> fmt::Result {
        for start in [0, limits::PAGE_BYTES as u32 - FILLED] {
            writeln!(self.text, "    memory.init run_pattern, {start}, shift, {FILLED}")?;
        }
        for (index, global) in self.declared.globals.iter().enumerate() {
            let ty = global.initial.ty();
            if !global.is_const && !matches!(ty, Type::Ref(_)) {
                writeln!(self.text, "    first_{ty} = load.{ty} [{}]", 4 * index % FILLED as usize)?;
                writeln!(self.text, "    global.set {}, first_{ty}", global.name)?;
            }
        }
        Ok(())
    }

    fn picker(&mut self, number: usize, to: RefType) -> fmt::Result {
        let ty = self.declared.show(Type::Ref(to));
        let choices = self.choices(number, to);
        let labels: Vec<String> = (0..choices.len()).map(|index| format!("choice{index}")).collect();

        writeln!(self.text, "global picked{number}: {ty}")?;
        writeln!(self.text, "method pick{number}(pick: i32) -> {ty}\n    local new: {ty}")?;
        writeln!(self.text, "    pick = remu pick, {}\n    br_table pick, {}", choices.len(), labels.join(", "))?;
        for (label, choice) in labels.iter().zip(choices) {
            writeln!(self.text, "{label}:\n    new = {choice}\n    br done")?;
        }
        writeln!(self.text, "done:\n    global.set picked{number}, new\n    ret new")
    }

    /// The right sides that give null, or what the picker with this number gave last, or a new reference of any type that fits.
    fn choices(&mut self, picker: usize, to: RefType) -> Vec<String> {
        let declared = self.declared;
        let mut choices = vec!["null".into(), format!("global.get picked{picker}")];
        for id in (0..declared.classes.len()).map(ClassId::new) {
            if !declared.is_subtype(RefType::Class(id), to) {
                continue;
            }
            let class = declared.class(id);
            let name = quoted(&class.name);
            if !class.is_array {
                let fields = self.constants(class.fields.iter().map(|field| field.storage.ty()));
                let times = if to == RefType::Class(id) { 3 } else { 1 };
                choices.extend(std::iter::repeat_n(format!("struct.new {name}{fields}"), times));
                continue;
            }
            let element = class.element().ty();
            choices.push(format!("array.of {name}{}", self.constants([element; SHORT_ARRAY as usize])));
            if to == RefType::Class(id) {
                choices.push(format!("array.of {name}{}", self.constants([element; LONG_ARRAY as usize])));
                choices.push(format!("array.of {name}{}", self.constants([element; SHORT_ARRAY as usize])));
                choices.push(format!("array.new {name}{}, 0", self.constants([element])));
            }
        }
        if declared.is_subtype(RefType::I31, to) {
            choices.extend([0, -1, 1 << 30, 1 << 20].map(|number| format!("i31.new {number}")));
        }
        for method in &declared.methods {
            if declared.is_subtype(RefType::Method(method.signature), to) {
                choices.push(format!("ref.method {}", method.name));
            }
        }
        choices
    }

    /// Each comes after a comma.
    fn constants(&mut self, types: impl IntoIterator<Item = Type>) -> String {
        types.into_iter().map(|ty| format!(", {}", edges::value(ty, self.rng))).collect()
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.as_bytes().escape_ascii())
}
