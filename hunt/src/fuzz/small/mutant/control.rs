//! The edits that change where control goes: branches, loops, handlers and calls around what is there.

use super::editor::Editor;
use crate::edit::{EditableMethod, Line, constant};
use crate::fuzz::small::own_methods;
use crate::fuzz::small::rows::Family;
use reprise_bytecode::{
    Bci, BinaryOp, Call, CallKind, Callee, Catch, Caught, GlobalId, Inst, Operand, Reg, TagId, Throw, Type,
};

impl Editor {
    /// Gives the line's index once the lines that compute its condition are before it. Its target is still to be set.
    fn insert_branch(&mut self, place: usize) -> Option<usize> {
        let mut lines = Vec::new();
        let mut cond = self.variable(Type::I32, place);
        if self.one_in(2) {
            let row = self.row_of(Family::Binary, |row| row.results == [Type::I32] && !row.inst.effects().may_trap)?;
            let inst = self.inst(&row, place);
            cond = Operand::Reg(inst.defs()[0]);
            lines.push(inst.into());
        }
        let branch = Inst::BrIf { cond, when: self.rng.bool(), target: Bci::ENTRY };
        lines.push(self.with_profile(branch));
        let index = place + lines.len() - 1;
        self.method.insert_before(place, lines);
        Some(index)
    }

    fn aim(&mut self, branch: usize, target: usize) {
        self.method.lines[branch].inst.targets_mut()[0] = Bci::new(target);
    }

    /// Mostly a later one, since few loops that arise by chance come to an end.
    fn target_for(&mut self, branch: usize) -> Option<usize> {
        let target = self.place()?;
        if target > branch { Some(target) } else { Some(target.max(self.place()?)) }
    }

    pub fn add_branch(&mut self) -> Option<()> {
        let place = self.place()?;
        if self.one_in(4) {
            return self.add_switch(place);
        }
        let branch = self.insert_branch(place)?;
        let target = self.target_for(branch)?;
        self.aim(branch, target);
        Some(())
    }

    fn add_switch(&mut self, place: usize) -> Option<()> {
        let index = self.operand(Type::I32, place);
        self.method.insert_before(place, vec![Inst::Unreachable.into()]);
        let mut targets = vec![Bci::new(place + 1)];
        for _ in 0..self.rng.u8(..6) {
            targets.push(Bci::new(self.target_for(place)?));
        }
        self.rng.shuffle(&mut targets);
        self.method.lines[place] = self.with_profile(Inst::BrTable { index, targets: targets.into() });
        Some(())
    }

    /// An `if`, perhaps with an `else`.
    pub fn add_choice(&mut self) -> Option<()> {
        let place = self.place()?;
        let mut lines = vec![self.obstacle(place)?];
        let has_else = self.one_in(2);
        if has_else {
            lines.extend([self.with_profile(Inst::Br { target: Bci::ENTRY }), self.obstacle(place)?]);
        }
        let count = lines.len();
        let branch = self.insert_branch(place)?;
        self.method.insert_after(branch, lines);
        self.aim(branch, branch + count + usize::from(!has_else));
        if has_else {
            self.aim(branch + 2, branch + 1 + count);
        }
        Some(())
    }

    pub fn change_branch(&mut self) -> Option<()> {
        let index = self.line_where(|inst| !inst.targets().is_empty() && inst.handler().is_none())?;
        let target = self.target_for(index)?;
        match &mut self.method.lines[index].inst {
            Inst::BrIf { when, .. } if self.rng.bool() => *when = !*when,
            inst => *self.rng.choice(inst.targets_mut())? = Bci::new(target),
        }
        Some(())
    }

    /// Lets some lines run a few times.
    pub fn add_loop(&mut self) -> Option<()> {
        let ends = [self.place()?, self.place()?];
        let first = ends[0].min(ends[1]);
        let after = ends[0].max(ends[1]);
        let dst = self.method.new_reg(Type::I32);
        let counter = Operand::Reg(dst);
        let number = |number: i32| constant(Type::I32, number as u128);
        let some = self.operand(Type::I32, first);
        let setup = [
            Inst::Binary { op: BinaryOp::I32And, dst, a: some, b: number(7) },
            Inst::Binary { op: BinaryOp::I32Add, dst, a: counter, b: number(1) },
        ];
        let step = Inst::Binary { op: BinaryOp::I32Add, dst, a: counter, b: number(-1) };
        let again = self.with_profile(Inst::BrIf { cond: counter, when: true, target: Bci::ENTRY });
        self.method.insert_before(after, vec![step.into(), again]);
        self.method.insert_before(first, setup.map(Line::from).into());
        self.aim(after + 3, first + 2);
        Some(())
    }

    /// A return, a throw, a trap or a tail call that is taken only sometimes.
    pub fn add_way_out(&mut self) -> Option<()> {
        let place = self.place()?;
        let results = self.method.results.clone();
        let inst = match self.rng.u8(..7) {
            0 => Inst::Unreachable,
            1 | 2 => Inst::Ret { values: results.iter().map(|&ty| self.operand(ty, place)).collect() },
            3 | 4 => {
                let tag = self.some_tag()?;
                let payload = self.case.declarations.tags[tag.index()].payload.clone();
                let args = payload.iter().map(|&ty| self.operand(ty, place)).collect();
                Inst::Throw(Box::new(Throw { tag: Some(tag), args, handler: None }))
            }
            _ => {
                let row = self.row_of(Family::Call, |row| row.results == results)?;
                let Inst::Call(call) = self.inst(&row, place) else { return None };
                Inst::Call(Box::new(Call { dsts: Vec::new(), kind: CallKind::Tail, ..*call }))
            }
        };
        let line = self.with_profile(inst);
        let branch = self.insert_branch(place)?;
        self.method.insert_after(branch, vec![line]);
        self.aim(branch, branch + 2);
        Some(())
    }

    fn some_tag(&mut self) -> Option<TagId> {
        self.rng.choice(0..self.case.declarations.tags.len()).map(TagId::new)
    }

    /// After the handler the method goes on behind the instruction that threw.
    pub fn add_handler(&mut self) -> Option<()> {
        let index = self.line_where(|inst| inst.effects().may_throw && inst.handler().is_none())?;
        let tag = if self.one_in(2) { self.some_tag() } else { None };
        let gives = if self.one_in(4) { Caught::Reference } else { Caught::Nothing };
        let types = self.case.declarations.caught_types(tag, gives);
        let dsts = types.into_iter().map(|ty| self.result(ty, index)).collect();

        let mut thrower = self.method.lines[index].inst.clone();
        thrower.set_handler(Some(Bci::new(self.method.lines.len())));
        self.method.lines[index] = self.with_profile(thrower);
        self.method.push(Inst::Catch(Box::new(Catch { tag, gives, dsts, handler: None })));
        let back = self.with_profile(Inst::Br { target: Bci::new(index + 1) });
        self.method.push(back);
        if self.one_in(4) { Some(()) } else { self.let_others_call("extra_throw") }
    }

    /// Lets the methods that this one may call begin with a `helper` of the prelude that sometimes fails.
    pub fn let_others_call(&mut self, helper: &str) -> Option<()> {
        let declared = &self.case.declarations;
        let helper = declared.method_ids().find(|&id| declared.method(id).name == helper)?;
        let global = GlobalId::new(declared.globals.iter().position(|global| global.name == "extra_i32")?);
        for id in own_methods(&self.case) {
            if id == self.id || id == self.root || self.one_in(3) {
                continue;
            }
            let other = self.case.method_mut(id);
            let dst = other.new_reg(Type::I32);
            other.prepend(vec![
                Inst::GlobalGet { dst, global }.into(),
                Line::call(helper, vec![Operand::Reg(dst)], vec![dst]),
            ]);
        }
        Some(())
    }

    /// A new `m0` calls the old one, which may then be inlined, or be given constants.
    pub fn add_caller(&mut self) -> Option<()> {
        if self.id != self.root {
            return None;
        }
        let params = self.method.param_types();
        let mut caller = EditableMethod::new(&params, &self.method.results);
        caller.calls = self.method.calls;
        let mut args = Vec::new();
        for (index, &ty) in params.iter().enumerate() {
            args.push(if self.one_in(4) { self.constant(ty) } else { Operand::Reg(Reg::new(index)) });
        }
        let callee = Callee::Direct(self.id);
        if self.one_in(5) {
            caller.push(Inst::Call(Box::new(Call { callee, args, dsts: Vec::new(), kind: CallKind::Tail })));
        } else {
            let dsts: Vec<Reg> = self.method.results.iter().map(|&ty| caller.new_reg(ty)).collect();
            caller.push(Line::call(self.id, args, dsts.clone()));
            caller.push(Inst::Ret { values: dsts.into_iter().map(Operand::Reg).collect() });
        }
        let methods = &mut self.case.declarations.methods;
        let count = methods.iter().filter(|method| method.name.starts_with('m')).count();
        methods[self.id.index()].name = format!("m{count}").into();
        self.case.add_method("m0", caller);
        Some(())
    }
}
