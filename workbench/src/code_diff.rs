//! How two pieces of machine code differ, as a diff of their assembly.

use reprise_abi::Site;
use reprise_bytecode::text::CodePrinter;
use reprise_jit::{AsmLine, Body, Request};
use similar::{Algorithm, ChangeTag, DiffOp, capture_diff_slices, group_diff_ops};

/// The unchanged instructions shown on each side of a change.
const CONTEXT: usize = 2;

/// The lines of a unified diff from `old` to the body that `request` now compiles to. Each instruction follows its
/// offset, and each hunk names the bytecode that it comes from.
pub fn code_diff(old: &[u8], new: &Body, request: &Request) -> Vec<String> {
    let architecture = request.target.architecture;
    let before = architecture.disassemble(old, &[]);
    let after = architecture.disassemble(&new.code, &new.positions);
    let mut found = hunks(&before, &after, |text| architecture.without_address(text));
    if found.is_empty() {
        found = hunks(&before, &after, |text| text);
    }
    let mut lines = Vec::new();
    for hunk in found {
        let first_change = hunk.iter().find(|op| !matches!(op, DiffOp::Equal { .. }));
        let site = first_change.and_then(|op| after[op.new_range().start..].iter().find_map(|line| line.site));
        lines.push(match site.and_then(|site| origin(site, new, request)) {
            Some(origin) => format!("@@ {origin}"),
            None => "@@".into(),
        });
        let mut add = |tag: ChangeTag, part: &[AsmLine]| {
            lines.extend(part.iter().map(|line| format!("{tag}{:6x}  {}", line.offset, line.text)));
        };
        for op in hunk {
            if let DiffOp::Equal { .. } = op {
                add(ChangeTag::Equal, &after[op.new_range()]);
            } else {
                add(ChangeTag::Delete, &before[op.old_range()]);
                add(ChangeTag::Insert, &after[op.new_range()]);
            }
        }
    }
    lines
}

/// Two instructions count as equal if `compared` gives the same part of each.
fn hunks(before: &[AsmLine], after: &[AsmLine], compared: impl Fn(&str) -> &str) -> Vec<Vec<DiffOp>> {
    let before: Vec<&str> = before.iter().map(|line| compared(&line.text)).collect();
    let after: Vec<&str> = after.iter().map(|line| compared(&line.text)).collect();
    group_diff_ops(capture_diff_slices(Algorithm::Myers, &before, &after), CONTEXT)
}

/// `Shop.price at 2: br_unless large, done`
fn origin(site: Site, body: &Body, request: &Request) -> Option<String> {
    let scope = body.scopes.iter().rfind(|scope| scope.first_site <= site)?;
    let unit = request.units.iter().find(|unit| request.method_number(unit.method) == scope.method)?;
    let declared = &request.declarations;
    let bci = site.bci_from(scope.first_site);
    let inst = CodePrinter::new(declared, unit.method, &unit.code).inst(unit.code.insts.get(bci.index())?);
    Some(format!("{} at {bci}: {inst}", declared.display_name(unit.method)))
}
