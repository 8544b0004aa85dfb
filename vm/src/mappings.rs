//! The kernel lets a process have only so many mappings. At that limit, starting a thread or growing the heap panics or
//! aborts, anywhere in the process. So a VM asks here first, and is refused while there is still room to say so.

use crate::locks::lock;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::sync::Mutex;

/// These are left for the rest of the process.
const RESERVE: usize = 1024;

/// How many more may be claimed without counting, which is slow. A process with a few VMs never counts.
static ALLOWANCE: Mutex<usize> = Mutex::new(512);

#[derive(Debug, thiserror::Error)]
#[error(
    "this process has {used} memory mappings, and `vm.max_map_count` allows {limit}; \
     drop some VMs, or raise that limit with sysctl"
)]
pub struct TooMany {
    used: usize,
    limit: usize,
}

/// Comes before making at most so many mappings.
pub fn claim(wanted: usize) -> Result<(), TooMany> {
    let mut allowance = lock(&ALLOWANCE);
    if *allowance < wanted {
        // Half of what is free, since others make mappings too.
        *allowance = (check_room(wanted)? / 2).max(wanted);
    }
    *allowance -= wanted;
    Ok(())
}

/// Returns how many are free, if that is enough. Without `/proc` there is no telling.
pub fn check_room(wanted: usize) -> Result<usize, TooMany> {
    let (Ok(used), Ok(limit)) = (used(), limit()) else { return Ok(usize::MAX) };
    let free = limit.saturating_sub(used + RESERVE);
    if free < wanted { Err(TooMany { used, limit }) } else { Ok(free) }
}

fn used() -> io::Result<usize> {
    let maps = BufReader::new(File::open("/proc/self/maps")?);
    maps.split(b'\n').try_fold(0, |count, line| line.map(|_| count + 1))
}

fn limit() -> io::Result<usize> {
    std::fs::read_to_string("/proc/sys/vm/max_map_count")?.trim().parse().map_err(io::Error::other)
}
