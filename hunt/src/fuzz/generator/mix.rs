//! What one program is made of.
//!
//! Each program leaves out some features, and favours some statements. That finds more than one fixed mixture does: a
//! bug may need five stores in a row, or a method without vectors.

use fastrand::Rng;
use reprise_bytecode::{ClassId, Declarations, Type};

#[derive(Default)]
pub struct Mix {
    /// Of numbers and vectors. The integers are always among them.
    pub types: Vec<Type>,
    /// The types of references that statements work on. Every class is among them.
    pub references: Vec<Type>,
    /// It has the classes, the tags and the tables of references.
    pub declared: Declarations,
    /// The classes whose elders are large arrays.
    pub large: Vec<ClassId>,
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
    pub fn draw(with_objects: bool, rng: &mut Rng) -> Mix {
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
            exceptions: rng.u8(..if with_objects { 2 } else { 3 }) == 0,
            tail_calls: rng.u8(..if with_objects { 2 } else { 4 }) == 0,
            traps: rng.u8(..3) == 0,
            has_statements: true,
            rounds: rng.u32(30..60),
            ..Mix::default()
        }
    }

    /// For a `main` that only calls the methods of a program from elsewhere.
    pub fn only_calls(declared: &Declarations, rounds: u32) -> Mix {
        let exceptions = !declared.tags.is_empty();
        Mix { types: vec![Type::I32, Type::I64], declared: declared.clone(), exceptions, rounds, ..Mix::default() }
    }

    pub fn has_objects(&self) -> bool {
        !self.declared.classes.is_empty()
    }

    pub fn classes(&self) -> Vec<ClassId> {
        (0..self.declared.classes.len()).map(ClassId::new).collect()
    }

    pub fn has(&self, ty: Type) -> bool {
        self.types.contains(&ty)
    }

    pub fn draw_type(&self, rng: &mut Rng) -> Type {
        if !self.references.is_empty() && rng.bool() { self.draw_reference(rng) } else { self.draw_number(rng) }
    }

    pub fn draw_reference(&self, rng: &mut Rng) -> Type {
        self.draw_reference_where(|_| true, rng)
    }

    /// There is one that `is_wanted`.
    pub fn draw_reference_where(&self, is_wanted: impl Fn(Type) -> bool, rng: &mut Rng) -> Type {
        let wanted: Vec<Type> = self.references.iter().copied().filter(|&ty| is_wanted(ty)).collect();
        wanted[rng.usize(..wanted.len())]
    }

    /// It may be the type itself, as it is for a number.
    pub fn draw_subtype(&self, of: Type, rng: &mut Rng) -> Type {
        let subtypes: Vec<Type> = self.references.iter().copied().filter(|&ty| self.declared.fits(ty, of)).collect();
        rng.choice(subtypes).unwrap_or(of)
    }

    /// Likewise.
    pub fn draw_supertype(&self, of: Type, rng: &mut Rng) -> Type {
        let supertypes: Vec<Type> = self.references.iter().copied().filter(|&ty| self.declared.fits(of, ty)).collect();
        rng.choice(supertypes).unwrap_or(of)
    }

    /// An `i32` is the likeliest, as in real programs.
    pub fn draw_number(&self, rng: &mut Rng) -> Type {
        let index = rng.usize(..=self.types.len());
        self.types.get(index).copied().unwrap_or(Type::I32)
    }

    /// Nothing traps before this round.
    pub fn first_trapping_round(&self) -> u32 {
        self.rounds - 2
    }
}
