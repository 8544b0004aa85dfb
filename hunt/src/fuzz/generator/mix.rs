//! What one program is made of.
//!
//! Each program leaves out some features, and favours some statements. That finds more than one fixed mixture does: a
//! bug may need five stores in a row, or a method without vectors.

use fastrand::Rng;
use reprise_bytecode::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statement {
    Binary,
    Unary,
    Siblings,
    Constants,
    Select,
    Move,
    Rotation,
    Fresh,
    Vector,
    Accesses,
    RoundTrip,
    Indexed,
    Globals,
    Bulk,
    If,
    Choice,
    Switch,
    Loop,
    TightLoop,
    LeaveLoop,
    Return,
    Call,
    Recursion,
    Retarget,
    TailCall,
    Throw,
    Try,
    Trap,
}

/// How often each is drawn, before a program's own taste.
const WEIGHTS: [(Statement, u32); 28] = [
    (Statement::Binary, 24),
    (Statement::Unary, 10),
    (Statement::Siblings, 6),
    (Statement::Constants, 4),
    (Statement::Select, 4),
    (Statement::Move, 3),
    (Statement::Rotation, 2),
    (Statement::Fresh, 5),
    (Statement::Vector, 20),
    (Statement::Accesses, 10),
    (Statement::RoundTrip, 2),
    (Statement::Indexed, 5),
    (Statement::Globals, 5),
    (Statement::Bulk, 4),
    (Statement::If, 12),
    (Statement::Choice, 4),
    (Statement::Switch, 4),
    (Statement::Loop, 6),
    (Statement::TightLoop, 3),
    (Statement::LeaveLoop, 3),
    (Statement::Return, 2),
    (Statement::Call, 14),
    (Statement::Recursion, 1),
    (Statement::Retarget, 1),
    (Statement::TailCall, 3),
    (Statement::Throw, 4),
    (Statement::Try, 7),
    (Statement::Trap, 2),
];

pub struct Mix {
    /// The integers are always among them.
    pub types: Vec<Type>,
    pub exceptions: bool,
    pub tail_calls: bool,
    pub traps: bool,
    /// Whether the program has the memory, the globals and the tables that statements work on.
    pub has_statements: bool,
    pub rounds: u32,
    /// A statement is here once for each unit of its weight.
    statements: Vec<Statement>,
}

impl Mix {
    pub fn draw(rng: &mut Rng) -> Mix {
        let mut types = vec![Type::I32, Type::I64];
        let vectors = rng.u8(..4) == 0;
        if vectors || rng.bool() {
            types.extend([Type::F32, Type::F64]);
        }
        if vectors {
            types.push(Type::V128);
        }
        let mut mix = Mix {
            types,
            exceptions: rng.u8(..3) == 0,
            tail_calls: rng.u8(..4) == 0,
            traps: rng.u8(..3) == 0,
            has_statements: true,
            rounds: rng.u32(30..60),
            statements: Vec::new(),
        };
        for (statement, weight) in WEIGHTS {
            let taste = [0, 1, 1, 1, 1, 4][rng.usize(..6)];
            if mix.allows(statement) {
                mix.statements.extend(std::iter::repeat_n(statement, (weight * taste) as usize));
            }
        }
        mix
    }

    /// For a `main` that only calls the methods of a program from elsewhere.
    pub fn only_calls(exceptions: bool, rounds: u32) -> Mix {
        Mix {
            types: vec![Type::I32, Type::I64],
            exceptions,
            tail_calls: false,
            traps: false,
            has_statements: false,
            rounds,
            statements: Vec::new(),
        }
    }

    fn allows(&self, statement: Statement) -> bool {
        match statement {
            Statement::Vector => self.has(Type::V128),
            Statement::Throw | Statement::Try => self.exceptions,
            Statement::TailCall => self.tail_calls,
            Statement::Trap => self.traps,
            _ => true,
        }
    }

    pub fn has(&self, ty: Type) -> bool {
        self.types.contains(&ty)
    }

    /// An `i32` is the likeliest, as in real programs.
    pub fn draw_type(&self, rng: &mut Rng) -> Type {
        let index = rng.usize(..=self.types.len());
        self.types.get(index).copied().unwrap_or(Type::I32)
    }

    pub fn draw_statement(&self, rng: &mut Rng) -> Statement {
        rng.choice(&self.statements).copied().unwrap_or(Statement::Binary)
    }

    /// Nothing traps before this round.
    pub fn first_trapping_round(&self) -> u32 {
        self.rounds - 2
    }
}
