//! Crashes, the stack walker, dumps and their replay.

mod agents;
mod allocator;
mod anywhere;
mod bad_reference;
#[path = "../common/mod.rs"]
mod common;
mod core_report;
mod crash_and_replay;
mod crash_everywhere;
mod event_log;
mod format;
mod from_core;
mod from_process;
mod host_allocator;
mod host_logger;
mod other_cpu;
mod recordings;
mod replay;
mod survival;
mod time_limits;
mod walker;
