//! Reads a log, which may be damaged, or may be written to meanwhile.

use crate::memory::Memory;
use reprise_abi::{LogHeader, LogRecord};
use reprise_bytecode::MethodId;
use std::time::Duration;

/// No ring is larger, so a header that claims more is damaged.
pub const MOST_RECORDS: u64 = 1 << 20;

/// What a log holds.
pub struct History {
    /// Oldest first.
    pub records: Vec<LogRecord>,
    /// How many others were begun: those that were pushed out, and any that was not whole.
    pub missing: u64,
}

/// `log` is the address of the header.
pub fn read(memory: &impl Memory, log: u64) -> Option<History> {
    let header: LogHeader = memory.read(log)?;
    let kept = header.begun.min(header.records.len).min(MOST_RECORDS);
    let mut records = Vec::new();
    for number in header.begun - kept..header.begun {
        let read = || memory.item::<LogRecord>(header.records, number % header.records.len);
        let is_whole = |record: &LogRecord| record.stamp == number + 1;
        // The stamp is looked at before the copy is made and after, so no writer was at the record in between.
        if let [Some(before), Some(record), Some(after)] = [read(), read(), read()]
            && is_whole(&before)
            && is_whole(&after)
        {
            records.push(record);
        }
    }
    Some(History { missing: header.begun - records.len() as u64, records })
}

/// When the method was first interpreted, if it was.
pub fn first_run(memory: &impl Memory, log: u64, method: MethodId) -> Option<Duration> {
    let header: LogHeader = memory.read(log)?;
    match memory.item(header.first_runs, method.0.into())? {
        0 => None,
        nanoseconds => Some(Duration::from_nanos(nanoseconds)),
    }
}
