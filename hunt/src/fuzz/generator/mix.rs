//! What one program is made of.
//!
//! Each program leaves out some features, and favours some statements. That finds more than one fixed mixture does: a
//! bug may need five stores in a row, or a method without vectors.

use fastrand::Rng;
use reprise_bytecode::Type;

#[derive(Default)]
pub struct Mix {
    /// The integers are always among them.
    pub types: Vec<Type>,
    pub exceptions: bool,
    pub tail_calls: bool,
    pub traps: bool,
    /// Whether the program has the memory, the globals and the tables that statements work on.
    pub has_statements: bool,
    pub rounds: u32,
    /// Rows of the table of statements, each once for each unit of its weight.
    pub statements: Vec<usize>,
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
        Mix {
            types,
            exceptions: rng.u8(..3) == 0,
            tail_calls: rng.u8(..4) == 0,
            traps: rng.u8(..3) == 0,
            has_statements: true,
            rounds: rng.u32(30..60),
            statements: Vec::new(),
        }
    }

    /// For a `main` that only calls the methods of a program from elsewhere.
    pub fn only_calls(exceptions: bool, rounds: u32) -> Mix {
        Mix { types: vec![Type::I32, Type::I64], exceptions, rounds, ..Mix::default() }
    }

    pub fn has(&self, ty: Type) -> bool {
        self.types.contains(&ty)
    }

    /// An `i32` is the likeliest, as in real programs.
    pub fn draw_type(&self, rng: &mut Rng) -> Type {
        let index = rng.usize(..=self.types.len());
        self.types.get(index).copied().unwrap_or(Type::I32)
    }

    /// Nothing traps before this round.
    pub fn first_trapping_round(&self) -> u32 {
        self.rounds - 2
    }
}
