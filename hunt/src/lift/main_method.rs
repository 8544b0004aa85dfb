//! The `main` of a lifted test. It sets the objects up, calls the stretch, and prints all that may have changed.

use super::building::Builder;
use super::extract::{Lift, MOST_PRINTED_LINES, changeable_lines, passed_at, runs_of};
use super::recording::Checkpoint;
use super::showing::ObjectPrinter;
use crate::edit::{EditableMethod, Line, constant};
use crate::evaluate::Exception;
use reprise_bytecode::{
    Bci, Builtin, Catch, Caught, Entry, GlobalId, Inst, LoadOp, MethodId, ObjectOp, Operand, Reg, Region, Space,
    TableId, Type,
};
use std::collections::{BTreeMap, BTreeSet};

/// Of a table of objects, only so many entries are filled.
const MOST_ENTRIES: usize = 1_000;
/// About so many are forced in one test.
const MOST_COLLECTIONS: usize = 500;

/// A reference that is in a global or a table as the stretch begins.
struct StoredReference {
    home: Home,
    ty: Type,
    reference: u32,
}

enum Home {
    Global(GlobalId),
    Table(TableId, u32),
}

impl Lift<'_> {
    pub(super) fn main(&mut self, root: MethodId, args: &[u128], digest: MethodId) -> EditableMethod {
        let mut main = EditableMethod::new(&[], &[]);
        let changed_globals = self.changed_globals();
        let (args, built) = self.set_up(&mut main, root, args);
        let mut printed = self.call(&mut main, root, args);
        if self.variant.collections.is_some() {
            self.add_collections(&mut main, built.len());
        }

        let declared = self.recording.program.declarations();
        let state = self.coverage.last_state();
        for global in changed_globals {
            let dst = main.new_reg(declared.global_type(global));
            main.push(Inst::GlobalGet { dst, global });
            printed.push((dst, state.globals[global.index()]));
        }
        let mut printer = ObjectPrinter::new(declared, &state.heap, &mut self.case, &mut main, built);
        for (reg, bits) in printed {
            printer.show(reg, bits);
        }
        for &(object, index) in &self.coverage.accesses.written {
            printer.show_written(object, index);
        }
        printer.finish();
        self.print_memory(&mut main, digest);
        main.push(main.return_zeroes());
        main
    }

    /// Builds the objects, and puts references into the globals and the tables. Returns the root's arguments, and the
    /// register of each object.
    fn set_up(
        &mut self,
        main: &mut EditableMethod,
        root: MethodId,
        args: &[u128],
    ) -> (Vec<Operand>, BTreeMap<u32, Reg>) {
        let declared = self.recording.program.declarations();
        let args: Vec<(Type, u128)> =
            self.case.method(root).param_types().into_iter().zip(args.iter().copied()).collect();
        let stored = self.stored_references();
        let values = args.iter().copied().chain(stored.iter().map(|stored| (stored.ty, stored.reference.into())));
        let roots = values.filter(|(ty, _)| ty.is_traced()).map(|(_, bits)| bits as u32);
        let accesses = &self.coverage.accesses;
        let youngest = self.variant.collections.and_then(|collections| accesses.stored.get(collections.young));

        let mut builder = Builder::new(declared, &self.start.state.heap, accesses, &mut self.case, main);
        builder.build_all(roots, youngest.copied());
        let mut stores = Vec::new();
        for StoredReference { home, ty, reference } in stored {
            let value = builder.operand(ty, reference.into());
            stores.push(match home {
                Home::Global(global) => Inst::GlobalSet { global, value },
                Home::Table(table, index) => {
                    let args = [constant(Type::I32, index.into()), value].into();
                    Inst::Builtin { op: Builtin::TableSet, items: [table.0, 0], dst: None, args }
                }
            });
        }
        let args = args.into_iter().map(|(ty, bits)| builder.operand(ty, bits)).collect();
        let built = builder.built;
        main.lines.extend(stores.into_iter().map(Line::from));
        (args, built)
    }

    /// The references that no declaration can state, in the globals and the tables that the code names.
    fn stored_references(&mut self) -> Vec<StoredReference> {
        let declared = self.recording.program.declarations();
        let state = &self.start.state;
        let mut named = BTreeSet::new();
        for line in self.case.lines_mut() {
            line.inst.for_each_item(|space, number| _ = named.insert((space, number)));
        }
        for (number, element) in (0..).zip(&self.case.elements) {
            for &item in &element.items {
                if let Entry::Global(global) = item
                    && named.contains(&(Space::Element, number))
                {
                    named.insert((Space::Global, global.0));
                }
            }
        }
        let mut stored = Vec::new();
        for (space, number) in named {
            if space == Space::Global
                && let Some(&bits) = state.globals.get(number as usize)
                && let ty @ Type::Ref(_) = declared.global_type(GlobalId(number))
                && bits != 0
            {
                stored.push(StoredReference { home: Home::Global(GlobalId(number)), ty, reference: bits as u32 });
            }
            if space == Space::Table && declared.tables[number as usize].entries.ty().is_traced() {
                let ty = declared.tables[number as usize].entries.ty();
                let entries = (0..).zip(&state.tables.entries[number as usize]).filter(|(_, entry)| **entry != 0);
                for (index, &reference) in entries.take(MOST_ENTRIES) {
                    stored.push(StoredReference { home: Home::Table(TableId(number), index), ty, reference });
                }
            }
        }
        stored
    }

    /// Returns the registers that then hold what has come of the call, each with what it should hold.
    fn call(&self, main: &mut EditableMethod, root: MethodId, args: Vec<Operand>) -> Vec<(Reg, u128)> {
        let dsts: Vec<Reg> = self.case.method(root).results.iter().map(|&ty| main.new_reg(ty)).collect();
        let mut call = Line::call(root, args, dsts.clone());
        // The message for an uncaught exception would not show the objects in its payload.
        if let Some(Exception { tag, payload }) = self.coverage.end.as_ref().and_then(|end| end.thrown.clone())
            && let types = &self.case.declarations.tags[tag.index()].payload
            && types.iter().any(|ty| matches!(ty, Type::Ref(_)))
        {
            let dsts: Vec<Reg> = types.iter().map(|&ty| main.new_reg(ty)).collect();
            call.inst.set_handler(Some(Bci::new(main.lines.len() + 2)));
            main.push(call);
            main.push(Inst::Unreachable);
            let catch = Catch { tag: Some(tag), gives: Caught::Nothing, dsts: dsts.clone(), handler: None };
            main.push(Inst::Catch(Box::new(catch)));
            return dsts.into_iter().zip(payload).collect();
        }
        main.push(call);
        let mut results = self.coverage.end.as_ref().map_or(Vec::new(), |end| end.results.clone());
        if let Some(Checkpoint { frame, .. }) = &self.coverage.stop {
            let code = self.recording.program.code(frame.method).expect("it has run");
            results = passed_at(code, frame.bci).iter().map(|reg| frame.regs[reg.index()]).collect();
        }
        results.resize(dsts.len(), 0);
        dsts.into_iter().zip(results).collect()
    }

    /// Each allocation collects, unless there are too many. One more after the stretch lets the collector meet what that
    /// has left.
    fn add_collections(&mut self, main: &mut EditableMethod, built: usize) {
        let period = 1 + (built + self.coverage.accesses.allocations) / MOST_COLLECTIONS;
        self.case.setup.collector = vec![format!("collect-every={period}"), "verify-heap=true".into()];
        let garbage = self.case.add_class("Garbage");
        main.compute(&self.case.declarations, ObjectOp::StructNew(garbage), &[]);
    }

    /// Those of the user's that the code writes.
    fn changed_globals(&mut self) -> BTreeSet<GlobalId> {
        let users_globals = self.start.state.globals.len();
        let mut written = BTreeSet::new();
        for line in self.case.lines_mut() {
            if let Region::Global(global) = line.inst.effects().writes
                && global.index() < users_globals
            {
                written.insert(global);
            }
        }
        written
    }

    fn print_memory(&mut self, main: &mut EditableMethod, digest: MethodId) {
        let all = changeable_lines(self.start, self.coverage);
        let lines = &all[self.variant.printed.clone().unwrap_or(0..all.len())];
        let address = |address: usize| constant(Type::I32, address as u128);
        for place in runs_of(lines) {
            if lines.len() > MOST_PRINTED_LINES {
                main.push(Line::call(digest, vec![address(place.start), address(place.end)], Vec::new()));
                continue;
            }
            for word in place.step_by(size_of::<u64>()) {
                let dst = main.new_reg(Type::I64);
                main.push(Inst::Load { op: LoadOp::I64Load, dst, address: address(word), offset: 0 });
                self.case.print(main, dst);
            }
        }
    }
}
