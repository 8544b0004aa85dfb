//! How two pieces of machine code differ, as a diff of their assembly.

use reprise_abi::Site;
use reprise_bytecode::text::CodePrinter;
use reprise_jit::{AsmLine, Body, Request, disassemble};
use similar::{Algorithm, ChangeTag, DiffOp, capture_diff_slices, group_diff_ops};

/// The unchanged instructions shown on each side of a change.
const CONTEXT: usize = 2;

/// The lines of a unified diff from `old` to the body that `request` now compiles to. Each instruction follows its
/// offset, and each hunk names the bytecode that it comes from.
pub fn code_diff(old: &[u8], new: &Body, request: &Request) -> Vec<String> {
    let before = disassemble(old, &[]);
    let after = disassemble(&new.code, &new.positions);
    let mut found = hunks(&before, &after, without_address);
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
fn hunks(before: &[AsmLine], after: &[AsmLine], compared: fn(&str) -> &str) -> Vec<Vec<DiffOp>> {
    let before: Vec<&str> = before.iter().map(|line| compared(&line.text)).collect();
    let after: Vec<&str> = after.iter().map(|line| compared(&line.text)).collect();
    group_diff_ops(capture_diff_slices(Algorithm::Myers, &before, &after), CONTEXT)
}

/// An instruction up to the place in the code that it refers to. One added byte moves every later place, and that
/// would bury the change among the branches that merely follow it.
pub fn without_address(instruction: &str) -> &str {
    let is_branch = instruction.starts_with('j') || instruction.starts_with(".case");
    let end = if is_branch { instruction.find(" 0x") } else { instruction.find("[0x") };
    &instruction[..end.unwrap_or(instruction.len())]
}

/// `Shop.price at 2: br_unless large, done`
fn origin(site: Site, body: &Body, request: &Request) -> Option<String> {
    let scope = body.scopes.iter().rfind(|scope| scope.first_site <= site)?;
    let unit = request.units.iter().find(|unit| request.method_number(unit.method) == scope.method)?;
    let declared = &request.declarations;
    let bci = site - scope.first_site;
    let inst = CodePrinter::new(declared, unit.method, &unit.code).inst(unit.code.insts.get(bci as usize)?);
    Some(format!("{} at {bci}: {inst}", declared.display_name(unit.method)))
}
