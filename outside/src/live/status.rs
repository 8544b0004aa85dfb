//! What `/proc` tells of a process's threads.

/// The ids of its threads. There are none if it has gone.
pub fn threads(pid: u32) -> Vec<u32> {
    let entries = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The words after `name` in the thread's status.
fn field(tid: u32, name: &str) -> Option<Vec<String>> {
    let status = std::fs::read(format!("/proc/{tid}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let rest = status.lines().find_map(|line| line.strip_prefix(name))?;
    Some(rest.split_whitespace().map(String::from).collect())
}

/// Whether the thread has gone, or is only waiting to be waited for.
pub fn has_ended(tid: u32) -> bool {
    field(tid, "State:").is_none_or(|words| words.first().is_none_or(|state| state == "Z" || state == "X"))
}

pub fn tracer(tid: u32) -> Option<u32> {
    field(tid, "TracerPid:")?.first()?.parse().ok().filter(|&tracer| tracer != 0)
}

/// The id that the thread knows itself by. In a container that is not the one that we see.
pub fn own_id(tid: u32) -> u32 {
    field(tid, "NSpid:").and_then(|ids| ids.last()?.parse().ok()).unwrap_or(tid)
}
