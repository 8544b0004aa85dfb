//! The memory and the globals that a program starts with.
//!
//! ```text
//!     0           SCRATCH
//!     | read and  | values at the edges, which little writes:  |
//!     | written   | i32s | i64s | f32s | f64s | v128s          |
//! ```

use super::mix::Mix;
use crate::fuzz::edges;
use fastrand::Rng;
use reprise_bytecode::{ClassId, Type};

pub const SCRATCH: u32 = 256;

/// Each type has a table of this many values.
const EDGES: u32 = 32;
const EDGE_BYTES: u32 = 16;

/// A type as a part of a name.
pub fn stem(ty: Type) -> String {
    match ty {
        Type::Ref(to) => to.to_string(),
        _ => ty.to_string(),
    }
}

pub fn globals(ty: Type) -> [String; 2] {
    [format!("g0_{}", stem(ty)), format!("g1_{}", stem(ty))]
}

/// The global with an object of the class that lives long, and so grows old. Only `main` sets it, and never to null.
pub fn elder(class: ClassId) -> String {
    format!("elder{}", class.0)
}

fn table_of(ty: Type) -> u32 {
    let place = [Type::I32, Type::I64, Type::F32, Type::F64, Type::V128].iter().position(|&other| other == ty);
    SCRATCH + place.expect("the memory holds no references") as u32 * EDGES * EDGE_BYTES
}

pub fn declarations(mix: &Mix, rng: &mut Rng) -> String {
    let scratch: Vec<u8> = (0..SCRATCH).map(|_| rng.u8(..)).collect();
    let mut text = format!("memory 1 max 3\ndata scratch at 0 \"{0}\"\ndata spare \"{0}\"\n", scratch.escape_ascii());
    for &ty in &mix.types {
        let mut table = Vec::new();
        for _ in 0..EDGES {
            match ty {
                Type::V128 => table.extend(edges::vector(rng).0),
                _ => table.extend(u128::from(edges::value(ty, rng).bits()).to_le_bytes()),
            }
        }
        text += &format!("data edges_{ty} at {} \"{}\"\n", table_of(ty), table.escape_ascii());
        for name in globals(ty) {
            let initial =
                if ty == Type::V128 { edges::vector(rng).to_string() } else { edges::value(ty, rng).to_string() };
            text += &format!("global {name}: {ty} = {initial}\n");
        }
    }
    text
}

/// The lines that load another value of the type's table for each value of `clock`.
pub fn load_edge(dst: &str, ty: Type, clock: &str, rng: &mut Rng) -> String {
    let stride = EDGE_BYTES * (rng.u32(..EDGES) | 1);
    let mask = EDGE_BYTES * (EDGES - 1);
    format!("k = mul {clock}, {stride}\nk = and k, {mask}\n{dst} = load.{ty} [k + {}]", table_of(ty))
}
