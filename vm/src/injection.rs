//! `--crash-in`: which fault goes where, and when it is due.

use reprise_bytecode::{Declarations, Inst, MethodId, Pattern};
use reprise_dump::agent::{DumpStep, Sabotage};
use reprise_jit::fault::{Fault, Kind, Place};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use strum::VariantNames;

/// How long an injected hang lasts before a watchdog ends it with SIGABRT.
pub const HANG_TIME: Duration = Duration::from_secs(1);

/// A lock for a thread to hold while it crashes, to show that the dump needs none of them.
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

#[derive(Clone, Debug)]
pub struct Injection {
    /// As the user wrote it.
    pub spec: String,
    pub fault: Fault,
    pub methods: Pattern,
    pub after: u64,
    pub holding: Option<Lock>,
    reached: Arc<AtomicU64>,
}

impl Injection {
    /// Reads `PLACE[/DETAIL][:METHOD]` or `METHOD`.
    pub fn parse(spec: &str) -> Result<Injection, String> {
        let (head, methods) = spec.split_once(':').filter(|(_, rest)| !rest.starts_with(':')).unwrap_or((spec, "*"));
        let (place, detail) = head.split_once('/').map_or((head, None), |(place, detail)| (place, Some(detail)));
        let (place, detail, methods) =
            place.parse().map_or((Place::Body, None, spec), |place| (place, detail, methods));
        match detail {
            Some(step) if place == Place::Dump && step.parse::<DumpStep>().is_err() => {
                return Err(format!("the steps of a dump are {}", DumpStep::VARIANTS.join(", ")));
            }
            Some(mnemonic) if place.is_in_compiler() && Inst::mnemonics().all(|known| known != mnemonic) => {
                return Err(format!("there is no instruction `{mnemonic}`"));
            }
            Some(_) if place != Place::Dump && !place.is_in_compiler() => {
                return Err(format!("`{place}` takes no `/`"));
            }
            _ => {}
        }
        let fault = Fault { place, instruction: detail.map(String::from), kind: Kind::Segv };
        Ok(Injection {
            spec: spec.into(),
            fault,
            methods: methods.parse()?,
            after: 1,
            holding: None,
            reached: Arc::default(),
        })
    }

    pub fn is_at(&self, place: Place, declarations: &Declarations, method: MethodId) -> bool {
        self.fault.place == place && self.methods.matches(declarations, method)
    }

    /// Counts one arrival at its place, and returns whether this is the time to strike.
    pub fn reach(&self) -> bool {
        self.reached.fetch_add(1, Relaxed) + 1 == self.after
    }

    pub fn times_reached(&self) -> u64 {
        self.reached.load(Relaxed)
    }

    /// For the place `dump`, which the agent looks after.
    pub fn sabotage(&self) -> Option<Sabotage> {
        let step = self.fault.instruction.as_deref().and_then(|step| step.parse().ok()).unwrap_or(DumpStep::Rerun);
        (self.fault.place == Place::Dump).then(|| Sabotage {
            step,
            methods: self.methods.clone(),
            kind: self.fault.kind,
            after: self.after,
            reached: self.reached.clone(),
        })
    }
}
