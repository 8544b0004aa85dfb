//! One method that can be edited.

use reprise_bytecode::profile::{Key, Observed, ways};
use reprise_bytecode::{
    Bci, Call, CallKind, Callee, Code, Count, Counted, Declarations, Inst, MethodId, ObjectOp, Operand, Reg, Region,
    Type, Value, VectorOp,
};
use reprise_jit::Marks;
use std::collections::HashSet;
use std::ops::Range;

#[derive(Clone, Default, PartialEq)]
pub struct EditableMethod {
    pub regs: Vec<(Type, Option<String>)>,
    pub results: Vec<Type>,
    /// How many of the registers are parameters.
    pub params: usize,
    pub lines: Vec<Line>,
    /// How often it was called, if it has a profile.
    pub calls: Option<u32>,
    /// An instruction that they name is given by its origin.
    pub marks: Marks,
    /// Where a request starts it. Edits move this as they move a target.
    pub osr_entry: Option<Bci>,
}

/// An instruction takes its counts with it, so the profile fits whatever is left of the code.
#[derive(Clone, PartialEq)]
pub struct Line {
    pub inst: Inst,
    pub counts: Vec<(Counted, u32)>,
    /// Where it stands in the user's program, unless we made it up.
    pub origin: Option<(MethodId, Bci)>,
}

impl From<Inst> for Line {
    fn from(inst: Inst) -> Line {
        Line { inst, counts: Vec::new(), origin: None }
    }
}

impl Line {
    /// A `br` that was taken so often.
    pub fn jump(target: usize, times: u32) -> Line {
        Line { counts: vec![(Counted::TAKEN, times)], ..Inst::Br { target: Bci::new(target) }.into() }
    }

    pub fn call(callee: MethodId, args: Vec<Operand>, dsts: Vec<Reg>) -> Line {
        Inst::Call(Box::new(Call { callee: Callee::Direct(callee), args, dsts, kind: CallKind::Plain })).into()
    }

    pub fn object(op: ObjectOp, dst: Option<Reg>, args: &[Operand]) -> Line {
        Inst::Object { op, dst, args: args.into() }.into()
    }

    pub fn constant(dst: Reg, ty: Type, bits: u128) -> Line {
        if ty != Type::V128 {
            return Inst::Move { dst, src: constant(ty, bits) }.into();
        }
        let args = [constant(Type::I64, bits), constant(Type::I64, bits >> 64)].into();
        Inst::Vector { op: VectorOp::V128Const, dst, args }.into()
    }

    /// The methods that its profile says it has called.
    pub fn profiled_targets(&self) -> impl Iterator<Item = MethodId> {
        self.counts.iter().filter_map(|(of, _)| of.method())
    }

    /// How often it went to the target with this index. The way after the last target is to the next line.
    pub fn count_to(&self, way: usize) -> u32 {
        let is_it = |of: Counted| of.kind.row().observes == Observed::Way && of.key == Key::Seen(way as u64);
        self.counts.iter().find(|(of, _)| is_it(*of)).map_or(0, |&(_, times)| times)
    }

    pub fn count_to_next(&self) -> u32 {
        self.count_to(self.inst.targets().len())
    }
}

/// Whether control goes one of several ways, and not by an exception.
pub fn is_conditional_branch(inst: &Inst) -> bool {
    ways(inst) > 1 && inst.handler().is_none()
}

/// The only `v128` that can be an operand is zero, and the only reference is null.
pub fn constant(ty: Type, bits: u128) -> Operand {
    match ty {
        Type::Ref(to) => Operand::Const(Value::from_bits(Type::Ref(to.bottom()), 0)),
        _ => Operand::Const(Value::from_bits(ty, bits as u64)),
    }
}

impl EditableMethod {
    /// Without code.
    pub fn new(params: &[Type], results: &[Type]) -> EditableMethod {
        let regs = params.iter().map(|&ty| (ty, None)).collect();
        EditableMethod { regs, params: params.len(), results: results.into(), ..EditableMethod::default() }
    }

    /// It does nothing, and gives zeroes.
    pub fn stub(params: &[Type], results: &[Type]) -> EditableMethod {
        let mut method = EditableMethod::new(params, results);
        method.lines.push(method.return_zeroes());
        method
    }

    /// Makes it a stub.
    pub fn empty(&mut self) {
        *self =
            EditableMethod { marks: self.marks.clone(), ..EditableMethod::stub(&self.param_types(), &self.results) };
    }

    pub fn take_code(&mut self, id: MethodId, code: &Code, profile: &[Count]) {
        self.regs = code.regs.iter().enumerate().map(|(reg, &ty)| (ty, code.reg_names.get(reg).cloned())).collect();
        let line = |(bci, inst): (Bci, &Inst)| Line { origin: Some((id, bci)), ..inst.clone().into() };
        self.lines = code.numbered().map(line).collect();
        for &Count { bci, of, times } in profile {
            match of {
                Counted::CALLS => self.calls = Some(times),
                _ => self.lines[bci.index()].counts.push((of, times)),
            }
        }
    }

    /// The marks that the method had with this name and code. A hidden one would not outlast an edit of either.
    pub fn take_marks(&mut self, marks: &Marks, name: &str, code: &Code) {
        self.marks = marks.clone();
        self.marks.miscompile = marks.miscompile.and_then(|how| how.in_method(name, code));
    }

    /// The marks for its code as that is now. Wrong code stays with its instruction, and goes when that goes.
    pub fn current_marks(&self) -> Marks {
        let mut marks = self.marks.clone();
        if let Some(how) = marks.miscompile
            && let Some(planted) = how.instruction()
        {
            let is_it =
                |line: &Line| line.origin.is_some_and(|(_, bci)| bci == planted) && !line.inst.defs().is_empty();
            marks.miscompile = self.lines.iter().position(is_it).map(|index| how.moved_to(Bci::new(index)));
        }
        marks
    }

    pub fn code(&self) -> Code {
        let insts: Vec<Inst> = self.lines.iter().map(|line| line.inst.clone()).collect();
        let mut profile = Vec::new();
        if let Some(times) = self.calls {
            profile.push(Count { bci: Bci::ENTRY, of: Counted::CALLS, times });
            for (bci, line) in (0..).map(Bci).zip(&self.lines) {
                profile.extend(line.counts.iter().map(|&(of, times)| Count { bci, of, times }));
            }
            profile.retain(|count| count.times > 0 && count.fits_code(&insts));
        }
        Code {
            regs: self.regs.iter().map(|&(ty, _)| ty).collect(),
            insts,
            lines: vec![0; self.lines.len()],
            reg_names: self.reg_names(),
            labels: Vec::new(),
            profile,
        }
    }

    fn reg_names(&self) -> Vec<String> {
        let taken: HashSet<&String> = self.regs.iter().filter_map(|(_, name)| name.as_ref()).collect();
        if taken.is_empty() {
            return Vec::new();
        }
        let mut unused = (0..).map(|number| format!("r{number}")).filter(|name| !taken.contains(name));
        self.regs.iter().filter_map(|(_, name)| name.clone().or_else(|| unused.next())).collect()
    }

    pub fn type_of(&self, reg: Reg) -> Type {
        self.regs[reg.index()].0
    }

    pub fn param_types(&self) -> Vec<Type> {
        self.regs[..self.params].iter().map(|&(ty, _)| ty).collect()
    }

    pub fn new_reg(&mut self, ty: Type) -> Reg {
        self.regs.push((ty, None));
        Reg::new(self.regs.len() - 1)
    }

    pub fn push(&mut self, line: impl Into<Line>) {
        self.lines.push(line.into());
    }

    /// Adds an operation on references that has a result, and returns the new register for that.
    pub fn compute(&mut self, declared: &Declarations, op: ObjectOp, args: &[Operand]) -> Reg {
        let dst = self.new_reg(op.result_type(declared).expect("it has a result"));
        self.push(Line::object(op, Some(dst), args));
        dst
    }

    pub fn return_zeroes(&self) -> Line {
        Inst::Ret { values: self.results.iter().map(|&ty| constant(ty, 0)).collect() }.into()
    }

    /// An operand with this value. If that takes an instruction, it is added to `lines`.
    pub fn operand(&mut self, ty: Type, bits: u128, lines: &mut Vec<Line>) -> Operand {
        if ty != Type::V128 || bits == 0 {
            return constant(ty, bits);
        }
        let reg = self.new_reg(ty);
        lines.push(Line::constant(reg, ty, bits));
        Operand::Reg(reg)
    }

    pub fn forget_profile(&mut self) {
        self.calls = None;
        for line in &mut self.lines {
            line.counts.clear();
        }
    }

    /// How often the profile says that the line ran.
    pub fn frequency(&self, index: usize) -> u32 {
        let mut times: u32 = 0;
        let mut first = index;
        while first > 0 && !self.lines[first - 1].inst.ends_block() {
            first -= 1;
        }
        for line in &self.lines {
            for (number, &target) in line.inst.targets().iter().enumerate() {
                if (first..=index).contains(&(target.index())) {
                    times = times.saturating_add(line.count_to(number));
                }
            }
        }
        let from_above = if first == 0 { self.calls.unwrap_or(0) } else { self.lines[first - 1].count_to_next() };
        times.saturating_add(from_above)
    }

    /// Puts lines before the one at `index`. Every way to that one now leads through them. Their own targets must
    /// already be as they are afterwards.
    pub fn insert_before(&mut self, index: usize, lines: Vec<Line>) {
        self.splice(index, index + 1, lines);
    }

    /// Puts lines after the one at `index`, which alone leads to them.
    pub fn insert_after(&mut self, index: usize, lines: Vec<Line>) {
        self.splice(index + 1, index + 1, lines);
    }

    /// Puts lines at the start, where no branch leads to them.
    pub fn prepend(&mut self, lines: Vec<Line>) {
        self.splice(0, 0, lines);
    }

    /// Lets the method begin by branching back to the line at `header`, so that an OSR body takes over there. That body
    /// holds none of the detour. The profile says that it is entered so many `times`.
    ///
    /// ```text
    ///         br detour
    ///         ...
    /// header: ...
    /// detour: br header
    /// ```
    pub fn begin_with_back_edge(&mut self, header: usize, times: u32) {
        self.prepend(vec![Line::jump(self.lines.len() + 1, 1)]);
        self.push(Line::jump(header + 1, times));
    }

    fn splice(&mut self, at: usize, first_moved_target: usize, lines: Vec<Line>) {
        for target in self.lines.iter_mut().flat_map(|line| line.inst.targets_mut()).chain(&mut self.osr_entry) {
            if target.index() >= first_moved_target {
                *target = Bci::new(target.index() + lines.len());
            }
        }
        self.lines.splice(at..at, lines);
    }

    /// Puts any number of lines in the place of one.
    pub fn replace(&mut self, index: usize, mut lines: Vec<Line>) {
        for line in &mut lines {
            line.origin = self.lines[index].origin;
        }
        self.insert_after(index, lines);
        self.retain(|other| other != index);
    }

    /// A branch to a deleted line goes to the next one that is left.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        let mut lines = Vec::new();
        // The new place of each old line.
        let mut places = Vec::new();
        for (index, line) in std::mem::take(&mut self.lines).into_iter().enumerate() {
            places.push(Bci::new(lines.len()));
            if keep(index) {
                lines.push(line);
            }
        }
        let is_catch: Vec<bool> = lines.iter().map(|line| matches!(line.inst, Inst::Catch(_))).collect();
        let mut runs_off = lines.last().is_none_or(|line| line.inst.falls_through());
        for line in &mut lines {
            for target in line.inst.targets_mut() {
                *target = places[target.index()];
            }
            if line.inst.handler().is_some_and(|handler| is_catch.get(handler.index()) != Some(&true)) {
                line.inst.set_handler(None);
            }
            runs_off |= line.inst.targets().contains(&(Bci::new(is_catch.len())));
        }
        if let Some(entry) = &mut self.osr_entry {
            *entry = places[entry.index()];
            runs_off |= entry.index() == lines.len();
        }
        if runs_off {
            lines.push(self.return_zeroes());
        }
        self.lines = lines;
    }

    pub fn delete(&mut self, lines: Range<usize>) {
        let whole = self.clone();
        self.retain(|index| !lines.contains(&index));
        // The last line comes back as a `ret`, which is progress only from something else.
        let was_ret = whole.lines.get(lines.start).is_some_and(|line| matches!(line.inst, Inst::Ret { .. }));
        if was_ret && self.lines.len() == whole.lines.len() {
            *self = whole;
        }
    }

    /// Lets every line that has not run trap. A `catch` stays, since only one can begin a handler.
    pub fn trap_unless(&mut self, has_run: impl Fn(usize) -> bool) {
        for (index, line) in self.lines.iter_mut().enumerate() {
            if !has_run(index) && !matches!(line.inst, Inst::Catch(_)) {
                *line = Inst::Unreachable.into();
            }
        }
    }

    /// Deletes the lines that control cannot reach.
    pub fn drop_unreached(&mut self) {
        let mut reached = vec![false; self.lines.len()];
        let mut work = vec![self.osr_entry.map_or(0, Bci::index)];
        while let Some(index) = work.pop() {
            if std::mem::replace(&mut reached[index], true) {
                continue;
            }
            let inst = &self.lines[index].inst;
            work.extend(inst.targets().iter().map(|&target| target.index()));
            if inst.falls_through() {
                work.push(index + 1);
            }
        }
        self.retain(|index| reached[index]);
    }

    /// Whether each register is read anywhere.
    pub fn read_regs(&self) -> Vec<bool> {
        let mut is_read = vec![false; self.regs.len()];
        for line in &self.lines {
            line.inst.for_each_use(|reg| is_read[reg.index()] = true);
        }
        is_read
    }

    /// Deletes the lines whose results nothing reads, unless they change something.
    pub fn drop_unread(&mut self) {
        loop {
            let is_read = self.read_regs();
            let is_needed = |Line { inst, .. }: &Line| {
                let is_unread = !inst.defs().is_empty() && inst.defs().iter().all(|dst| !is_read[dst.index()]);
                !is_unread || inst.effects().writes != Region::Nothing
            };
            let needed: Vec<bool> = self.lines.iter().map(is_needed).collect();
            if !needed.contains(&false) {
                return;
            }
            self.retain(|index| needed[index]);
        }
    }

    pub fn drop_unused_regs(&mut self) {
        let mut used = self.read_regs();
        for reg in self.lines.iter().flat_map(|line| line.inst.defs()) {
            used[reg.index()] = true;
        }
        let order: Vec<usize> = (0..used.len()).filter(|&reg| reg < self.params || used[reg]).collect();
        self.renumber(&order);
    }

    /// Makes these registers the parameters.
    pub fn set_params(&mut self, params: &[Reg]) {
        let mut order: Vec<usize> = params.iter().map(|reg| reg.index()).collect();
        order.extend((0..self.regs.len()).filter(|&reg| !params.contains(&Reg::new(reg))));
        self.renumber(&order);
        self.params = params.len();
    }

    /// Keeps the registers of `order`, which must hold all that are used.
    fn renumber(&mut self, order: &[usize]) {
        let mut numbers = vec![Reg(0); self.regs.len()];
        for (new, &old) in order.iter().enumerate() {
            numbers[old] = Reg::new(new);
        }
        self.regs = order.iter().map(|&old| self.regs[old].clone()).collect();
        for line in &mut self.lines {
            line.inst.for_each_reg_mut(|reg| *reg = numbers[reg.index()]);
        }
    }
}
