//! Values on their way between the host and the program. Numbers pass as they are. A reference does not:
//!
//! ```text
//!   in the program        the host's `Value` has the type     and the bits
//!
//!   null                  `ref none` or `ref nofunc`          0
//!   an i31                `ref i31`                           the same
//!   a method              of its signature                    the same
//!   a number of the host  `ref any`                           that number, which is not zero
//!   any other object      of its class, or `ref exn`          a handle
//! ```

use super::instance::Instance;
use super::objects::external_header;
use crate::error::Error;
use reprise_abi::heap::{FIRST_FIELD, Header, I31_TAG, Kind, NULL};
use reprise_abi::{REGISTER_ARGS, Trap};
use reprise_bytecode::{ClassId, MethodId, RefType, Type, Value};
use reprise_jit::fault::Place;

/// Why the host's values cannot be passed to the program.
pub enum Misfit {
    Types,
    UnknownHandle,
    Trap(Trap),
}

impl Instance {
    /// Returns the first word of the results. The others are in the transfer slots.
    ///
    /// # Safety
    /// As for [`Instance::allocate`].
    pub unsafe fn call_host(&self, id: MethodId, in_registers: [u64; REGISTER_ARGS]) -> Result<u64, Error> {
        self.engine.reach(Place::Host, id);
        let declared = self.engine.program.declarations();
        let signature = declared.signature(id);
        let mark = self.objects.borrow().roots.handles.mark();
        let args = self.to_host(self.transfer.read(&in_registers, &signature.params), &signature.params);
        let results = self.hosts.borrow_mut().call(declared, id, self.store.borrow_mut().memory(), &args)?;
        // SAFETY: by this function's contract.
        let words = unsafe { self.to_program(&results, &signature.results) };
        self.objects.borrow_mut().roots.handles.release_since(mark);
        let words = words.map_err(|misfit| match misfit {
            Misfit::Types => {
                Error::trap(format!("the host function's results do not fit {}", declared.show_signature(signature)))
            }
            Misfit::UnknownHandle => Error::trap("the host function has returned a reference that it no longer has"),
            Misfit::Trap(trap) => Error::trap(trap.to_string()),
        })?;
        let [first, ..] = self.transfer.write(&words);
        Ok(first)
    }

    /// `words` are the program's for values of these types.
    pub fn to_host(&self, mut words: Vec<Value>, types: &[Type]) -> Vec<Value> {
        let mut index = 0;
        for &ty in types {
            if let Type::Ref(to) = ty {
                words[index] = self.reference_to_host(words[index].bits() as u32, to);
            }
            index += ty.words().len();
        }
        words
    }

    fn reference_to_host(&self, reference: u32, declared: RefType) -> Value {
        let value = |ty: RefType, bits: u64| Value::from_bits(Type::Ref(ty), bits);
        if reference == NULL {
            return value(declared.bottom(), 0);
        }
        if let (RefType::Func, Some(method)) = (declared.top(), MethodId::from_reference(reference)) {
            return value(
                RefType::Method(self.engine.program.declarations().method(method).signature),
                reference.into(),
            );
        }
        if reference & I31_TAG != 0 {
            return value(RefType::I31, reference.into());
        }
        let mut objects = self.objects.borrow_mut();
        let memory = &objects.heap().memory;
        let header = Header(memory.read(reference));
        match header.kind() {
            Kind::External => {
                let [low, high] = [0, 4].map(|offset| u64::from(memory.read(reference + FIRST_FIELD + offset)));
                value(RefType::Any, high << 32 | low)
            }
            Kind::Exception => value(RefType::Exn, objects.roots.handles.add(reference)),
            Kind::Struct | Kind::Array => {
                value(RefType::Class(ClassId(header.number())), objects.roots.handles.add(reference))
            }
        }
    }

    /// The words for the program. Nothing may be allocated until it has them.
    ///
    /// # Safety
    /// As for [`Instance::allocate`].
    pub unsafe fn to_program(&self, values: &[Value], types: &[Type]) -> Result<Vec<u64>, Misfit> {
        let mut expected = Vec::with_capacity(values.len());
        for ty in types {
            expected.extend(if let Type::Ref(_) = ty { std::slice::from_ref(ty) } else { ty.words() });
        }
        if values.len() != expected.len() {
            return Err(Misfit::Types);
        }
        // Making one object may move another, so all are made before any is looked up.
        let mut words: Vec<u64> = values.iter().map(|value| value.bits()).collect();
        for (word, value) in words.iter_mut().zip(values) {
            if value.ty() == Type::OBJECT && *word != 0 {
                // SAFETY: by this function's contract.
                *word = unsafe { self.make_external(*word) }.map_err(Misfit::Trap)?;
            }
        }
        for ((word, value), expected) in words.iter_mut().zip(values).zip(expected) {
            match (value.ty(), expected) {
                (Type::Ref(_), Type::Ref(_)) if *word == 0 => {}
                (Type::Ref(claimed), Type::Ref(expected)) => {
                    *word = self.reference_to_program(claimed, *word, expected)?.into()
                }
                (found, _) if found == expected => {}
                _ => return Err(Misfit::Types),
            }
        }
        Ok(words)
    }

    /// Returns a handle.
    unsafe fn make_external(&self, number: u64) -> Result<u64, Trap> {
        // SAFETY: the caller's contract is the same.
        let object = unsafe { self.allocate(external_header(self.engine.program.declarations()), 0) }?;
        let mut objects = self.objects.borrow_mut();
        let field = object + FIRST_FIELD;
        objects.heap().memory.bytes_mut(field..field + size_of::<u64>() as u32).copy_from_slice(&number.to_le_bytes());
        Ok(objects.roots.handles.add(object))
    }

    /// The host can make up any value, so its type is taken from what it refers to.
    fn reference_to_program(&self, claimed: RefType, bits: u64, expected: RefType) -> Result<u32, Misfit> {
        let declared = self.engine.program.declarations();
        let (reference, found) = if claimed == RefType::I31 {
            (bits as u32 | I31_TAG, RefType::I31)
        } else if claimed.top() == RefType::Func {
            let method = MethodId::from_reference(bits as u32).and_then(|id| declared.methods.get(id.index()));
            (bits as u32, RefType::Method(method.ok_or(Misfit::UnknownHandle)?.signature))
        } else {
            let mut objects = self.objects.borrow_mut();
            let object = objects.roots.handles.get(bits).ok_or(Misfit::UnknownHandle)?;
            let header = Header(objects.heap().memory.read(object));
            let found = match header.kind() {
                Kind::Struct | Kind::Array => RefType::Class(ClassId(header.number())),
                Kind::External => RefType::Any,
                Kind::Exception => RefType::Exn,
            };
            (object, found)
        };
        if declared.is_subtype(found, expected) { Ok(reference) } else { Err(Misfit::Types) }
    }
}
