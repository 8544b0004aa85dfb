//! The shape of a host function.

use crate::Error;
use reprise_bytecode::Value;

pub type HostFunction = Box<dyn FnMut(&mut Caller, &[Value]) -> Result<Vec<Value>, Error>>;

/// What a host function may use of the program that calls it.
pub struct Caller<'a> {
    memory: &'a mut [u8],
}

impl<'a> Caller<'a> {
    pub(crate) fn new(memory: &'a mut [u8]) -> Caller<'a> {
        Caller { memory }
    }

    /// The program's whole memory.
    pub fn memory(&mut self) -> &mut [u8] {
        self.memory
    }

    /// `len` bytes from `address`, if all are in bounds.
    pub(crate) fn bytes(&mut self, address: u32, len: u64) -> Option<&mut [u8]> {
        self.memory.get_mut(address as usize..)?.get_mut(..len as usize)
    }
}
