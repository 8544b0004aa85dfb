//! Makes the host's values from the program's words, and checks those that the host gives back.
//!
//! ```text
//!   in the program                the host's `Value` has
//!
//!   a number, null or an i31      the same bits
//!   a v128, as two words          both
//!   a method                      its number, and its VM
//!   an object of kind `External`  the host's number, which is all that the object holds
//!   any other object              a handle, and its VM
//! ```

use super::objects::Objects;
use super::transfer::Transfer;
use crate::handles::{Handles, Unknown};
use crate::value::{self, Value};
use reprise_abi::heap::{FIRST_FIELD, Header, I31_TAG, Kind, NULL};
use reprise_bytecode::{ClassId, Declarations, MethodId, RefType, Type};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone)]
pub struct Boundary {
    declared: Arc<Declarations>,
    transfer: Transfer,
    objects: Rc<RefCell<Objects>>,
    pub handles: Handles,
}

/// Why the host's values cannot be passed to the program. Values are counted from one.
#[derive(Debug, thiserror::Error)]
pub enum Misfit {
    #[error("they are ({0})")]
    Types(String),
    #[error("number {0} is {1}")]
    Unknown(usize, Unknown),
    #[error("number {0} is a {1}")]
    Reference(usize, String),
}

impl Misfit {
    pub fn of_types(values: &[Value]) -> Misfit {
        Misfit::Types(value::list(values.iter().map(|value| value.ty())))
    }
}

impl Boundary {
    pub fn new(declared: Arc<Declarations>, transfer: Transfer, objects: Rc<RefCell<Objects>>) -> Boundary {
        let handles = objects.borrow().roots.handles.clone();
        Boundary { declared, transfer, objects, handles }
    }

    /// Values of these types, whose first words are `in_registers`. Each object among them is lent.
    pub fn read(&self, in_registers: &[u64], types: &[Type]) -> Vec<Value> {
        let mut values = Vec::with_capacity(types.len());
        self.read_into(&mut values, in_registers, types);
        values
    }

    /// The same, in the place of what `values` had.
    pub fn read_into(&self, values: &mut Vec<Value>, in_registers: &[u64], types: &[Type]) {
        let word =
            |index: usize| if index < in_registers.len() { in_registers[index] } else { self.transfer.word(index) };
        values.clear();
        let mut index = 0;
        for &ty in types {
            match ty {
                Type::I32 | Type::I64 | Type::F32 | Type::F64 => values.push(Value::from_bits(ty.into(), word(index))),
                Type::V128 => values.push(Value::vector(word(index), word(index + 1))),
                Type::Ref(to) => values.push(self.read_reference(word(index) as u32, to)),
            }
            index += ty.words().len();
        }
    }

    /// Puts values that have been checked in the transfer slots. Each number of the host's has become an object by now.
    pub fn write(&self, values: &[Value]) {
        let mut index = 0;
        for &value in values {
            if value.kind == value::Kind::Object {
                self.transfer.set_word(index, self.handles.reference(value).into());
            } else {
                self.transfer.set_word(index, value.bits());
            }
            index += 1;
            if let Some(high) = value.high_half() {
                self.transfer.set_word(index, high);
                index += 1;
            }
        }
    }

    fn read_reference(&self, reference: u32, declared: RefType) -> Value {
        if reference == NULL {
            return Value::NULL;
        }
        if declared.top() == RefType::Func {
            return Value::method(self.handles.vm, MethodId::from_reference(reference).expect("it is not null"));
        }
        if reference & I31_TAG != 0 {
            return Value::i31(reference as i32 >> 1);
        }
        if self.header(reference).kind() != Kind::External {
            return self.handles.lend(reference);
        }
        let mut objects = self.objects.borrow_mut();
        let memory = &objects.heap().memory;
        let [low, high] = [0, 4].map(|offset| u64::from(memory.read(reference + FIRST_FIELD + offset)));
        Value::external(high << 32 | low)
    }

    /// Lends the values to `work`, and to nothing after it.
    pub fn with_values<T>(&self, types: &[Type], work: impl FnOnce(&[Value]) -> T) -> T {
        let mark = self.handles.mark();
        let outcome = work(&self.read(&[], types));
        self.handles.end_loans_since(mark);
        outcome
    }

    /// Only values that pass this may reach the program, which trusts its types.
    pub fn check(&self, values: &[Value], types: &[Type]) -> Result<(), Misfit> {
        if values.len() != types.len() {
            return Err(Misfit::of_types(values));
        }
        for (number, (&value, &ty)) in (1..).zip(values.iter().zip(types)) {
            if value.ty() != ty.into() {
                return Err(Misfit::of_types(values));
            }
            let Type::Ref(expected) = ty else { continue };
            let found = self.type_of(value).map_err(|unknown| Misfit::Unknown(number, unknown))?;
            if let Some(found) = found
                && !self.declared.is_subtype(found, expected)
            {
                return Err(Misfit::Reference(number, self.declared.show(Type::Ref(found)).to_string()));
            }
        }
        Ok(())
    }

    /// The exact type of what the value refers to, if it refers to anything.
    pub fn type_of(&self, value: Value) -> Result<Option<RefType>, Unknown> {
        use value::Kind::{External, F32, F64, I31, I32, I64, Method, Null, Object, V128};
        self.handles.check(value)?;
        Ok(match value.kind {
            I32 | I64 | F32 | F64 | V128 | Null => None,
            I31 => Some(RefType::I31),
            External => Some(RefType::Any),
            Method => value.as_method().map(|method| RefType::Method(self.declared.method(method).signature)),
            Object => {
                let header = self.header(self.handles.reference(value));
                Some(match header.kind() {
                    Kind::Struct | Kind::Array => RefType::Class(ClassId(header.number())),
                    Kind::External => RefType::Any,
                    Kind::Exception => RefType::Exn,
                })
            }
        })
    }

    /// With the program's names: `method twice`, or `ref Node` for an object of that class.
    pub fn show(&self, value: Value) -> String {
        match (self.type_of(value), value.as_method()) {
            (Ok(_), Some(method)) => format!("method {}", self.declared.display_name(method)),
            (Ok(Some(ty @ (RefType::Class(_) | RefType::Exn))), None) => self.declared.show(Type::Ref(ty)).to_string(),
            _ => value.to_string(),
        }
    }

    fn header(&self, object: u32) -> Header {
        Header(self.objects.borrow_mut().heap().memory.read(object))
    }
}
