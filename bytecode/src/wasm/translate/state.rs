//! What the translator knows between two operators.

use crate::{Bci, Code, Declarations, IndexSpaces, Operand, RefType, Reg, Type};
use std::collections::HashMap;

pub struct Translator<'a> {
    pub declared: &'a Declarations,
    pub spaces: &'a IndexSpaces,
    /// Of the method.
    pub results: &'a [Type],
    pub code: Code,
    /// The sum of the weights of the instructions so far.
    pub weight: usize,
    /// Where the present operator stands in its file.
    pub line: u32,
    pub stack: Vec<Operand>,
    pub frames: Vec<ControlFrame>,
    /// Outermost first.
    pub tries: Vec<OpenTry>,
    /// By [`Label`].
    pub labels: Vec<Bci>,
    /// The temporary of each stack height and type.
    pub temporaries: Vec<[Option<Reg>; 5]>,
    pub reference_temporaries: HashMap<(usize, RefType), Reg>,
    /// How many stack entries stand for each local.
    pub pending: Vec<u32>,
    /// No entry below this height stands for a local.
    pub settled: usize,
    /// Whether the last instruction made the top of the stack, and no label follows it.
    pub fresh: bool,
    /// In unreachable code, how many frames were opened since it began.
    pub skipping: Option<usize>,
}

impl<'a> Translator<'a> {
    /// `code` has the parameters and the locals as its registers.
    pub fn new(declared: &'a Declarations, spaces: &'a IndexSpaces, results: &'a [Type], code: Code) -> Translator<'a> {
        Translator {
            declared,
            spaces,
            results,
            pending: vec![0; code.regs.len()],
            code,
            weight: 0,
            line: 0,
            stack: Vec::new(),
            frames: Vec::new(),
            tries: Vec::new(),
            labels: Vec::new(),
            temporaries: Vec::new(),
            reference_temporaries: HashMap::new(),
            settled: 0,
            fresh: false,
            skipping: None,
        }
    }
}

/// Until the function ends, branch targets are indices into `Translator::labels`.
pub type Label = Bci;

/// An open `block`, `loop` or `if`, or the function itself.
pub struct ControlFrame {
    /// Where a branch to this frame goes, and the registers that carry its values there.
    pub label: Label,
    pub carried: Vec<Reg>,
    pub is_loop: bool,
    pub branched_to: bool,
    /// The height of the stack below the frame's parameters.
    pub height: usize,
    /// For an `if` before its `else`: where a false condition goes, and the parameters.
    pub otherwise: Option<(Label, Vec<Operand>)>,
    pub handlers: Handlers,
}

/// The places of instructions that have no handler yet.
pub type Waiting = Vec<usize>;

/// A `try` whose body is being translated.
pub struct OpenTry {
    /// Its index among the frames.
    pub frame: usize,
    pub waiting: Waiting,
}

/// What a frame keeps for its handlers.
pub enum Handlers {
    /// It is no `try`.
    None,
    /// A `try_table`, whose clauses are emitted at its end.
    Table(Vec<wasmparser::Catch>),
    /// An older `try`, in its body.
    Body,
    /// An older `try`, in a clause. `catch` is where that begins, unless no exception can come there.
    Clause { catch: Option<usize>, waiting: Waiting },
}
