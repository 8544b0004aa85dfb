//! `poll_oneoff`: waits for the first of some clocks and descriptors. It is also how a program sleeps.

use super::call::{Call, Version, number};
use super::errno::{Code, Failure, Outcome};
use super::{Wasi, process, rights};
use crate::hosts::streams;
use rustix::event::{PollFd, PollFlags};
use std::collections::HashMap;
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

/// The kinds of subscription and of event.
const CLOCK: u8 = 0;
const READABLE: u8 = 1;
const WRITABLE: u8 = 2;

const EVENT_BYTES: usize = 32;

struct Subscription {
    /// The program's own number for it, which the event repeats.
    tag: u64,
    kind: u8,
    awaited: Outcome<Awaited>,
}

enum Awaited {
    Deadline(Instant),
    /// An index in `Watched::streams`.
    Stream(usize),
}

/// What the system is asked to watch. It takes no more than a process may have descriptors, so each is here once.
#[derive(Default)]
struct Watched<'a> {
    streams: Vec<PollFd<'a>>,
    indices: HashMap<(i32, u8), usize>,
}

pub fn poll(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let subscriptions_at = call.int();
    let events_at = call.int();
    let count = call.int() as usize;
    let result = call.pointer(4)?;
    if count == 0 {
        return Err(Code::INVAL.into());
    }
    let subscription_bytes = if call.version == Version::Unstable { 56 } else { 48 };
    let list = call.place(subscriptions_at, count * subscription_bytes)?;
    let events = call.place(events_at, count * EVENT_BYTES)?;

    let start = Instant::now();
    let mut watched = Watched::default();
    let mut subscriptions = Vec::new();
    for bytes in call.read(list).chunks(subscription_bytes) {
        let kind = bytes[8];
        let awaited = match kind {
            // The two versions agree on the last 32 bytes.
            CLOCK => deadline(&bytes[subscription_bytes - 32..], start),
            READABLE | WRITABLE => watched.add(wasi, number(&bytes[16..20]) as u32, kind),
            _ => return Err(Code::INVAL.into()),
        };
        subscriptions.push(Subscription { tag: number(&bytes[..8]), kind, awaited });
    }

    let deadlines = subscriptions.iter().filter_map(|subscription| match subscription.awaited {
        Ok(Awaited::Deadline(deadline)) => Some(deadline),
        Ok(Awaited::Stream(_)) => None,
        Err(_) => Some(start),
    });
    streams::wait(&mut watched.streams, deadlines.min())?;

    let now = Instant::now();
    let happened: Vec<[u64; 4]> = subscriptions.iter().filter_map(|each| each.event(&watched, now)).collect();
    call.put_words(events, happened.as_flattened());
    call.put(result, happened.len() as u64);
    Ok(())
}

/// Reads a clock's id, a time, a precision and flags, of eight bytes each.
fn deadline(fields: &[u8], start: Instant) -> Outcome<Awaited> {
    let clock = process::clock(number(&fields[..4]) as u32)?;
    let time = number(&fields[8..16]);
    let is_absolute = fields[24] & 1 != 0;
    if !is_absolute {
        return Ok(Awaited::Deadline(start + Duration::from_nanos(time)));
    }
    let left = time.saturating_sub(process::nanoseconds(rustix::time::clock_gettime(clock)));
    Ok(Awaited::Deadline(Instant::now() + Duration::from_nanos(left)))
}

impl<'a> Watched<'a> {
    fn add(&mut self, wasi: &'a Wasi, descriptor: u32, kind: u8) -> Outcome<Awaited> {
        let stream = wasi.descriptors.get(descriptor)?.any(rights::POLL)?;
        let direction = if kind == READABLE { PollFlags::IN } else { PollFlags::OUT };
        let index = *self.indices.entry((stream.as_raw_fd(), kind)).or_insert(self.streams.len());
        if index == self.streams.len() {
            self.streams.push(PollFd::from_borrowed_fd(stream, direction));
        }
        Ok(Awaited::Stream(index))
    }
}

impl Subscription {
    /// The event in WASI's layout, if it has happened.
    fn event(&self, watched: &Watched, now: Instant) -> Option<[u64; 4]> {
        let mut code = Code::SUCCESS;
        let mut bytes = 0;
        let mut hung_up = false;
        match self.awaited {
            Ok(Awaited::Deadline(deadline)) if deadline > now => return None,
            Ok(Awaited::Deadline(_)) => {}
            Ok(Awaited::Stream(index)) => {
                let stream = &watched.streams[index];
                if stream.revents().is_empty() {
                    return None;
                }
                // Where the system cannot say how many bytes, one is safe to promise.
                bytes = if self.kind == READABLE { rustix::io::ioctl_fionread(stream).unwrap_or(1) } else { 1 };
                hung_up = stream.revents().intersects(PollFlags::HUP | PollFlags::ERR);
            }
            Err(Failure::Code(error)) => code = error,
            Err(Failure::Halt(_)) => unreachable!("no subscription ends the program"),
        }
        Some([self.tag, u64::from(code.0) | u64::from(self.kind) << 16, bytes, hung_up.into()])
    }
}
