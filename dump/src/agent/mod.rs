//! The dump agent: a thread that waits for incidents and writes their dumps. There is one for the whole process, as
//! there is one set of signal handlers.

mod naming;
pub mod remote;
mod report;
mod service;

pub use crate::crash::listener::settings;
pub use crate::settings::{Agent, DumpFault, DumpStep, Event, Settings, split};
pub use naming::dumps;
pub use service::{before_dying, configure};
