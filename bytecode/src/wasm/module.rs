//! What is kept of a validated module, to translate its methods from.

use super::locals::LocalNames;
use super::scope::FEATURES;
use super::translate::translate;
use crate::program::LazyCode;
use crate::{Code, Declarations, IndexSpaces, MethodId, limits};
use std::ops::Range;
use std::sync::Arc;
use wasmparser::{BinaryReader, FunctionBody};

#[derive(Default)]
pub(super) struct Module {
    pub bytes: Arc<Vec<u8>>,
    pub indices: IndexSpaces,
    /// How many functions it imports. They come before those that have bodies.
    pub imports: usize,
    pub bodies: Vec<Range<usize>>,
    /// For a module that was text: the line of each operator of each body.
    pub lines: Vec<Vec<u32>>,
    pub local_names: LocalNames,
    pub has_dwarf: bool,
    /// The method after those, if the module needs it.
    pub setup: Option<Code>,
}

impl LazyCode for Module {
    /// An operator moves at most two signatures' or structs' worth of values.
    fn large_methods(&self, declared: &Declarations) -> Vec<MethodId> {
        let arities = declared.signatures.iter().map(|signature| signature.params.len() + signature.results.len());
        let fields = declared.classes.iter().map(|class| class.fields.len());
        let most_weight_per_byte = 2 * arities.chain(fields).max().unwrap_or(0) + 4;
        let mut large = Vec::new();
        for (index, body) in self.bodies.iter().enumerate() {
            if body.len() * most_weight_per_byte > limits::WEIGHT / 2 {
                large.push(MethodId::new(self.imports + index));
            }
        }
        if self.setup.is_some() {
            large.push(MethodId::new(self.imports + self.bodies.len()));
        }
        large
    }

    fn translate(&self, declared: &Declarations, method: MethodId) -> Code {
        let index = method.index() - self.imports;
        let Some(range) = self.bodies.get(index) else { return self.setup.clone().expect("it is the last method") };
        let reader = BinaryReader::new_features(&self.bytes[range.clone()], range.start as u64, FEATURES);
        let lines = self.lines.get(index).map_or(&[][..], Vec::as_slice);
        let names = |locals, registers| self.local_names.of(&self.bytes, method.0, locals, registers);
        translate(declared, &self.indices, method, FunctionBody::new(reader), lines, names)
            .expect("a validated body can be read")
    }

    fn body(&self, method: MethodId) -> Option<&[u8]> {
        let range = self.bodies.get(method.index().checked_sub(self.imports)?)?;
        Some(&self.bytes[range.clone()])
    }

    fn index_spaces(&self) -> &IndexSpaces {
        &self.indices
    }

    fn module_with_dwarf(&self) -> Option<&Arc<Vec<u8>>> {
        if self.has_dwarf { Some(&self.bytes) } else { None }
    }
}
