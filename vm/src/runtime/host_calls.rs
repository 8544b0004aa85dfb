//! The program's calls of host functions, and the way in for the host's values.

use super::instance::Instance;
use super::objects::external_header;
use crate::error::Error;
use crate::value::Value;
use reprise_abi::heap::FIRST_FIELD;
use reprise_abi::{REGISTER_ARGS, Trap};
use reprise_bytecode::MethodId;
use reprise_jit::fault::Place;

impl Instance {
    /// Returns the first word of the results. The others are in the transfer slots.
    ///
    /// # Safety
    /// As for [`Instance::allocate`].
    pub unsafe fn call_host(&self, id: MethodId, in_registers: [u64; REGISTER_ARGS]) -> Result<u64, Error> {
        self.engine.reach(Place::Host, id);
        let mark = self.boundary.handles.mark();
        let first_word = self.checked_results(id, in_registers).and_then(|mut results| {
            // SAFETY: by this function's contract, and they have been checked.
            unsafe { self.pass(&mut results) }.map_err(|trap| Error::trap(trap.to_string()))?;
            Ok(self.transfer.word(0))
        });
        self.boundary.handles.end_loans_since(mark);
        first_word
    }

    fn checked_results(&self, id: MethodId, in_registers: [u64; REGISTER_ARGS]) -> Result<Vec<Value>, Error> {
        let declared = self.engine.program.declarations();
        let mut hosts = self.hosts.borrow_mut();
        let mut args = self.host_args.borrow_mut();
        self.boundary.read_into(&mut args, &in_registers, &hosts.signature(id).params);
        let results = hosts.call(declared, id, self.store.borrow_mut().memory(), &self.boundary.handles, &args)?;
        if let Err(misfit) = self.boundary.check(&results, &hosts.signature(id).results) {
            let signature = declared.show_signature(hosts.signature(id));
            return Err(Error::trap(format!("the host function's results do not fit {signature}: {misfit}")));
        }
        Ok(results)
    }

    /// Puts the values in the transfer slots. Nothing may be allocated until the program has them.
    ///
    /// # Safety
    /// As for [`Instance::allocate`]. The values have passed `Boundary::check`.
    pub unsafe fn pass(&self, values: &mut [Value]) -> Result<(), Trap> {
        // Making one object may move another, so all are made before any is looked up.
        for value in values.iter_mut() {
            if let Some(number) = value.as_external() {
                // SAFETY: by this function's contract.
                *value = self.boundary.handles.lend(unsafe { self.make_external(number) }?);
            }
        }
        self.boundary.write(values);
        Ok(())
    }

    unsafe fn make_external(&self, number: u64) -> Result<u32, Trap> {
        // SAFETY: the caller's contract is the same.
        let object = unsafe { self.allocate(external_header(self.engine.program.declarations()), 0) }?;
        let mut objects = self.objects.borrow_mut();
        let field = object + FIRST_FIELD;
        objects.heap().memory.bytes_mut(field..field + size_of::<u64>() as u32).copy_from_slice(&number.to_le_bytes());
        Ok(object)
    }
}
