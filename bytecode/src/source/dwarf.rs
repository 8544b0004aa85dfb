//! Reads the DWARF in a module's custom sections. What is damaged reads as if it were not there.
//!
//! We know an operator by its offset in the module, as other engines do. DWARF counts from the contents of the code
//! section instead:
//!
//! ```text
//!   | \0asm | types | ... | id, size | count | body | body | ... | .debug_info | .debug_line |
//!   ^ offset 0                       ^ DWARF's address 0
//! ```

use super::line::{Md5, SourceLine};
use crate::names::demangle;
use addr2line::gimli::{self, EndianSlice, LittleEndian};
use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wasmparser::{Parser, Payload};

/// addr2line recurses into inlined functions, so entries that nest without end would overflow the stack.
const DEEPEST_ENTRY: isize = 400;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type LazyReader<'a> = OnceCell<Option<Reader<'a>>>;

self_cell::self_cell!(
    struct ModuleAndReader {
        owner: Arc<Vec<u8>>,
        #[not_covariant]
        dependent: LazyReader,
    }
);

/// A module's DWARF, which is parsed as far as the questions need. It takes no lock, so threads cannot share one.
pub struct DebugInfo(ModuleAndReader);

impl DebugInfo {
    pub fn new(module: Arc<Vec<u8>>) -> DebugInfo {
        DebugInfo(ModuleAndReader::new(module, |_| OnceCell::new()))
    }

    /// The lines of the operator at `offset` in the module, innermost first. All but the last are in functions that
    /// the source's compiler has inlined. The last is in the method itself, and `method` is its name.
    pub fn lines(&self, offset: u32, method: &str) -> Vec<SourceLine> {
        self.0.with_dependent(|module, reader| {
            let reader = reader.get_or_init(|| Reader::new(module));
            reader.as_ref().and_then(|reader| reader.lines(offset, method)).unwrap_or_default()
        })
    }

    /// The symbol of the function at each of these offsets in the module.
    pub(crate) fn symbols(module: &[u8], offsets: &[u32]) -> Vec<Option<String>> {
        let Some(reader) = Reader::new(module) else { return Vec::new() };
        offsets.iter().map(|&offset| reader.symbol(offset)).collect()
    }
}

/// It knows no line.
impl Default for DebugInfo {
    fn default() -> DebugInfo {
        DebugInfo::new(Arc::default())
    }
}

struct Reader<'a> {
    context: addr2line::Context<Bytes<'a>>,
    /// The offset in the module of DWARF's address 0.
    code_start: u64,
    checksums: HashMap<PathBuf, Md5>,
}

impl<'a> Reader<'a> {
    fn new(module: &'a [u8]) -> Option<Reader<'a>> {
        let mut custom_sections = HashMap::new();
        let mut code_start = None;
        for payload in Parser::new(0).parse_all(module) {
            match payload.ok()? {
                Payload::CustomSection(section) => {
                    custom_sections.insert(section.name(), section.data());
                }
                Payload::CodeSectionStart { unchecked_range, .. } => code_start = Some(unchecked_range.start),
                _ => {}
            }
        }
        let code_start = code_start?;

        let section = |id: gimli::SectionId| {
            let bytes = custom_sections.get(id.name()).copied().unwrap_or_default();
            Ok::<Bytes, gimli::Error>(Bytes::new(bytes, LittleEndian))
        };
        let dwarf = gimli::Dwarf::load(section).ok()?;
        if nests_too_deeply(&dwarf) {
            return None;
        }
        let checksums = checksums(&dwarf).unwrap_or_default();
        Some(Reader { context: addr2line::Context::from_dwarf(dwarf).ok()?, code_start, checksums })
    }

    fn address(&self, offset: u32) -> Option<u64> {
        u64::from(offset).checked_sub(self.code_start)
    }

    fn lines(&self, offset: u32, method: &str) -> Option<Vec<SourceLine>> {
        let address = self.address(offset)?;
        let unit = self.context.find_dwarf_and_unit(address).skip_all_loads()?;
        let folder = unit.comp_dir.map(|folder| folder.to_string_lossy());
        let mut frames = self.context.find_frames(address).skip_all_loads().ok()?;
        let mut lines = Vec::new();
        while let Some(frame) = frames.next().ok()? {
            let location = frame.location.as_ref()?;
            let (folder, file) = split_path(location.file?, folder.as_deref());
            lines.push(SourceLine {
                function: demangle(&symbol_of(&frame).unwrap_or("?".into())).into(),
                file,
                folder,
                md5: self.checksums.get(Path::new(location.file?)).copied(),
                line: location.line.unwrap_or(0),
                column: location.column.unwrap_or(0),
            });
        }
        lines.last_mut()?.function = method.into();
        Some(lines)
    }

    fn symbol(&self, offset: u32) -> Option<String> {
        let mut frames = self.context.find_frames(self.address(offset)?).skip_all_loads().ok()?;
        let mut outermost = None;
        while let Some(frame) = frames.next().ok()? {
            outermost = symbol_of(&frame);
        }
        outermost
    }
}

fn symbol_of(frame: &addr2line::Frame<Bytes>) -> Option<String> {
    Some(frame.function.as_ref()?.name.to_string_lossy().into_owned())
}

/// A path below the compiler's working folder is shown as the compiler was given it.
fn split_path(path: &str, folder: Option<&str>) -> (Option<String>, String) {
    if let Some(folder) = folder
        && !folder.is_empty()
        && let Ok(relative) = Path::new(path).strip_prefix(folder)
    {
        return (Some(folder.into()), relative.to_string_lossy().into_owned());
    }
    (None, path.into())
}

/// By each file's path, as addr2line puts that together.
fn checksums(dwarf: &gimli::Dwarf<Bytes>) -> gimli::Result<HashMap<PathBuf, Md5>> {
    let mut checksums = HashMap::new();
    let mut units = dwarf.units();
    while let Some(unit) = units.next()? {
        if unit.version() < 5 {
            continue;
        }
        let unit = dwarf.unit(unit)?;
        let Some(program) = &unit.line_program else { continue };
        let header = program.header();
        if !header.file_has_md5() {
            continue;
        }
        for file in header.file_names() {
            let mut path = PathBuf::new();
            path.extend(unit.comp_dir.map(|folder| folder.to_string_lossy().into_owned()));
            // Directory 0 is the compiler's working folder.
            if file.directory_index() != 0
                && let Some(directory) = file.directory(header)
            {
                path.push(&*dwarf.attr_string(&unit, directory)?.to_string_lossy());
            }
            path.push(&*dwarf.attr_string(&unit, file.path_name())?.to_string_lossy());
            checksums.insert(path, *file.md5());
        }
    }
    Ok(checksums)
}

fn nests_too_deeply(dwarf: &gimli::Dwarf<Bytes>) -> bool {
    let mut units = dwarf.units();
    while let Ok(Some(unit)) = units.next() {
        // addr2line gives up a unit that cannot be read to its end, before it recurses.
        if unit_nests_too_deeply(dwarf, &unit) == Ok(true) {
            return true;
        }
    }
    false
}

fn unit_nests_too_deeply(dwarf: &gimli::Dwarf<Bytes>, unit: &gimli::UnitHeader<Bytes>) -> gimli::Result<bool> {
    let abbreviations = dwarf.abbreviations(unit)?;
    let mut entries = unit.entries_raw(&abbreviations, None)?;
    let mut shallowest = 0;
    while !entries.is_empty() {
        // Damage can close more entries than were opened.
        shallowest = entries.next_depth().min(shallowest);
        if entries.next_depth() - shallowest > DEEPEST_ENTRY {
            return Ok(true);
        }
        if let Some(abbreviation) = entries.read_abbreviation()? {
            entries.skip_attributes(abbreviation.attributes())?;
        }
    }
    Ok(false)
}
