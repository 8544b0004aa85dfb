//! The collector has met a bad reference: puts it in the program's terms, and aborts. `reprise_stack::bad_reference`
//! takes it from there.

use super::frames::point_in_body;
use super::poison::Poisons;
use super::roots::Root;
use crate::engine::Engine;
use reprise_abi::Registers;
use reprise_abi::heap::{FIRST_ELEMENT, Kind, field_offset};
use reprise_bytecode::text::CodePrinter;
use reprise_bytecode::{ClassId, DebugInfo, Declarations, Inst, ObjectOp, Operand};
use reprise_heap::{BadReference, NEVER_USED};
use reprise_stack::bad_reference::{Explanation, Finding, Holder, HolderKind, Point, Problem};
use reprise_stack::signal::live_memory;
use reprise_stack::walk::{FrameKind, walk_current};
use reprise_stack::{Cause, Identity, Installed};

/// Each of these bodies is re-run, before those on the stack.
const MOST_BODIES: usize = 8;
const MOST_STORES_IN_A_BODY: usize = 8;

/// `root` is the one that was being visited, if any.
pub fn abort(engine: &Engine, poisons: &Poisons, bad: BadReference, root: Option<Root>) -> ! {
    let mut finding = Finding {
        problem: match bad.problem {
            reprise_heap::Problem::Stale => Problem::Stale,
            reprise_heap::Problem::NoObject => Problem::NoObject,
            reprise_heap::Problem::MissedBarrier => Problem::MissedBarrier,
        },
        holder: Holder::new(HolderKind::Heap),
        frame: None,
        poison: NEVER_USED.contains(&bad.reference).then_some(bad.reference),
        stores: Vec::new(),
    };
    if let Some(member) = bad.holder {
        describe_member(engine, member, &mut finding);
    } else if let Some(root) = root {
        describe_root(engine, root, &mut finding);
        if let Root::Slot { frame, slot, .. } = root
            && poisons.is_left_over(bad.reference, frame, slot)
        {
            finding.poison = None;
        }
    }
    engine.catalog.evidence.publish(&finding);
    if !reprise_dump::is_listening() {
        say_without_an_agent();
    }
    Cause::BadReference.announce();
    std::process::abort()
}

fn describe_root(engine: &Engine, root: Root, finding: &mut Finding) {
    let declared = engine.program.declarations();
    finding.holder = match root {
        Root::Register { depth, method, bci, reg } => {
            finding.frame = Some((place_in_walk(depth), Point { method, bci, code: None, slot: None }));
            let printer = CodePrinter::new(declared, method, &engine.method(method).code);
            Holder::named(HolderKind::Register, printer.reg(reg))
        }
        Root::Slot { depth, frame, slot } => {
            finding.frame = Some((place_in_walk(depth), frame.point(slot)));
            Holder::new(HolderKind::Slot)
        }
        Root::Global(global) => Holder::named(HolderKind::Global, &declared.globals[global.index()].name),
        Root::Table { table, index } => {
            Holder { index: Some(index), ..Holder::named(HolderKind::Table, &declared.tables[table.index()].name) }
        }
        Root::Runtime => Holder::new(HolderKind::Runtime),
    };
}

/// The collector counts the guest's real frames. A walk also shows helpers, and each inlined method before its host.
fn place_in_walk(depth: u32) -> u32 {
    let mut shown = 0;
    let mut passed = 0;
    let mut place = None;
    walk_current(Registers::default(), |frame| {
        if passed == depth && frame.bci.is_some() {
            place.get_or_insert(shown);
        }
        if matches!(frame.kind, FrameKind::Interpreted | FrameKind::Compiled | FrameKind::Osr) {
            passed += 1;
        }
        shown += 1;
    });
    place.unwrap_or(depth)
}

fn describe_member(engine: &Engine, member: reprise_heap::Holder, finding: &mut Finding) {
    let declared = engine.program.declarations();
    let number = member.header.number();
    let mut holder = Holder { object: Some(member.object), ..Holder::new(HolderKind::Field) };
    match member.header.kind() {
        Kind::Struct => {
            let class = declared.class(ClassId(number));
            let index = class.fields.iter().position(|field| field_offset(field) == member.offset);
            let index = index.expect("the collector looks only at fields");
            holder.name = Some(class.name.clone());
            holder.field = Some(class.fields[index].name.clone());
            finding.stores = stores_to(engine, finding.problem, ClassId(number), index as u32);
        }
        Kind::Array => {
            let class = declared.class(ClassId(number));
            holder.kind = HolderKind::Element;
            holder.name = Some(class.name.clone());
            holder.index = Some((member.offset - FIRST_ELEMENT) / class.element().bytes());
            finding.stores = stores_to(engine, finding.problem, ClassId(number), 0);
        }
        Kind::Exception | Kind::External => {
            holder.name = Some("exception".into());
            holder.field = Some(((member.offset - FIRST_ELEMENT) / size_of::<u64>() as u32).to_string());
        }
    }
    finding.holder = holder;
}

/// The latest body comes first. An array has just the field 0.
fn stores_to(engine: &Engine, problem: Problem, class: ClassId, field: u32) -> Vec<Point> {
    let declared = engine.program.declarations();
    let stores_in = |(number, installed): (usize, &Installed)| {
        let mut stores: Vec<Point> = Vec::new();
        for position in &installed.body.positions {
            let point = point_in_body(number, installed, position.offset);
            let inst = engine.method(point.method).code.inst(point.bci);
            // What fills a new object needs no barrier, but may well store a stale reference.
            let may_have_stored = may_store_to(declared, inst, class, field)
                || (problem != Problem::MissedBarrier && fills(declared, inst, class));
            let is_new = stores.iter().all(|known| known.method != point.method || known.bci != point.bci);
            if may_have_stored && is_new && stores.len() < MOST_STORES_IN_A_BODY {
                stores.push(point);
            }
        }
        stores
    };
    let bodies: Vec<(usize, &Installed)> = engine.catalog.bodies().collect();
    bodies.into_iter().rev().map(stores_in).filter(|stores| !stores.is_empty()).take(MOST_BODIES).flatten().collect()
}

fn may_store_to(declared: &Declarations, inst: &Inst, class: ClassId, field: u32) -> bool {
    let Inst::Object { op, args, .. } = inst else { return false };
    let (named_class, named_field) = match *op {
        ObjectOp::StructSet { class, field } => (class, field),
        ObjectOp::ArraySet(class) => (class, 0),
        _ => return false,
    };
    let may_be_an_object = matches!(args.last(), Some(Operand::Reg(_)));
    may_be_an_object && named_field == field && declared.class_tree.subtypes(named_class.0).contains(&class.0)
}

fn fills(declared: &Declarations, inst: &Inst, class: ClassId) -> bool {
    match *inst {
        Inst::Object { op: ObjectOp::StructNew(made) | ObjectOp::ArrayNew(made), .. } => made == class,
        Inst::Object { op: ObjectOp::ArrayOf { class: made, .. }, .. } => made == class,
        Inst::Object { op: ObjectOp::ArrayFill(named), .. } => declared.class_tree.subtypes(named.0).contains(&class.0),
        _ => false,
    }
}

/// An embedder that has asked for no dumps would otherwise see its process die without a word.
fn say_without_an_agent() {
    let Some(guest) = Identity::current().guest() else { return };
    let explanation = Explanation::read(&live_memory(), guest, Registers::default(), None, &DebugInfo::default());
    for line in explanation.iter().flat_map(Explanation::lines) {
        reprise_dump::say(format_args!("{line}"));
    }
}
