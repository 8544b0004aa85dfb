//! On garbage the walker gives the frames so far and a reason. It never faults, allocates or loops.

use super::tracee::Tracee;
use crate::allocator::ALLOCATIONS;
use reprise_abi::{Image, Record, RecordKind, Registers, Span, offset};
use reprise_stack::walk::{FrameKind, Guest, Memory, Problem, VirtualFrame, walk, walk_innermost};
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

const CASES: u64 = 20_000;
/// Far more than a walk of the few pages that there are can need.
const MOST_READS: u32 = 100_000;
const PAGE: u64 = 4096;

/// Notes the words that are read.
struct Watched<'a>(&'a Tracee, RefCell<BTreeSet<u64>>);

impl Memory for Watched<'_> {
    fn read_bytes(&self, address: u64, into: &mut [u8]) -> bool {
        self.1.borrow_mut().extend((address & !7..address + into.len() as u64).step_by(8));
        self.0.read_bytes(address, into)
    }
}

/// A copy of the pages of a real stack: a host call from frames that a deoptimisation has rebuilt, under an OSR body.
struct Specimen {
    pages: Vec<(u64, Vec<u8>)>,
    image: u64,
    context: u64,
    layout: Image,
    code: Vec<Span>,
    /// The addresses of the words that a walk reads.
    words: Vec<u64>,
    frames: Vec<VirtualFrame>,
    hole: Option<u64>,
    reads: Cell<u32>,
}

impl Memory for Specimen {
    fn read_bytes(&self, address: u64, into: &mut [u8]) -> bool {
        self.reads.set(self.reads.get() + 1);
        assert!(self.reads.get() < MOST_READS, "the walk does not end");
        let wanted = Span { start: address, len: into.len() as u64 };
        let bytes = self
            .pages
            .iter()
            .find_map(|(start, bytes)| bytes.get(address.checked_sub(*start)? as usize..)?.get(..into.len()));
        bytes
            .filter(|_| self.hole.is_none_or(|hole| !wanted.contains(hole)))
            .map(|bytes| into.copy_from_slice(bytes))
            .is_some()
    }
}

impl Specimen {
    fn new() -> Specimen {
        let tracee = Tracee::waiting("", b"x");
        let (watched, mut frames) = (Watched(&tracee, RefCell::default()), Vec::new());
        walk(&watched, tracee.guest(), Registers::default(), |frame| frames.push(frame)).unwrap();
        let kinds: Vec<String> = frames.iter().map(|frame| frame.kind.to_string()).collect();
        assert_eq!(kinds, ["host", "interpreted", "interpreted", "inlined", "osr", "interpreted"]);

        let layout: Image = tracee.read(tracee.image).unwrap();
        let body = |number| tracee.item::<reprise_abi::BodyRecord>(layout.bodies, number).unwrap().code;
        let code: Vec<Span> =
            (0..layout.bodies.len).map(body).chain([layout.enter, layout.exit, layout.thunks]).collect();
        let words: Vec<u64> = watched.1.into_inner().into_iter().collect();
        let numbers: BTreeSet<u64> =
            words.iter().chain(code.iter().map(|code| &code.start)).map(|word| word / PAGE).collect();
        let numbers: Vec<u64> = numbers.into_iter().collect();
        let copy = |run: &[u64]| {
            let span = Span { start: run[0] * PAGE, len: run.len() as u64 * PAGE };
            (span.start, tracee.bytes(span).unwrap())
        };
        let pages = numbers.chunk_by(|a, b| a + 1 == *b).map(copy).collect();
        let (image, context) = (tracee.image, tracee.context);
        Specimen { pages, image, context, layout, code, words, frames, hole: None, reads: Cell::new(0) }
    }

    /// Returns what was there.
    fn put(&mut self, address: u64, word: u64) -> u64 {
        let (start, bytes) = self.pages.iter_mut().rfind(|(start, _)| *start <= address).unwrap();
        let place = bytes[(address - *start) as usize..].first_chunk_mut().unwrap();
        u64::from_le_bytes(std::mem::replace(place, word.to_le_bytes()))
    }

    fn top(&self) -> u64 {
        self.context.wrapping_add_signed(offset::TOP.into())
    }

    fn records(&self) -> Vec<(u64, Record)> {
        let record = |address: u64| Some((address, self.read::<Record>(address)?));
        std::iter::successors(record(self.read(self.top()).unwrap()), |(_, inner)| record(inner.previous)).collect()
    }

    /// Mostly words that could be believed.
    fn garbage(&self, random: &mut fastrand::Rng) -> u64 {
        let (address, code) = (*random.choice(&self.words).unwrap(), random.choice(&self.code).unwrap());
        self.reads.set(0);
        match random.u8(..8) {
            0 => random.u64(..),
            1 => random.u64(..8).wrapping_sub(2),
            2 => code.start + random.u64(..code.len),
            3 => code.start + random.u64(..3),
            4 => address,
            5 => address.wrapping_add_signed(8 * random.i64(-8..8)),
            6 => self.read(address).unwrap(),
            _ => self.read::<u64>(address).unwrap() ^ 1 << random.u8(..64),
        }
    }

    fn walk(&self, at: Registers) -> (Vec<VirtualFrame>, Result<(), Problem>) {
        let mut frames = Vec::with_capacity(256);
        self.reads.set(0);
        let before = ALLOCATIONS.get();
        let result = walk(self, Guest { image: self.image, context: self.context }, at, |frame| frames.push(frame));
        assert_eq!(ALLOCATIONS.get(), before, "the walk allocates");
        (frames, result)
    }
}

#[test]
fn missing_memory_gives_the_frames_so_far() {
    let mut specimen = Specimen::new();
    let mut depths = BTreeSet::new();
    for word in specimen.words.clone() {
        specimen.hole = Some(word + 4);
        let (frames, result) = specimen.walk(Registers::default());
        assert!(specimen.frames.starts_with(&frames), "without {word:#x}: {frames:#?}");
        assert!(result.is_err() || frames == specimen.frames, "without {word:#x}: {frames:#?}");
        depths.insert(frames.len());
    }
    assert!(depths.len() >= 5, "{depths:?}");
}

#[test]
fn a_limit_gives_the_innermost_frames() {
    let specimen = Specimen::new();
    for most in 0..=specimen.frames.len() {
        let (Specimen { image, context, .. }, mut frames) = (&specimen, Vec::new());
        let result = walk_innermost(
            most,
            &specimen,
            Guest { image: *image, context: *context },
            Registers::default(),
            |frame| frames.push(frame),
        );
        assert_eq!(frames, specimen.frames[..most]);
        assert_eq!(result, if most < specimen.frames.len() { Err(Problem::TooDeep) } else { Ok(()) });
    }
}

#[test]
fn a_link_that_leads_back_is_refused() {
    let mut specimen = Specimen::new();
    let records = specimen.records();
    for (index, &(address, record)) in records.iter().enumerate() {
        for &(earlier, _) in &records[..=index] {
            specimen.put(address, earlier);
            let (frames, result) = specimen.walk(Registers::default());
            assert!(
                result == Err(Problem::BadRecord) && specimen.frames.starts_with(&frames),
                "{result:?} {frames:#?}"
            );
        }
        specimen.put(address, record.previous);
    }
}

#[test]
fn a_smashed_frame_pointer_or_return_address_is_noticed() {
    let (mut specimen, mut random) = (Specimen::new(), fastrand::Rng::with_seed(1));
    let Image { stack, .. } = specimen.layout;
    let is_link = |value: u64| stack.contains(value) || specimen.code.iter().any(|code| code.contains(value));
    let on_stack = specimen.words.iter().copied().filter(|&word| stack.contains(word));
    let links: Vec<u64> = on_stack.filter(|&word| is_link(specimen.read(word).unwrap())).collect();
    assert!(links.len() >= 8, "{links:x?}");
    for link in links {
        for smashed in [0, 8, u64::MAX, link & !15, stack.start, stack.end(), random.u64(..)] {
            let whole = specimen.put(link, smashed);
            let (frames, result) = specimen.walk(Registers::default());
            assert!(result.is_err() && specimen.frames.starts_with(&frames), "{smashed:#x} at {link:#x}: {frames:#?}");
            specimen.put(link, whole);
        }
    }
}

#[test]
fn random_registers_and_random_damage_end_in_a_result() {
    let (mut specimen, mut outcomes) = (Specimen::new(), BTreeSet::new());
    let records = specimen.records();
    let entries = [RecordKind::Entry as u32, RecordKind::OsrEntry as u32];
    let entries: Vec<u64> =
        records.iter().filter(|(_, record)| entries.contains(&record.kind)).map(|at| at.0).collect();
    for seed in 0..CASES {
        let random = &mut fastrand::Rng::with_seed(seed);
        let [pc, sp, fp] = [(); 3].map(|()| specimen.garbage(random));
        let damage = (0..random.u8(..4)).map(|_| (*random.choice(&specimen.words).unwrap(), specimen.garbage(random)));
        let mut damage: Vec<(u64, u64)> = damage.collect();
        let tables_are_whole = damage.is_empty();
        // Registers count only while compiled code runs, which is when an entry is on top.
        damage.extend(random.bool().then(|| (specimen.top(), *random.choice(&entries).unwrap())));
        let undo: Vec<(u64, u64)> =
            damage.iter().map(|&(address, word)| (address, specimen.put(address, word))).collect();

        let (frames, result) = specimen.walk(Registers { pc, sp, fp, link: pc });
        let inner = frames.iter().skip(1).all(|frame| frame.kind != FrameKind::Trampoline);
        assert!(inner, "seed {seed}: {frames:#?}");
        if tables_are_whole && result.is_ok() {
            assert!(frames.len() <= specimen.frames.len() + 4, "seed {seed}: {frames:#?}");
        }
        outcomes.insert(result.map_or_else(|problem| problem.to_string(), |()| "whole".into()));
        undo.into_iter().rev().for_each(|(address, word)| _ = specimen.put(address, word));
    }
    let all = ["bad-frame-pointer", "bad-record", "bad-return-address", "bad-tables", "unreadable", "whole", "wild-pc"];
    assert_eq!(Vec::from_iter(outcomes), all);
}

#[test]
fn a_walk_of_this_process_survives_any_address() {
    let mut random = fastrand::Rng::with_seed(2);
    let everywhere = Span { start: 0, len: u64::MAX };
    let image = Image { stack: everywhere, values: everywhere, ..Image::default() };
    let mut context = [0_u64; 64];
    for _ in 0..1000 {
        // Unmapped, in the kernel's half, or not even canonical.
        let wild = [random.u64(1..PAGE), random.u64(1 << 63..), random.u64(1 << 57..1 << 62)][random.usize(..3)];
        context[context.len() - offset::TOP.unsigned_abs() as usize / 8] = wild;
        let (image, context) = (&raw const image as u64, std::hint::black_box(&context).as_ptr_range().end as u64);
        for (image, context) in [(wild, context), (image, wild), (image, context)] {
            let result =
                walk(&reprise_stack::signal::live_memory(), Guest { image, context }, Registers::default(), |frame| {
                    panic!("{frame:?}")
                });
            assert_eq!(result, Err(Problem::Unreadable));
        }
    }
}
