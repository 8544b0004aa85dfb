//! Writes random programs that aim at what a speculating JIT gets wrong.
//!
//! A program is valid and ends soon: its loops are counted, and a method calls only earlier ones, or itself while a
//! little fuel lasts. `main` calls the methods in *rounds*, and after each prints a hash of all that they computed.
//!
//! ```text
//!     round   0 . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . last
//!             | profiles fill, and     | branches, call targets and        | operations
//!             | bodies are compiled    | loop counts change: guards fail   | may trap
//! ```
//!
//! `writer` has the registers and the text of one method. The `statements` are written by `compute`, `memory`,
//! `control`, `calls`, `leaving` and `traps`.
//!
//! A program with objects also has `classes`, and the statements of `objects`, `arrays` and `references`. A reference
//! is one more type there, so every other statement carries references too. The `census` hashes what stays reachable.

mod array_loops;
mod arrays;
mod calls;
mod census;
mod classes;
mod compute;
mod control;
mod driver;
mod layout;
mod leaving;
mod memory;
mod mix;
mod objects;
mod references;
mod statements;
mod traps;
mod writer;

pub use driver::{Driver, FUEL};
pub use mix::Mix;
pub use writer::Family;

use fastrand::Rng;
use reprise_bytecode::{Signature, Type};
use writer::{Writer, commas};

/// How many recursive calls one call from `main` may lead to.
const RECURSIONS: u32 = 5;

/// About how many instructions one call of a method may run.
const CALL_BUDGET: u64 = 2_000;

/// The text of a program.
pub fn program(with_objects: bool, rng: &mut Rng) -> String {
    let mut mix = Mix::draw(with_objects, rng);
    if with_objects {
        classes::draw(&mut mix, rng);
    }
    if mix.exceptions {
        leaving::draw_tags(&mut mix, rng);
    }
    statements::draw_taste(&mut mix, rng);
    let mut text = layout::declarations(&mix, rng);
    text += &classes::declarations(&mix);
    text += &leaving::tags(&mix);
    text += traps::STRANGER;
    text += &format!("global {FUEL}: i32\n");

    let mut families: Vec<Family> = Vec::new();
    let mut methods = 0;
    let count = rng.usize(2..=5);
    for index in 0..count {
        let signature = signature(&mix, families.last(), rng);
        let narrow = subsignature(&mix, &signature, rng);
        text += &format!("type sig{index}{signature}{}\n", if with_objects { " distinct" } else { "" });
        if with_objects {
            text += &format!("type narrow{index}{narrow} extends sig{index}\n");
        }
        let mut family = Family { signature, members: Vec::new(), table: Some(index), cost: 0 };
        let members = if rng.bool() { 1 } else { rng.usize(2..=5) };
        for member in 0..members {
            // The first families are small enough to be inlined into the later ones.
            let most_statements = if member == 0 { 4 + 8 * index } else { 3 };
            let name = format!("m{methods}");
            let is_narrow = with_objects && rng.u8(..4) == 0;
            let (kind, signature) = if is_narrow { ("narrow", &narrow) } else { ("sig", &family.signature) };
            let mut writer = Writer::new(&mix, &families, &name, signature, CALL_BUDGET, rng.fork());
            writer.named_type = with_objects.then(|| format!("{kind}{index}"));
            writer.body(rng.usize(1..=most_statements));
            family.cost = family.cost.max(writer.cost);
            text += &writer.finish();
            family.members.push(name);
            methods += 1;
        }
        text += &table(&family, index, rng);
        families.push(family);
    }

    let mut globals = Vec::new();
    for &ty in mix.types.iter().chain(&mix.references) {
        globals.extend(layout::globals(ty).map(|name| (name, ty)));
    }
    globals.extend(mix.classes().into_iter().map(|class| (layout::elder(class), class.into())));
    let driver = Driver { mix: &mix, families: &families, globals, memory_bytes: layout::SCRATCH, fuel: RECURSIONS };
    text + &driver.text(rng)
}

/// Some have more arguments than there are registers for them.
fn signature(mix: &Mix, previous: Option<&Family>, rng: &mut Rng) -> Signature {
    let most_params = if rng.u8(..4) == 0 { 8 } else { 3 };
    let params = types(mix, most_params, rng);
    let results = match previous {
        // A tail call needs a callee with the caller's results.
        Some(previous) if mix.tail_calls && rng.bool() => previous.signature.results.clone(),
        _ => types(mix, 3, rng),
    };
    Signature { params, results }
}

/// It takes more, and gives less.
fn subsignature(mix: &Mix, of: &Signature, rng: &mut Rng) -> Signature {
    let params = of.params.iter().map(|&ty| mix.draw_supertype(ty, rng)).collect();
    let results = of.results.iter().map(|&ty| mix.draw_subtype(ty, rng)).collect();
    Signature { params, results }
}

fn types(mix: &Mix, most: usize, rng: &mut Rng) -> Vec<Type> {
    (0..rng.usize(..=most)).map(|_| mix.draw_type(rng)).collect()
}

/// The members, and after them two entries that it is a trap to call.
fn table(family: &Family, index: usize, rng: &mut Rng) -> String {
    let size = family.members.len() + 2;
    let limit = if rng.bool() { format!(" max {size}") } else { String::new() };
    format!(
        "table t{index} {size}{limit}\nelem e{index} in t{index} at 0 = {}, null, stranger\n",
        commas(&family.members)
    )
}
