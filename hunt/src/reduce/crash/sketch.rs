//! A request that can be edited. An edit need not leave valid code: the verifier judges that.

use crate::reduce::draft::for_each_reg;
use reprise_bytecode::{
    Bci, Callee, Code, Count, Counted, Data, Declarations, Element, Inst, MethodId, Operand, Parts, Program, Reg,
    Signature, SignatureId, Type,
};
use reprise_jit::{Marks, Request, Unit};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
pub struct Sketch {
    /// All but the units, which `methods` stand for.
    pub setting: Request,
    /// The method to compile, then those that it may inline.
    pub methods: Vec<Method>,
}

#[derive(Clone, PartialEq)]
pub struct Method {
    pub id: MethodId,
    pub regs: Vec<(Type, Option<String>)>,
    pub lines: Vec<Line>,
    /// How often it was called, if it has a profile.
    pub calls: Option<u32>,
    pub marks: Marks,
}

/// An instruction takes its counters with it, so the profile fits whatever is left of the code.
#[derive(Clone, PartialEq)]
pub struct Line {
    pub inst: Inst,
    pub counters: Vec<(Counted, u32)>,
}

impl From<Inst> for Line {
    fn from(inst: Inst) -> Line {
        Line { inst, counters: Vec::new() }
    }
}

impl PartialEq for Sketch {
    fn eq(&self, other: &Sketch) -> bool {
        let ours = &self.setting;
        let theirs = &other.setting;
        self.methods == other.methods
            && ours.level == theirs.level
            && ours.osr == theirs.osr
            && ours.hooks == theirs.hooks
            && ours.options == theirs.options
            && ours.target == theirs.target
            && ours.numbering == theirs.numbering
            && ours.declarations == theirs.declarations
    }
}

impl Method {
    fn new(Unit { method, code, profile, marks }: &Unit) -> Method {
        let mut lines: Vec<Line> = code.insts.iter().cloned().map(Line::from).collect();
        for count in profile.iter().skip(1) {
            lines[count.bci as usize].counters.push((count.of, count.times));
        }
        Method {
            id: *method,
            regs: code.regs.iter().enumerate().map(|(reg, &ty)| (ty, code.reg_names.get(reg).cloned())).collect(),
            lines,
            calls: profile.first().map(|calls| calls.times),
            marks: marks.clone(),
        }
    }

    fn code(&self) -> Code {
        Code {
            regs: self.regs.iter().map(|&(ty, _)| ty).collect(),
            insts: self.lines.iter().map(|line| line.inst.clone()).collect(),
            lines: vec![0; self.lines.len()],
            reg_names: self.regs.iter().filter_map(|(_, name)| name.clone()).collect(),
            ..Code::default()
        }
    }

    fn unit(&self, program: &Program) -> Option<Unit> {
        let code = program.code(self.id)?.clone();
        let mut profile = Vec::new();
        if let Some(calls) = self.calls {
            profile.push(Count { bci: 0, of: Counted::CALLS, times: calls });
            for (bci, line) in (0..).zip(&self.lines) {
                profile.extend(line.counters.iter().map(|&(of, times)| Count { bci, of, times }));
            }
            profile.retain(|count| count.fits(&code.insts, program.declarations().methods.len()));
        }
        Some(Unit { method: self.id, code, profile: profile.into(), marks: self.marks.clone() })
    }

    pub fn forget_profile(&mut self) {
        self.calls = None;
        for line in &mut self.lines {
            line.counters.clear();
        }
    }

    /// Whether each register is read or written.
    pub fn used_regs(&self) -> Vec<bool> {
        let mut used = vec![false; self.regs.len()];
        for Line { inst, .. } in &self.lines {
            inst.for_each_use(|reg| used[reg.index()] = true);
            for reg in inst.defs() {
                used[reg.index()] = true;
            }
        }
        used
    }

    pub fn replace_reg(&mut self, old: Reg, new: Reg) {
        for line in &mut self.lines {
            for_each_reg(&mut line.inst, |reg| *reg = if *reg == old { new } else { *reg });
        }
    }

    /// Keeps the registers of `order`, which must hold all that are used.
    fn renumber(&mut self, order: &[usize]) {
        let mut numbers = vec![Reg(0); self.regs.len()];
        for (new, &old) in order.iter().enumerate() {
            numbers[old] = Reg::new(new);
        }
        self.regs = order.iter().map(|&old| self.regs[old].clone()).collect();
        for line in &mut self.lines {
            for_each_reg(&mut line.inst, |reg| *reg = numbers[reg.index()]);
        }
    }
}

impl Sketch {
    pub fn new(request: &Request) -> Sketch {
        let setting = Request { units: Vec::new(), ..request.clone() };
        Sketch { setting, methods: request.units.iter().map(Method::new).collect() }
    }

    pub fn instructions(&self) -> usize {
        self.methods.iter().map(|method| method.lines.len()).sum()
    }

    pub fn declarations(&mut self) -> &mut Declarations {
        Arc::make_mut(&mut self.setting.declarations)
    }

    pub fn signature(&self, method: usize) -> &Signature {
        self.setting.declarations.signature(self.methods[method].id)
    }

    pub fn request(&self) -> anyhow::Result<Request> {
        let declared = &self.setting.declarations;
        let code = |id: MethodId| match self.methods.iter().find(|method| method.id == id) {
            Some(method) => Some(method.code()),
            None => declared.method(id).import.is_none().then(|| stub(declared.signature(id))),
        };
        let parts = Parts {
            declarations: declared.clone(),
            data: vec![Data { at: None, bytes: Vec::new() }; declared.data.len()],
            elements: vec![Element { at: None, items: Vec::new() }; declared.elements.len()],
            ..Parts::default()
        };
        let program = Program::new(parts, declared.method_ids().map(code).collect())?;
        let units = self.methods.iter().filter_map(|method| method.unit(&program)).collect();
        let request = Request { units, ..self.setting.clone() };
        request.check().map_err(anyhow::Error::msg)?;
        Ok(request)
    }

    /// A branch to a deleted instruction goes to the next one that is left.
    fn retain(&mut self, method: usize, keep: impl Fn(usize) -> bool) {
        let returns_nothing = self.signature(method).results.is_empty();
        let mut lines = Vec::new();
        // The new place of each old instruction.
        let mut places = Vec::new();
        for (index, line) in std::mem::take(&mut self.methods[method].lines).into_iter().enumerate() {
            places.push(lines.len() as Bci);
            if keep(index) {
                lines.push(line);
            }
        }
        let end = lines.len() as Bci;
        let mut runs_off = lines.last().is_none_or(|line| line.inst.falls_through());
        let osr = if method == 0 { self.setting.osr.as_mut() } else { None };
        for target in lines.iter_mut().flat_map(|line| line.inst.targets_mut()).chain(osr) {
            *target = places[*target as usize];
            runs_off |= *target == end;
        }
        if runs_off {
            lines.push(if returns_nothing { Inst::Ret { values: Box::new([]) } } else { Inst::Unreachable }.into());
        }
        self.methods[method].lines = lines;
    }

    pub fn delete(&mut self, method: usize, range: Range<usize>) {
        self.retain(method, |index| !range.contains(&index));
    }

    /// Deletes the instructions that control cannot reach, and the registers that nothing mentions.
    pub fn sweep(&mut self, method: usize) {
        let lines = &self.methods[method].lines;
        let mut reached = vec![false; lines.len()];
        let entry = if method == 0 { self.setting.osr.unwrap_or(0) } else { 0 };
        let mut work = vec![entry];
        while let Some(bci) = work.pop() {
            if reached[bci as usize] {
                continue;
            }
            reached[bci as usize] = true;
            let inst = &lines[bci as usize].inst;
            work.extend(inst.targets());
            if inst.falls_through() {
                work.push(bci + 1);
            }
        }
        self.retain(method, |index| reached[index]);
        let used = self.methods[method].used_regs();
        let params = self.signature(method).params.len();
        let order: Vec<usize> = (0..used.len()).filter(|&reg| reg < params || used[reg]).collect();
        self.methods[method].renumber(&order);
    }

    /// Makes these registers the method's parameters. Its callers pass zero for a new one.
    pub fn set_params(&mut self, method: usize, params: &[usize]) {
        let Method { id, ref regs, .. } = self.methods[method];
        let types: Vec<Type> = params.iter().map(|&reg| regs[reg].0).collect();
        let locals = (0..regs.len()).filter(|reg| !params.contains(reg));
        let order: Vec<usize> = params.iter().copied().chain(locals).collect();
        self.methods[method].renumber(&order);
        for call in self.calls_to(id) {
            let zero = |ty| Operand::Const(reprise_bytecode::Value::from_bits(ty, 0));
            let arg = |(&reg, &ty): (&usize, &Type)| call.args.get(reg).copied().unwrap_or(zero(ty));
            call.args = params.iter().zip(&types).map(arg).collect();
        }
        self.set_signature(id, Signature { params: types, results: self.signature(method).results.clone() });
    }

    pub fn drop_results(&mut self, method: usize) {
        let id = self.methods[method].id;
        for line in &mut self.methods[method].lines {
            if let Inst::Ret { values } = &mut line.inst {
                *values = Box::new([]);
            }
        }
        for call in self.calls_to(id) {
            call.dsts.clear();
        }
        self.set_signature(id, Signature::new(&self.signature(method).params, &[]));
    }

    pub fn calls_to(&mut self, id: MethodId) -> impl Iterator<Item = &mut reprise_bytecode::Call> {
        self.methods.iter_mut().flat_map(|method| &mut method.lines).filter_map(move |line| match &mut line.inst {
            Inst::Call(call) if call.callee == Callee::Direct(id) => Some(&mut **call),
            _ => None,
        })
    }

    fn set_signature(&mut self, id: MethodId, signature: Signature) {
        let declared = Arc::make_mut(&mut self.setting.declarations);
        let index = declared.signatures.iter().position(|other| *other == signature).unwrap_or_else(|| {
            declared.signatures.push(signature);
            if let Some(numbering) = self.setting.numbering.as_mut().map(Arc::make_mut) {
                numbering.signatures.push(numbering.signatures.iter().max().map_or(0, |last| last.saturating_add(1)));
            }
            declared.signatures.len() - 1
        });
        declared.methods[id.index()].signature = SignatureId::new(index);
    }
}

/// The code of a method that the request only declares.
fn stub(signature: &Signature) -> Code {
    Code { regs: signature.params.clone(), insts: vec![Inst::Unreachable], lines: vec![0], ..Code::default() }
}
