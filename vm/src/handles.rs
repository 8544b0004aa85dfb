//! The objects that the host has. It knows each by a *handle*, and this table is a root that follows the object.
//!
//! ```text
//!   a `Value`: handle 7 --> | 7 | reference | holds: 2 | --> the object
//!                                              |
//!                    one for each `Held`, and one for each *loan*: an argument or a result that the host was given
//! ```
//!
//! An object has one handle at a time, so handles compare as objects do. The handle goes with the last hold, and its
//! number is never used again. So a `Value` that has outlived it is simply unknown.

use crate::error::Error;
use crate::value::{Kind, Value, VmId};
use reprise_abi::heap::YOUNG_END;
use reprise_heap::{BadReference, Generation, Visit};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// One VM's table. Clones share it.
#[derive(Clone)]
pub struct Handles {
    pub vm: VmId,
    table: Rc<RefCell<Table>>,
}

#[derive(Default)]
struct Table {
    entries: BTreeMap<u64, Entry>,
    /// The handle of each reference in `entries`.
    by_reference: BTreeMap<u32, u64>,
    /// Oldest first.
    loans: Vec<u64>,
    latest: u64,
    /// The handles before this one have been through a collection, so their objects are old.
    first_young: u64,
}

struct Entry {
    reference: u32,
    holds: u64,
}

/// Stands for all the loans that are made from now on.
#[derive(Clone, Copy)]
pub struct Mark(usize);

/// Why a VM does not know a reference.
#[derive(Debug, thiserror::Error)]
pub enum Unknown {
    #[error("a reference that this VM did not give out")]
    Foreign,
    #[error(
        "a reference that has expired; to keep one beyond the next call, or beyond the host function that was given it, \
         use `Vm::hold` or `Caller::hold`"
    )]
    Expired,
}

impl Default for Handles {
    fn default() -> Handles {
        static NEXT_VM: AtomicU64 = AtomicU64::new(1);
        Handles { vm: VmId(NEXT_VM.fetch_add(1, Relaxed)), table: Rc::default() }
    }
}

impl Handles {
    pub fn lend(&self, object: u32) -> Value {
        let table = &mut *self.table.borrow_mut();
        let handle = *table.by_reference.entry(object).or_insert_with(|| {
            table.latest += 1;
            table.latest
        });
        table.entries.entry(handle).or_insert(Entry { reference: object, holds: 0 }).holds += 1;
        table.loans.push(handle);
        Value::object(self.vm, handle)
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark(self.table.borrow().loans.len())
    }

    #[inline]
    pub fn end_loans_since(&self, mark: Mark) {
        let mut table = self.table.borrow_mut();
        while table.loans.len() > mark.0
            && let Some(handle) = table.loans.pop()
        {
            table.release(handle);
        }
    }

    /// Ends every loan, and lends these values anew. They have been checked.
    pub fn lend_only(&self, values: &[Value]) {
        let mut table = self.table.borrow_mut();
        let ended = std::mem::take(&mut table.loans);
        for value in values.iter().filter(|value| value.kind == Kind::Object) {
            table.entry(value.bits()).holds += 1;
            table.loans.push(value.bits());
        }
        for handle in ended {
            table.release(handle);
        }
    }

    pub fn check(&self, value: Value) -> Result<(), Unknown> {
        if value.vm().is_some_and(|vm| vm != self.vm) {
            return Err(Unknown::Foreign);
        }
        if value.kind == Kind::Object && !self.table.borrow().entries.contains_key(&value.bits()) {
            return Err(Unknown::Expired);
        }
        Ok(())
    }

    /// Where an object that has been checked is now.
    pub fn reference(&self, object: Value) -> u32 {
        self.table.borrow_mut().entry(object.bits()).reference
    }

    pub fn hold(&self, value: Value) -> Result<Held, Error> {
        self.check(value).map_err(|unknown| Error::Usage(format!("cannot hold {unknown}")))?;
        Ok(Held::new(self, value))
    }

    /// As [`reprise_heap::Mutator::visit_roots`].
    pub fn visit(&self, generation: Generation, visit: Visit) -> Result<usize, BadReference> {
        let mut table = self.table.borrow_mut();
        let first = table.first_that_moves(generation);
        let mut count = 0;
        for (_, entry) in table.entries.range_mut(first..) {
            visit(&mut entry.reference)?;
            count += 1;
        }
        Ok(count)
    }

    /// Files the objects that have moved under their new references.
    pub fn collected(&self, generation: Generation) {
        let table = &mut *self.table.borrow_mut();
        table.by_reference = match generation {
            Generation::Young => table.by_reference.split_off(&YOUNG_END),
            Generation::Full => BTreeMap::new(),
        };
        for (&handle, entry) in table.entries.range(table.first_that_moves(generation)..) {
            table.by_reference.insert(entry.reference, handle);
        }
        table.first_young = table.latest + 1;
    }
}

impl Table {
    fn entry(&mut self, handle: u64) -> &mut Entry {
        self.entries.get_mut(&handle).expect("a handle that is held, or has been checked, is in the table")
    }

    fn release(&mut self, handle: u64) {
        let entry = self.entry(handle);
        entry.holds -= 1;
        if entry.holds == 0 {
            let reference = entry.reference;
            self.by_reference.remove(&reference);
            self.entries.remove(&handle);
        }
    }

    fn first_that_moves(&self, generation: Generation) -> u64 {
        match generation {
            Generation::Young => self.first_young,
            Generation::Full => 0,
        }
    }
}

/// Keeps an object alive, and every `Value` that refers to it good, until it is dropped. It may outlive its VM.
///
/// Without one, a reference is good for this long:
///
/// | It is | Until |
/// | --- | --- |
/// | a result or an argument of `Vm::call` | the next call that is not given it as an argument |
/// | an argument of a host function or a hook | that returns |
#[must_use = "the object is held only until this is dropped"]
pub struct Held {
    value: Value,
    handles: Handles,
}

impl Held {
    fn new(handles: &Handles, value: Value) -> Held {
        if value.kind == Kind::Object {
            handles.table.borrow_mut().entry(value.bits()).holds += 1;
        }
        Held { value, handles: handles.clone() }
    }

    pub fn value(&self) -> Value {
        self.value
    }
}

impl Clone for Held {
    fn clone(&self) -> Held {
        Held::new(&self.handles, self.value)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if self.value.kind == Kind::Object {
            self.handles.table.borrow_mut().release(self.value.bits());
        }
    }
}

impl fmt::Debug for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Held").field(&self.value).finish()
    }
}
