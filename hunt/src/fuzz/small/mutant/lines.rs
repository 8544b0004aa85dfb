//! The edits that change, add and take away single instructions.

use super::editor::Editor;
use crate::edit::{Line, constant};
use crate::fuzz::small::rows::{Family, NUMBERS, Row};
use reprise_bytecode::{Inst, Operand, Reg, Region, Type};

fn operands_of(inst: &Inst) -> Vec<Operand> {
    let mut operands = Vec::new();
    inst.for_each_operand(|operand| operands.push(operand));
    operands
}

fn is_plain(inst: &Inst) -> bool {
    Family::of(inst).is_some()
}

impl Editor {
    /// Another operation, width or sign, on the same operands.
    pub fn change_row(&mut self) -> Option<()> {
        let index = self.line_where(is_plain)?;
        self.change_row_at(index)
    }

    fn change_row_at(&mut self, index: usize) -> Option<()> {
        let old = self.method.lines[index].inst.clone();
        let family = Family::of(&old)?;
        let types = self.types_of(&old);
        let first_letters = old.mnemonic().get(..2)?;
        let has_same_types = |row: &Row| row.operands == types.params && row.results == types.results;
        let row = match self.rng.u8(..8) {
            0 | 1 => self.row_of(family, has_same_types),
            // Rows that are easily taken for one another have names alike: `shr` and `shru`, `rem` and `remu`.
            2 | 3 => self.row_of(family, |row| has_same_types(row) && row.inst.mnemonic().starts_with(first_letters)),
            4 | 5 => self.row_of(family, |_| true),
            _ => self.row_where(|row| row.results == types.results),
        }?;
        self.put_row(index, &row);
        Some(())
    }

    /// The line keeps as many of its operands and results as the row has.
    fn put_row(&mut self, index: usize, row: &Row) {
        let old = self.method.lines[index].inst.clone();
        let mut operands = operands_of(&old);
        operands.truncate(row.operands.len());
        for &ty in &row.operands[operands.len()..] {
            operands.push(self.operand(ty, index));
        }
        let mut dsts = old.defs().to_vec();
        dsts.truncate(row.results.len());
        for &ty in &row.results[dsts.len()..] {
            dsts.push(self.result(ty, index));
        }
        let mut inst = row.with(&dsts, &operands, &mut self.rng);
        if let Some(offset) = inst.offset_mut() {
            *offset = old.offset().unwrap_or(0);
        }
        self.method.lines[index].inst = inst;
        self.fit(index);
    }

    /// A line, the number of one of its operands, and the type that this needs.
    fn some_operand(&mut self) -> Option<(usize, usize, Type)> {
        let index = self.line_where(|inst| !operands_of(inst).is_empty())?;
        let types = self.types_of(&self.method.lines[index].inst).params;
        let number = self.rng.usize(..types.len());
        Some((index, number, types[number]))
    }

    pub fn change_operand(&mut self) -> Option<()> {
        let (index, number, ty) = self.some_operand()?;
        let new = match operands_of(&self.method.lines[index].inst)[number] {
            Operand::Const(old) if self.one_in(3) => {
                constant(ty, old.bits().wrapping_add_signed(self.rng.i64(-2..=2)).into())
            }
            Operand::Const(_) if self.one_in(2) => self.constant(ty),
            Operand::Const(_) | Operand::Reg(_) => self.operand(ty, index),
        };
        *self.method.lines[index].inst.operands_mut()[number] = new;
        Some(())
    }

    /// Lets an operand pass through another instruction first.
    pub fn feed_operand(&mut self) -> Option<()> {
        let (index, number, ty) = self.some_operand()?;
        let suits = |row: &Row| row.results == [ty];
        let row = if self.one_in(2) { self.row_of(Family::Binary, suits) } else { self.row_where(suits) }?;
        let mut operands: Vec<Operand> = Vec::new();
        for &wanted in &row.operands {
            operands.push(if self.one_in(2) { self.constant(wanted) } else { self.operand(wanted, index) });
        }
        let passed = self.method.new_reg(ty);
        let operand = &mut self.method.lines[index].inst.operands_mut()[number];
        let old = std::mem::replace(*operand, Operand::Reg(passed));
        if let Some(first) = row.operands.iter().position(|&wanted| wanted == ty) {
            operands[first] = old;
        }
        let inst = row.with(&[passed], &operands, &mut self.rng);
        self.method.insert_before(index, vec![inst.into()]);
        Some(())
    }

    pub fn swap_operands(&mut self) -> Option<()> {
        let index = self.line_where(|inst| operands_of(inst).len() > 1)?;
        let mut operands = self.method.lines[index].inst.operands_mut();
        let second = self.rng.usize(1..operands.len());
        let [a, b] = operands.get_disjoint_mut([self.rng.usize(..second), second]).ok()?;
        std::mem::swap(*a, *b);
        Some(())
    }

    pub fn change_result(&mut self) -> Option<()> {
        let index = self.line_where(|inst| !inst.defs().is_empty())?;
        let number = self.rng.usize(..self.method.lines[index].inst.defs().len());
        let ty = self.method.type_of(self.method.lines[index].inst.defs()[number]);
        self.method.lines[index].inst.defs_mut()[number] = self.result(ty, index);
        Some(())
    }

    pub fn change_offset(&mut self) -> Option<()> {
        let index = self.line_where(|inst| inst.offset().is_some())?;
        *self.method.lines[index].inst.offset_mut()? = self.offset();
        Some(())
    }

    /// Gives the registers of one type another, and their instructions with them.
    pub fn change_width(&mut self) -> Option<()> {
        let &(from, _) = self.rng.choice(&self.method.regs)?;
        let other_integer = if from == Type::I32 { Type::I64 } else { Type::I32 };
        let to = if self.one_in(3) { self.rng.choice(NUMBERS)? } else { other_integer };
        let first = if self.has_free_params { 0 } else { self.method.params };
        let kept = self.addresses();
        for (index, (ty, _)) in self.method.regs.iter_mut().enumerate().skip(first) {
            if *ty == from && !kept.contains(&Reg::new(index)) {
                *ty = to;
            }
        }
        for index in (0..self.method.lines.len()).rev() {
            match self.same_operation_on(index, to) {
                Some(row) => self.put_row(index, &row),
                None => self.fit(index),
            }
        }
        Some(())
    }

    fn addresses(&self) -> Vec<Reg> {
        let mut addresses = Vec::new();
        for line in self.method.lines.iter().filter(|line| line.inst.offset().is_some()) {
            if let Operand::Reg(address) = operands_of(&line.inst)[0] {
                addresses.push(address);
            }
        }
        addresses
    }

    /// The row that does on this type what the line does, if one of the line's registers has that type now.
    fn same_operation_on(&mut self, index: usize, ty: Type) -> Option<Row> {
        let mut inst = self.method.lines[index].inst.clone();
        let mut is_concerned = false;
        inst.for_each_reg_mut(|reg| is_concerned |= self.method.type_of(*reg) == ty);
        if !is_concerned {
            return None;
        }
        match Family::of(&inst)? {
            family @ (Family::Unary | Family::Binary) => {
                self.row_of(family, |row| row.inst.mnemonic() == inst.mnemonic() && row.operands[0] == ty)
            }
            Family::Load => self.row_of(Family::Load, |row| row.inst.mnemonic() == format!("load.{ty}")),
            Family::Store => self.row_of(Family::Store, |row| row.inst.mnemonic() == format!("store.{ty}")),
            _ => None,
        }
    }

    pub fn insert_line(&mut self) -> Option<()> {
        let place = self.place()?;
        let line = self.obstacle(place)?;
        self.method.insert_before(place, vec![line]);
        Some(())
    }

    /// Mostly one that a pass could stumble over: it changes what the method works on, or it may trap.
    pub fn obstacle(&mut self, place: usize) -> Option<Line> {
        let effects = self.method.lines.iter().filter(|line| is_plain(&line.inst)).map(|line| line.inst.effects());
        let mut regions: Vec<Region> = effects.flat_map(|effects| [effects.reads, effects.writes]).collect();
        regions.retain(|&region| region != Region::Nothing);
        let row = match (self.rng.u8(..6), self.rng.choice(regions)) {
            (0..3, Some(region)) => self.row_where(|row| row.inst.effects().may_change(region)),
            (3, _) => self.row_where(|row| row.inst.effects().may_trap && row.inst.effects().writes == Region::Nothing),
            _ => self.row_where(|_| true),
        }?;
        let inst = self.inst(&row, place);
        Some(self.with_profile(inst))
    }

    /// The copy may then become something a little else.
    pub fn repeat_line(&mut self) -> Option<()> {
        let index = self.line_where(is_plain)?;
        let mut line = self.method.lines[index].clone();
        let place = if self.one_in(2) { index + 1 } else { self.place()? };
        if self.one_in(2) {
            for dst in line.inst.defs_mut() {
                *dst = self.method.new_reg(self.method.type_of(*dst));
            }
        }
        self.method.insert_before(place, vec![line]);
        if self.one_in(2) { self.change_row_at(place) } else { Some(()) }
    }

    pub fn move_line(&mut self) -> Option<()> {
        let index = self.line_where(is_plain)?;
        let line = self.method.lines[index].clone();
        self.method.delete(index..index + 1);
        let place = self.place()?;
        self.method.insert_before(place, vec![line]);
        Some(())
    }

    pub fn delete_line(&mut self) -> Option<()> {
        let index = self.place()?;
        self.method.delete(index..index + 1);
        Some(())
    }
}
