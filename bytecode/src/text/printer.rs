//! Prints programs and methods as `.bc` text.

use super::literal::{Name, Quoted};
use super::{VERSION, profile};
use crate::types::Commas;
use crate::{
    Bci, Callee, Class, Code, Declarations, Entries, Entry, Export, Immediate, Inst, Limits, MethodId, Operand,
    Program, Reg, Segment, SignatureId, Space, Type, V128, VectorOp,
};
use std::fmt::{self, Display, Formatter, from_fn};

/// The whole program, in a form that parses back to the same program.
pub fn print(program: &Program) -> impl Display {
    from_fn(move |f| {
        let (parts, declared) = (program.parts(), &**program.declarations());
        let method = |id: MethodId| Name(&declared.method(id).name);
        head(f, declared, |space| (0..declared.count(space) as u32).collect())?;
        for (name, data) in declared.data.iter().zip(&parts.data) {
            write!(f, "data {}", Name(name))?;
            data.at.map_or(Ok(()), |at| write!(f, " at {at}"))?;
            writeln!(f, " {}", Quoted(&data.bytes))?;
        }
        for (declaration, element) in declared.elements.iter().zip(&parts.elements) {
            segment(f, declared, declaration)?;
            element
                .at
                .map_or(Ok(()), |(id, at)| write!(f, " in {} at {at}", Name(&declared.tables[id.index()].name)))?;
            let item = |&item: &Entry| match item {
                Entry::Null => "null".to_owned(),
                Entry::Method(id) => method(id).to_string(),
                Entry::Global(id) => format!("global {}", Name(&declared.globals[id.index()].name)),
            };
            writeln!(f, " = {}", Commas(element.items.iter().map(item)))?;
        }
        for (name, export) in &parts.exports {
            match *export {
                Export::Method(id) => writeln!(f, "export {} method {}", Name(name), method(id))?,
                Export::Global(id) => {
                    writeln!(f, "export {} global {}", Name(name), Name(&declared.globals[id.index()].name))?;
                }
            }
        }
        parts.start.map_or(Ok(()), |id| writeln!(f, "start {}", method(id)))?;
        if !parts.default_args.is_empty() {
            writeln!(f, "args {}", Commas(parts.default_args.iter().map(|argument| Name(argument))))?;
        }
        declared.method_ids().try_for_each(|id| match program.code(id) {
            Some(code) => write!(f, "\n{}", CodePrinter::new(declared, id, code)),
            None => import(f, declared, id),
        })
    })
}

/// The version, the memory, and the types, globals, tables and tags that have these `numbers`.
pub(super) fn head(f: &mut Formatter, declared: &Declarations, numbers: impl Fn(Space) -> Vec<u32>) -> fmt::Result {
    writeln!(f, "version {VERSION}")?;
    for number in numbers(Space::Signature) {
        write!(f, "type sig{number}{}", declared.show_signature(&declared.signatures[number as usize]))?;
        match declared.signature_tree.supertype(number) {
            Some(supertype) => writeln!(f, " extends sig{supertype}")?,
            None if declared.distinct.binary_search(&SignatureId(number)).is_ok() => writeln!(f, " distinct")?,
            None => writeln!(f)?,
        }
    }
    for number in numbers(Space::Class) {
        let supertype = declared.class_tree.supertype(number).map(|supertype| &declared.classes[supertype as usize]);
        class(f, declared, &declared.classes[number as usize], supertype)?;
    }
    if let Some(limits) = declared.memory {
        writeln!(f, "memory {}", size(limits))?;
    }
    for number in numbers(Space::Global) {
        let global = &declared.globals[number as usize];
        let ty = global.initial.ty();
        let initial: &dyn Display = if ty == Type::V128 { &global.initial_vector } else { &global.initial };
        let keyword = if global.is_const { "global const" } else { "global" };
        writeln!(f, "{keyword} {}: {} = {initial}", Name(&global.name), declared.show(ty))?;
    }
    for number in numbers(Space::Table) {
        let table = &declared.tables[number as usize];
        write!(f, "table {} {}", Name(&table.name), size(table.limits))?;
        match table.entries {
            Entries::Methods => writeln!(f)?,
            Entries::Opaque => writeln!(f, " opaque")?,
            Entries::References(to) => writeln!(f, " of {}", declared.show(Type::Ref(to)))?,
        }
    }
    for number in numbers(Space::Tag) {
        let tag = &declared.tags[number as usize];
        writeln!(f, "tag {}({})", Name(&tag.name), declared.show_all(&tag.payload))?;
    }
    Ok(())
}

/// A struct shows only those of its inherited fields that it changes.
fn class(f: &mut Formatter, declared: &Declarations, class: &Class, supertype: Option<&Class>) -> fmt::Result {
    let inherited = supertype.map_or(&[][..], |supertype| &supertype.fields);
    let mut fields = Vec::new();
    for (index, field) in class.fields.iter().enumerate() {
        if class.is_array || inherited.get(index) != Some(field) {
            fields.push(declared.show_field(field, class.is_array));
        }
    }
    write!(f, "{} {}({})", if class.is_array { "array" } else { "struct" }, Name(&class.name), Commas(&fields))?;
    match supertype {
        Some(supertype) => writeln!(f, " extends {}", Name(&supertype.name)),
        None => writeln!(f),
    }
}

/// Up to its place and its entries.
pub(super) fn segment(f: &mut Formatter, declared: &Declarations, segment: &Segment) -> fmt::Result {
    write!(f, "elem {}", Name(&segment.name))?;
    if segment.entry == Type::I32 { Ok(()) } else { write!(f, " of {}", declared.show(segment.entry)) }
}

/// ` as TYPE`, for a method whose signature alone does not tell its type.
fn distinct_type(declared: &Declarations, method: MethodId) -> impl Display {
    let id = declared.method(method).signature;
    from_fn(move |f| declared.distinct.binary_search(&id).map_or(Ok(()), |_| write!(f, " as sig{}", id.0)))
}

pub(super) fn import(f: &mut Formatter, declared: &Declarations, id: MethodId) -> fmt::Result {
    let (name, signature) = (
        Name(&declared.method(id).name),
        format!("{}{}", declared.show_signature(declared.signature(id)), distinct_type(declared, id)),
    );
    let from = declared.method(id).import.as_ref();
    from.map_or(Ok(()), |from| {
        writeln!(f, "import {name}{signature} from {} {}", Name(&from.module), Name(&from.field))
    })
}

fn size(limits: Limits) -> impl Display {
    from_fn(move |f| write!(f, "{}", limits.min).and(limits.max.map_or(Ok(()), |max| write!(f, " max {max}"))))
}

/// Prints one method.
#[derive(Clone, Copy)]
pub struct CodePrinter<'a> {
    declared: &'a Declarations,
    method: MethodId,
    code: &'a Code,
    first_number: Option<u32>,
}

impl<'a> CodePrinter<'a> {
    pub fn new(declared: &'a Declarations, method: MethodId, code: &'a Code) -> CodePrinter<'a> {
        CodePrinter { declared, method, code, first_number: None }
    }

    /// A listing for people: each instruction follows `@SITE` in hexadecimal, counted from `first`, and its bci.
    pub fn numbered(self, first: u32) -> CodePrinter<'a> {
        CodePrinter { first_number: Some(first), ..self }
    }

    pub fn reg(self, reg: Reg) -> impl Display {
        from_fn(move |f| match self.code.reg_names.get(reg.index()) {
            Some(name) => Name(name).fmt(f),
            None => write!(f, "r{}", reg.0),
        })
    }

    fn operand(self, operand: Operand) -> impl Display {
        from_fn(move |f| match operand {
            Operand::Reg(reg) => self.reg(reg).fmt(f),
            Operand::Const(value) => value.fmt(f),
        })
    }

    fn operands(self, operands: &'a [Operand]) -> impl Display {
        Commas(operands.iter().map(move |&operand| self.operand(operand)))
    }

    fn label(self, target: Bci) -> impl Display {
        from_fn(move |f| match self.code.labels.binary_search_by_key(&target, |(at, _)| *at) {
            Ok(found) => Name(&self.code.labels[found].1).fmt(f),
            Err(_) => write!(f, "L{target}"),
        })
    }

    pub fn inst(self, inst: &'a Inst) -> impl Display {
        from_fn(move |f| {
            if !inst.defs().is_empty() {
                write!(f, "{} = ", Commas(inst.defs().iter().map(|&dst| self.reg(dst))))?;
            }
            if !matches!(inst, Inst::Move { .. } | Inst::Vector { op: VectorOp::V128Const, .. }) {
                f.write_str(inst.mnemonic())?;
            }
            self.after_mnemonic(f, inst)?;
            if let Some(handler) = inst.handler() {
                let keyword = if matches!(inst, Inst::Catch(_)) { "else" } else { "catch" };
                write!(f, " {keyword} {}", self.label(handler))?;
            }
            Ok(())
        })
    }

    fn after_mnemonic(self, f: &mut Formatter, inst: &'a Inst) -> fmt::Result {
        let declared = self.declared;
        match *inst {
            Inst::Move { src, .. } => self.operand(src).fmt(f),
            // Without a register among the operands, only a suffix can give their type.
            Inst::Unary { a: Operand::Const(a), .. } => write!(f, ".{} {a}", a.ty()),
            Inst::Binary { a: Operand::Const(a), b: Operand::Const(b), .. } => write!(f, ".{} {a}, {b}", a.ty()),
            Inst::Vector { op, ref args, .. } if op.immediate() == Immediate::Literal => {
                let (inputs, immediate) = args.split_at(op.inputs().len());
                let literal = op.show_literal(V128::of_immediate(immediate).unwrap_or_default());
                if inputs.is_empty() { literal.fmt(f) } else { write!(f, " {}, {literal}", self.operands(inputs)) }
            }
            Inst::Call(ref call) => match call.callee {
                Callee::Direct(method) => {
                    write!(f, " {}({})", Name(&declared.method(method).name), self.operands(&call.args))
                }
                Callee::Indirect { table, index, signature } => {
                    let table = Name(&declared.tables[table.index()].name);
                    write!(f, " {table}[{}]({}) as sig{}", self.operand(index), self.operands(&call.args), signature.0)
                }
                Callee::Reference { method, signature } => {
                    write!(f, " {}({}) as sig{}", self.operand(method), self.operands(&call.args), signature.0)
                }
            },
            Inst::Object { op, ref args, .. } => {
                let mut words: Vec<String> = op.names(declared).iter().map(|name| Name(name).to_string()).collect();
                words.extend(args.iter().map(|&arg| self.operand(arg).to_string()));
                write!(f, " {}", Commas(&words))
            }
            Inst::Throw(ref throw) if let Some(tag) = throw.tag => {
                write!(f, " {}({})", Name(&declared.tags[tag.index()].name), self.operands(&throw.args))
            }
            _ => self.regular(f, inst),
        }
    }

    /// `ITEMS, OPERANDS, TARGETS`, as the instruction's description gives them.
    fn regular(self, f: &mut Formatter, inst: &Inst) -> fmt::Result {
        let mut separator = " ";
        let mut written = Ok(());
        let mut put = |word: &dyn Display| {
            written = written.and_then(|()| write!(f, "{separator}{word}"));
            separator = ", ";
        };
        inst.for_each_item(|space, number| put(&Name(&self.declared.item_name(space, number))));
        let mut offset = inst.offset();
        inst.for_each_operand(|operand| match offset.take() {
            Some(offset) => put(&show_address(self.operand(operand), offset)),
            None => put(&self.operand(operand)),
        });
        if inst.handler().is_none() {
            inst.targets().iter().for_each(|&target| put(&self.label(target)));
        }
        written
    }
}

pub fn show_address(base: impl Display, offset: u32) -> impl Display {
    from_fn(move |f| if offset == 0 { write!(f, "[{base}]") } else { write!(f, "[{base} + {offset}]") })
}

impl Display for CodePrinter<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (code, signature) = (self.code, self.declared.signature(self.method));
        let typed = |(index, &ty)| format!("{}: {}", self.reg(Reg::new(index)), self.declared.show(ty));
        let regs: Vec<String> = code.regs.iter().enumerate().map(typed).collect();
        let (params, locals) = regs.split_at(signature.params.len());
        let name = Name(&self.declared.method(self.method).name);
        let distinct = distinct_type(self.declared, self.method);
        writeln!(
            f,
            "method {name}({}){}{distinct}",
            params.join(", "),
            self.declared.show_results(&signature.results)
        )?;
        locals.chunks(8).try_for_each(|chunk| writeln!(f, "    local {}", chunk.join(", ")))?;
        profile::print_calls(f, code)?;

        let mut is_target = vec![false; code.insts.len()];
        code.insts.iter().flat_map(Inst::targets).for_each(|&target| is_target[target.index()] = true);
        for ((bci, inst), is_target) in code.numbered().zip(is_target) {
            if is_target {
                writeln!(f, "{}:", self.label(bci))?;
            }
            self.first_number.map_or(Ok(()), |first| write!(f, "@{:04x} {bci:4}", first + bci.0))?;
            writeln!(f, "    {}", self.inst(inst))?;
            profile::print_counts(f, self.declared, code, bci)?;
        }
        Ok(())
    }
}
