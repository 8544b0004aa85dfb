//! Crashes, their dumps and their replay.

mod agents;
mod anywhere;
#[path = "../common/mod.rs"]
mod common;
mod core_report;
mod crash_and_replay;
mod crash_everywhere;
mod embedded;
mod event_log;
mod format;
mod from_core;
mod from_process;
mod replay;
mod survival;
mod time_limits;
