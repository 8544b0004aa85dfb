//! Atomic operators. With one thread they are ordinary loads and stores, but for a trap if the address is not aligned.

use super::state::Translator;
use crate::{BinaryOp, Builtin, Inst, LoadOp, Operand, Reg, StoreOp, Type, Value};
use wasmparser::{MemArg, Operator};

#[derive(Clone, Copy)]
enum Action {
    Load,
    Store,
    /// Stores the old value combined with the operand, by the first row for an `i32` and the second for an `i64`.
    Combine(BinaryOp, BinaryOp),
    Exchange,
    CompareExchange,
    Notify,
    Wait,
}

struct Atomic {
    action: Action,
    load: LoadOp,
    store: StoreOp,
    place: MemArg,
}

/// A row is one width: its ordinary load and store, and then its nine operators.
macro_rules! widths {
    ($($load:ident $store:ident: $get:ident $set:ident $add:ident $sub:ident $and:ident $or:ident $xor:ident
       $exchange:ident $compare:ident;)*) => {
        fn decode(operator: &Operator) -> Option<Atomic> {
            use Action::Combine;
            use BinaryOp::*;
            let (action, load, store, place) = match *operator {
                $(
                    Operator::$get { memarg } => (Action::Load, LoadOp::$load, StoreOp::$store, memarg),
                    Operator::$set { memarg } => (Action::Store, LoadOp::$load, StoreOp::$store, memarg),
                    Operator::$add { memarg } => (Combine(I32Add, I64Add), LoadOp::$load, StoreOp::$store, memarg),
                    Operator::$sub { memarg } => (Combine(I32Sub, I64Sub), LoadOp::$load, StoreOp::$store, memarg),
                    Operator::$and { memarg } => (Combine(I32And, I64And), LoadOp::$load, StoreOp::$store, memarg),
                    Operator::$or { memarg } => (Combine(I32Or, I64Or), LoadOp::$load, StoreOp::$store, memarg),
                    Operator::$xor { memarg } => (Combine(I32Xor, I64Xor), LoadOp::$load, StoreOp::$store, memarg),
                    Operator::$exchange { memarg } => (Action::Exchange, LoadOp::$load, StoreOp::$store, memarg),
                    Operator::$compare { memarg } => (Action::CompareExchange, LoadOp::$load, StoreOp::$store, memarg),
                )*
                Operator::MemoryAtomicNotify { memarg } => (Action::Notify, LoadOp::I32Load, StoreOp::I32Store, memarg),
                Operator::MemoryAtomicWait32 { memarg } => (Action::Wait, LoadOp::I32Load, StoreOp::I32Store, memarg),
                Operator::MemoryAtomicWait64 { memarg } => (Action::Wait, LoadOp::I64Load, StoreOp::I64Store, memarg),
                _ => return None,
            };
            Some(Atomic { action, load, store, place })
        }
    };
}

widths! {
    I32Load I32Store: I32AtomicLoad I32AtomicStore I32AtomicRmwAdd I32AtomicRmwSub
        I32AtomicRmwAnd I32AtomicRmwOr I32AtomicRmwXor I32AtomicRmwXchg I32AtomicRmwCmpxchg;
    I64Load I64Store: I64AtomicLoad I64AtomicStore I64AtomicRmwAdd I64AtomicRmwSub
        I64AtomicRmwAnd I64AtomicRmwOr I64AtomicRmwXor I64AtomicRmwXchg I64AtomicRmwCmpxchg;
    I32Load8U I32Store8: I32AtomicLoad8U I32AtomicStore8 I32AtomicRmw8AddU I32AtomicRmw8SubU
        I32AtomicRmw8AndU I32AtomicRmw8OrU I32AtomicRmw8XorU I32AtomicRmw8XchgU I32AtomicRmw8CmpxchgU;
    I32Load16U I32Store16: I32AtomicLoad16U I32AtomicStore16 I32AtomicRmw16AddU I32AtomicRmw16SubU
        I32AtomicRmw16AndU I32AtomicRmw16OrU I32AtomicRmw16XorU I32AtomicRmw16XchgU I32AtomicRmw16CmpxchgU;
    I64Load8U I64Store8: I64AtomicLoad8U I64AtomicStore8 I64AtomicRmw8AddU I64AtomicRmw8SubU
        I64AtomicRmw8AndU I64AtomicRmw8OrU I64AtomicRmw8XorU I64AtomicRmw8XchgU I64AtomicRmw8CmpxchgU;
    I64Load16U I64Store16: I64AtomicLoad16U I64AtomicStore16 I64AtomicRmw16AddU I64AtomicRmw16SubU
        I64AtomicRmw16AndU I64AtomicRmw16OrU I64AtomicRmw16XorU I64AtomicRmw16XchgU I64AtomicRmw16CmpxchgU;
    I64Load32U I64Store32: I64AtomicLoad32U I64AtomicStore32 I64AtomicRmw32AddU I64AtomicRmw32SubU
        I64AtomicRmw32AndU I64AtomicRmw32OrU I64AtomicRmw32XorU I64AtomicRmw32XchgU I64AtomicRmw32CmpxchgU;
}

impl Translator<'_> {
    /// Returns false if the operator is not atomic.
    pub(super) fn atomic(&mut self, operator: &Operator) -> bool {
        let Some(Atomic { action, load, store, place }) = decode(operator) else { return false };
        let ty = load.ty();
        let offset = place.offset as u32;
        let by_type = |narrow: BinaryOp, wide: BinaryOp| if ty == Type::I32 { narrow } else { wide };

        // Temporaries above the stack are free, so these three differ from the operands and from each other.
        let old = self.temporary(self.stack.len(), ty);
        let new = self.temporary(self.stack.len() + 1, ty);
        let test = self.temporary(self.stack.len() + 2, Type::I32);
        let operands = self.pop_many(match action {
            Action::Load => 0,
            Action::Store | Action::Combine(..) | Action::Exchange | Action::Notify => 1,
            Action::CompareExchange | Action::Wait => 2,
        });
        let address = self.pop();
        self.check_alignment(address, offset, load.bytes(), test);

        if !matches!(action, Action::Store) {
            self.emit(Inst::Load { op: load, dst: old, address, offset });
        }
        let stored = match action {
            Action::Load | Action::Notify => None,
            Action::Store | Action::Exchange => Some(operands[0]),
            Action::Combine(narrow, wide) => {
                self.emit(Inst::Binary { op: by_type(narrow, wide), dst: new, a: Operand::Reg(old), b: operands[0] });
                Some(Operand::Reg(new))
            }
            Action::CompareExchange => {
                let mask = Operand::Const(Value::from_bits(ty, u64::MAX >> (64 - 8 * load.bytes())));
                let and = by_type(BinaryOp::I32And, BinaryOp::I64And);
                let equal = by_type(BinaryOp::I32Eq, BinaryOp::I64Eq);
                self.emit(Inst::Binary { op: and, dst: new, a: operands[0], b: mask });
                self.emit(Inst::Binary { op: equal, dst: test, a: Operand::Reg(old), b: Operand::Reg(new) });
                let choice = Box::new([Operand::Reg(test), operands[1], Operand::Reg(old)]);
                self.emit(Inst::Select { dst: new, operands: choice });
                Some(Operand::Reg(new))
            }
            Action::Wait => {
                self.builtin(Builtin::TrapUnshared, [0, 0]);
                None
            }
        };
        if let Some(value) = stored {
            self.emit(Inst::Store { op: store, address, offset, value });
        }

        match action {
            Action::Store => {}
            // Nobody is waiting.
            Action::Notify | Action::Wait => self.push(int(0)),
            Action::Load | Action::Combine(..) | Action::Exchange | Action::CompareExchange => {
                self.produce(ty, |dst| Inst::Move { dst, src: Operand::Reg(old) });
            }
        }
        true
    }

    fn check_alignment(&mut self, address: Operand, offset: u32, bytes: usize, test: Reg) {
        if bytes == 1 {
            return;
        }
        let aligned = self.new_label();
        self.emit(Inst::Binary { op: BinaryOp::I32Add, dst: test, a: address, b: int(offset) });
        self.emit(Inst::Binary { op: BinaryOp::I32And, dst: test, a: Operand::Reg(test), b: int(bytes as u32 - 1) });
        self.emit(Inst::BrIf { cond: Operand::Reg(test), when: false, target: aligned });
        self.builtin(Builtin::TrapUnaligned, [0, 0]);
        self.emit(Inst::Unreachable);
        self.bind(aligned);
    }
}

fn int(value: u32) -> Operand {
    Operand::Const(Value::from(value as i32))
}
