//! One `--crash-in`: which fault goes where, and when it is due.

use reprise_bytecode::{Inst, MethodId, Pattern};
use reprise_dump::agent::{DumpFault, DumpStep};
use reprise_jit::fault::{Fault, Kind, Place};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use strum::VariantNames;

/// One of the locks that the VM takes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumMessage, strum::EnumString, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Lock {
    Queue,
    CodeCache,
    Method,
    Stderr,
}

/// Lets the injector take one of the VM's locks.
pub trait Locks {
    /// Takes the lock and never gives it back. `method` says whose, if it is [`Lock::Method`].
    fn seize(&self, lock: Lock, method: MethodId);
}

#[derive(Clone, Debug)]
pub struct Injection {
    /// As the user wrote it.
    pub spec: String,
    pub fault: Fault,
    pub methods: Pattern,
    /// It strikes when its place is reached for this time.
    pub after: u64,
    /// A lock to hold while it strikes, to show that the dump needs none.
    pub holding: Option<Lock>,
    /// Clones share the count.
    reached: Arc<AtomicU64>,
}

impl Injection {
    /// Reads `PLACE[/DETAIL][:METHOD]` or `METHOD`.
    pub fn parse(spec: &str) -> Result<Injection, String> {
        // `::` belongs to a method's name.
        let (head, methods) = match spec.split_once(':') {
            Some((head, methods)) if !methods.starts_with(':') => (head, methods),
            _ => (spec, "*"),
        };
        let (place, detail) = match head.split_once('/') {
            Some((place, detail)) => (place, Some(detail)),
            None => (head, None),
        };
        let Some(place) = Place::named(place) else {
            return Injection::new(spec, Place::Body, None, spec);
        };
        if let Some(detail) = detail {
            check_detail(&place, detail)?;
        }
        Injection::new(spec, place, detail, methods)
    }

    fn new(spec: &str, place: Place, detail: Option<&str>, methods: &str) -> Result<Injection, String> {
        Ok(Injection {
            spec: spec.into(),
            fault: Fault { place, instruction: detail.map(String::from), kind: Kind::Segv },
            methods: methods.parse()?,
            after: 1,
            holding: None,
            reached: Arc::default(),
        })
    }

    /// Counts one arrival at its place, and returns whether this is the time to strike.
    pub(super) fn reach(&self) -> bool {
        self.reached.fetch_add(1, Relaxed) + 1 == self.after
    }

    /// Whether it has yet to strike.
    pub fn is_to_come(&self) -> bool {
        self.reached.load(Relaxed) < self.after
    }

    /// For the place `dump`, which the agent looks after.
    pub fn dump_fault(&self) -> Option<DumpFault> {
        if self.fault.place != Place::Dump {
            return None;
        }
        let step = match &self.fault.instruction {
            Some(step) => step.parse().ok()?,
            None => DumpStep::Rerun,
        };
        Some(DumpFault {
            step,
            methods: self.methods.clone(),
            kind: self.fault.kind,
            after: self.after,
            reached: self.reached.clone(),
        })
    }
}

/// The detail is a step of a dump, or an instruction for the compiler to meet.
fn check_detail(place: &Place, detail: &str) -> Result<(), String> {
    if *place == Place::Dump {
        if detail.parse::<DumpStep>().is_err() {
            return Err(format!("the steps of a dump are {}", DumpStep::VARIANTS.join(", ")));
        }
    } else if !place.is_in_compiler() {
        return Err(format!("`{place}` takes no `/`"));
    } else if !Inst::mnemonics().any(|known| known == detail) {
        return Err(format!("there is no instruction `{detail}`"));
    }
    Ok(())
}
