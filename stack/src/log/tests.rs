use super::*;
use crate::signal::live_memory;
use reprise_abi::{JitEvent, JitEventKind, LogHeader, Span};
use reprise_bytecode::MethodId;

/// Each of its fields has the same number, so a mixture of two would show.
fn numbered(number: u32) -> JitEvent {
    JitEvent { bci: number, body: number, site: number, number, ..event(JitEventKind::GuardFailed, MethodId(number)) }
}

fn numbers_and_counts(history: &History) -> Vec<(u32, u64)> {
    history.records.iter().map(|record| (record.event.number, record.count)).collect()
}

#[test]
fn a_full_ring_keeps_the_latest_and_counts_the_rest() {
    let log = Log::new(3, 0);
    assert!(read(&live_memory(), log.address()).unwrap().records.is_empty());
    for number in 0..10 {
        log.add(numbered(number));
    }
    let history = read(&live_memory(), log.address()).unwrap();
    assert_eq!(numbers_and_counts(&history), [(7, 1), (8, 1), (9, 1)]);
    assert_eq!(history.missing, 7);
}

#[test]
fn events_that_take_turns_are_counted_and_push_nothing_out() {
    let log = Log::new(4, 0);
    log.add(numbered(9));
    for turn in 0..3000 {
        log.add_or_count(numbered(turn % 3));
    }
    let history = read(&live_memory(), log.address()).unwrap();
    assert_eq!(numbers_and_counts(&history), [(9, 1), (0, 1000), (1, 1000), (2, 1000)]);
    assert!(history.records[1].last_time > history.records[3].time);
}

#[test]
fn a_reader_never_sees_half_a_record() {
    let log = Log::new(4, 0);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (0..200_000).for_each(|number| log.add(numbered(number))));
        while !writer.is_finished() {
            for record in read(&live_memory(), log.address()).unwrap().records {
                assert_eq!(record.event, numbered(record.stamp as u32 - 1));
            }
        }
    });
}

#[test]
fn a_damaged_header_gives_no_records() {
    let nowhere = Span { start: 8, len: 100 };
    for (records, begun) in [(nowhere, u64::MAX), (Span::default(), 5)] {
        let header = LogHeader { records, first_runs: nowhere, begun };
        let address = std::hint::black_box(&raw const header) as u64;
        let history = read(&live_memory(), address).unwrap();
        assert_eq!((history.records.len(), history.missing), (0, begun));
        assert_eq!(first_run(&live_memory(), address, MethodId(0)), None);
    }
    assert!(read(&live_memory(), 0).is_none());
}
