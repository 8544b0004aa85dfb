//! Writes the DWARF of one body: its lines, the tree of its inlined calls, and how to find its caller.

use super::description::{Call, Place, Stretch};
use crate::arch;
use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, FileId, FrameDescriptionEntry, FrameTable, LineProgram, LineString,
    Range, RangeList, Sections, UnitEntryId,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian};
use reprise_abi::Span;
use reprise_stack::Installed;
use std::collections::HashMap;

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };

/// Each section with its name.
pub fn sections(installed: &Installed, stretches: &[Stretch]) -> gimli::write::Result<Vec<(&'static str, Vec<u8>)>> {
    let mut unit = Unit::new(installed.code, stretches);
    unit.add_lines(stretches);
    unit.add_functions(stretches);

    let mut frames = FrameTable::default();
    let at_entry = frames.add_cie(arch::frame_at_entry(Encoding { version: 1, ..ENCODING }));
    let mut frame = FrameDescriptionEntry::new(Address::Constant(installed.code.start), installed.code.len as u32);
    arch::describe_frame(&mut frame, installed.code);
    frames.add_fde(at_entry, frame);

    let mut sections = Sections::new(EndianVec::new(LittleEndian));
    unit.dwarf.write(&mut sections)?;
    frames.write_debug_frame(&mut sections.debug_frame)?;
    let mut named = Vec::new();
    sections.for_each_mut(|id, section| {
        if !section.slice().is_empty() {
            named.push((id.name(), section.take()));
        }
        gimli::write::Result::Ok(())
    })?;
    Ok(named)
}

struct Unit {
    dwarf: DwarfUnit,
    code: Span,
    /// Where the body's own method was compiled. gdb shows the files in it by their relative paths.
    folder: String,
}

/// One inlined copy of a function is told from another by where it is called.
#[derive(PartialEq, Eq, Hash)]
struct InlinedCopy<'a> {
    caller: UnitEntryId,
    function: &'a str,
    called_at: Option<&'a Place>,
}

impl Unit {
    fn new(code: Span, stretches: &[Stretch]) -> Unit {
        let own_place = stretches.iter().find_map(|stretch| stretch.calls[0].place.as_ref());
        let file = own_place.map_or("program", |place| &place.file);
        let folder = own_place.map_or("", |place| &place.folder);
        let mut dwarf = DwarfUnit::new(ENCODING);
        dwarf.unit.line_program =
            LineProgram::new(ENCODING, LineEncoding::default(), text(folder), None, text(file), None);
        let mut unit = Unit { dwarf, code, folder: folder.into() };
        let root = unit.dwarf.unit.root();
        unit.set(root, gimli::DW_AT_producer, AttributeValue::String("Reprise".into()));
        // gdb takes the names of C as they are.
        unit.set(root, gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C));
        unit.set(root, gimli::DW_AT_name, AttributeValue::String(file.into()));
        if !folder.is_empty() {
            unit.set(root, gimli::DW_AT_comp_dir, AttributeValue::String(folder.into()));
        }
        unit.cover_body(root);
        unit
    }

    fn set(&mut self, entry: UnitEntryId, attribute: gimli::DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(attribute, value);
    }

    fn cover_body(&mut self, entry: UnitEntryId) {
        self.set(entry, gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(self.code.start)));
        self.set(entry, gimli::DW_AT_high_pc, AttributeValue::Udata(self.code.len));
    }

    fn file(&mut self, place: &Place) -> FileId {
        let lines = &mut self.dwarf.unit.line_program;
        let is_own_folder = place.folder.is_empty() || place.folder == self.folder;
        let folder = if is_own_folder { lines.default_directory() } else { lines.add_directory(text(&place.folder)) };
        lines.add_file(text(&place.file), folder, None)
    }

    /// Code without a line goes on with the line before it.
    fn add_lines(&mut self, stretches: &[Stretch]) {
        let mut rows: Vec<(u64, &Place)> = Vec::new();
        for stretch in stretches {
            if let Some(place) = stretch.innermost_place() {
                rows.push((if rows.is_empty() { 0 } else { stretch.offsets.start }, place));
            }
        }
        rows.dedup_by_key(|(_, place)| (&place.file, place.line));
        let Some(&(_, first)) = rows.first() else { return };
        // gdb breaks on a function where its second row begins. Every call must pass there, and pass once.
        let prologue_end = u64::from(arch::PROLOGUE_END);
        if rows.get(1).is_none_or(|&(offset, _)| offset > prologue_end) {
            rows.insert(1, (prologue_end, first));
        }
        self.dwarf.unit.line_program.begin_sequence(Some(Address::Constant(self.code.start)));
        for (offset, place) in rows {
            let file = self.file(place);
            let lines = &mut self.dwarf.unit.line_program;
            let row = lines.row();
            row.address_offset = offset;
            row.prologue_end = offset == prologue_end;
            row.file = file;
            row.line = place.line.into();
            lines.generate_row();
        }
        self.dwarf.unit.line_program.end_sequence(self.code.len);
    }

    fn add_functions(&mut self, stretches: &[Stretch]) {
        let own = self.dwarf.unit.add(self.dwarf.unit.root(), gimli::DW_TAG_subprogram);
        self.name(own, &stretches[0].calls[0].function);
        self.cover_body(own);
        let own_places = stretches.iter().filter_map(|stretch| stretch.calls[0].place.as_ref());
        if let Some(first) = own_places.min_by_key(|place| place.line) {
            let file = self.file(first);
            self.set(own, gimli::DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
            self.set(own, gimli::DW_AT_decl_line, AttributeValue::Udata(first.line.into()));
        }

        let mut origins = HashMap::new();
        let mut copies = HashMap::new();
        let mut covered: Vec<(UnitEntryId, Vec<std::ops::Range<u64>>)> = Vec::new();
        for stretch in stretches {
            let mut caller = own;
            for pair in stretch.calls.windows(2) {
                let Call { function, .. } = &pair[1];
                let copy = InlinedCopy { caller, function, called_at: pair[0].place.as_ref() };
                let index = *copies.entry(copy).or_insert_with_key(|copy| {
                    let origin = *origins.entry(function).or_insert_with(|| self.add_origin(function));
                    covered.push((self.add_copy(copy, origin), Vec::new()));
                    covered.len() - 1
                });
                let (entry, ranges) = &mut covered[index];
                match ranges.last_mut() {
                    Some(last) if last.end == stretch.offsets.start => last.end = stretch.offsets.end,
                    _ => ranges.push(stretch.offsets.clone()),
                }
                caller = *entry;
            }
        }
        for (entry, ranges) in covered {
            let ranges = ranges.into_iter().map(|range| Range::OffsetPair { begin: range.start, end: range.end });
            let list = self.dwarf.unit.ranges.add(RangeList(ranges.collect()));
            self.set(entry, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
        }
    }

    fn name(&mut self, entry: UnitEntryId, function: &str) {
        self.set(entry, gimli::DW_AT_name, AttributeValue::String(function.into()));
        self.set(entry, gimli::DW_AT_external, AttributeValue::Flag(true));
    }

    /// What all inlined copies of a function refer to.
    fn add_origin(&mut self, function: &str) -> UnitEntryId {
        let origin = self.dwarf.unit.add(self.dwarf.unit.root(), gimli::DW_TAG_subprogram);
        self.name(origin, function);
        self.set(origin, gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
        origin
    }

    fn add_copy(&mut self, copy: &InlinedCopy, origin: UnitEntryId) -> UnitEntryId {
        let entry = self.dwarf.unit.add(copy.caller, gimli::DW_TAG_inlined_subroutine);
        self.set(entry, gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        if let Some(place) = copy.called_at {
            let file = self.file(place);
            self.set(entry, gimli::DW_AT_call_file, AttributeValue::FileIndex(Some(file)));
            self.set(entry, gimli::DW_AT_call_line, AttributeValue::Udata(place.line.into()));
        }
        entry
    }
}

fn text(text: &str) -> LineString {
    LineString::String(text.into())
}
