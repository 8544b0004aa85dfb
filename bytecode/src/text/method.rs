//! Parses one method line by line, and then checks what only its end can show.

use super::body::Body;
use super::hints;
use super::items::Parser;
use super::lexer::{Line, Token};
use super::problems::{GaveUp, Missing, Problems};
use crate::{Code, Inst, MethodId};

/// The code is not whole if an error has been added.
pub(super) fn parse<'a>(
    file: &mut Parser<'a>,
    method: MethodId,
    header: Line<'a>,
    lines: &[Line<'a>],
    problems: &mut Problems<'a>,
) -> Result<Code, GaveUp> {
    problems.missing_locals = Missing::default();
    let mut body = Body::new(file, method);
    let mut parameters = header;
    let _keyword = parameters.next();
    let name = parameters.next();
    if let Err(error) = parameters.parenthesised(|line| body.declaration(line)) {
        problems.add_in(header, error)?;
        return Ok(Code::default());
    }
    let parameter_count = body.code.regs.len();

    let mut last_wrong_line = None;
    for &line in lines {
        if !problems.missing_items.is_used_in(line) {
            let Err(error) = body.line(line) else { continue };
            problems.add_in(line, hints::explain(&body, line, lines).unwrap_or(error))?;
        }
        for name in would_define(line) {
            if body.type_of(name).is_none() {
                problems.missing_locals.insert(name);
            }
        }
        last_wrong_line = Some(line.number);
    }

    let last_line = lines.last().unwrap_or(&header).number;
    if last_wrong_line != Some(last_line) && runs_off_its_end(&body.code) {
        if !body.results.is_empty() {
            let needs = format!(
                "this method runs off its end: it needs a `ret` of {}",
                body.file.declared.show_all(&body.results)
            );
            problems.add(name.error(needs))?;
        }
        body.code.insts.push(Inst::Ret { values: Box::new([]) });
        body.code.lines.push(last_line);
    }
    resolve_labels(&mut body, problems)?;
    if problems.wants_all && last_wrong_line.is_none() {
        warn_of_unread_registers(&body, parameter_count, problems);
    }
    Ok(body.code)
}

fn runs_off_its_end(code: &Code) -> bool {
    let end = code.end();
    code.insts.last().is_none_or(Inst::falls_through) || code.labels.last().is_some_and(|(at, _)| *at == end)
}

fn resolve_labels<'a>(body: &mut Body<'_, 'a>, problems: &mut Problems<'a>) -> Result<(), GaveUp> {
    for target in body.code.insts.iter_mut().flat_map(Inst::targets_mut) {
        let name = body.label_uses[target.index()];
        if problems.missing_locals.has(name) {
            continue;
        }
        match body.labels.find(name, "label") {
            Ok(bci) => *target = bci,
            Err(error) => {
                problems.add(error)?;
                problems.missing_locals.insert(name);
            }
        }
    }
    body.code.labels.dedup_by_key(|(at, _)| *at);
    Ok(())
}

/// The registers or the label that a wrong line seems meant to define.
fn would_define(line: Line) -> Vec<Token> {
    let tokens: Vec<Token> = line.tokens().collect();
    let names = match tokens.iter().position(|token| token.text == "=") {
        Some(equals) => &tokens[..equals],
        None if tokens[0].text == "local" => &tokens[1..],
        None if tokens.len() == 1 || tokens[1].text == ":" => &tokens[..1],
        None => &[],
    };
    // A name begins the list or follows a comma. The rest are types.
    names.split(|token| token.text == ",").filter_map(|declaration| declaration.first().copied()).collect()
}

/// A parameter may be there only to suit a signature, so it gets no warning.
fn warn_of_unread_registers(body: &Body, parameter_count: usize, problems: &mut Problems) {
    let mut is_read = vec![false; body.code.regs.len()];
    for inst in &body.code.insts {
        inst.for_each_use(|reg| is_read[reg.index()] = true);
    }
    for (name, is_read) in body.declared_at.iter().zip(is_read).skip(parameter_count) {
        if !is_read && !name.text.starts_with('_') {
            let text = name.text;
            problems.warn(name.error(format!("`{text}` is never read; if that is meant, begin its name with `_`")));
        }
    }
}
