//! Hints for mistakes that people bring from other languages. A line that the parser has refused is searched for them,
//! since naming the mistake helps more than saying which token was expected.

use super::body::Body;
use super::lexer::{Kind, Line, Token};
use super::object_hints;
use crate::{Error, Inst, StandardHost, Type};

/// A better message for a line that is wrong, if there is one. `method` is all the lines of its method.
pub(super) fn explain<'a>(body: &Body<'_, 'a>, line: Line<'a>, method: &[Line<'a>]) -> Option<Error> {
    let statement = Statement::of(line)?;
    foreign_comment(line)
        .or_else(|| label_without_colon(line, method))
        .or_else(|| object_hints::type_without_ref(body, line))
        .or_else(|| object_hints::wrong_form(body, statement.word, &statement.rest))
        .or_else(|| string_argument(body, &statement))
        .or_else(|| operator(&statement))
        .or_else(|| nested_expression(body, &statement))
        .or_else(|| print(body, &statement))
}

/// A line without its label and its destinations.
struct Statement<'a> {
    /// What stands where the instruction should.
    word: Token<'a>,
    rest: Vec<Token<'a>>,
}

impl<'a> Statement<'a> {
    fn of(line: Line<'a>) -> Option<Statement<'a>> {
        let tokens: Vec<Token> = line.tokens().collect();
        let is_destination =
            |token: &&Token| matches!(token.kind, Kind::Word | Kind::String) || matches!(token.text, "," | ":");
        let before_equals = tokens.iter().take_while(is_destination).count();
        let text_at = |index: usize| tokens.get(index).map_or("", |token| token.text);
        let start = if text_at(before_equals) == "=" && text_at(before_equals + 1) != "=" {
            before_equals + 1
        } else if text_at(1) == ":" {
            2
        } else {
            0
        };
        let (&word, rest) = tokens.get(start..)?.split_first()?;
        Some(Statement { word, rest: rest.to_vec() })
    }

    /// Whether the name of a method, a table or a tag comes next.
    fn names_callee(&self) -> bool {
        self.word.text.contains("call") || self.word.text == "throw"
    }

    /// Without the name of any callee.
    fn operands(&self) -> &[Token<'a>] {
        if self.names_callee() { self.rest.get(1..).unwrap_or_default() } else { &self.rest }
    }
}

fn is_instruction(word: &str) -> bool {
    let stem = word.split_once('.').filter(|(_, suffix)| suffix.parse::<Type>().is_ok()).map(|(stem, _)| stem);
    Inst::mnemonics().any(|mnemonic| mnemonic == word || Some(mnemonic) == stem)
}

/// `// hi`, `/* hi */` or `# hi`
pub(super) fn foreign_comment(mut line: Line) -> Option<Error> {
    loop {
        let token = line.next();
        let opener = match (token.text, line.peek().text) {
            ("", _) => return None,
            ("#", _) => "#",
            ("/", "/") => "//",
            ("/", "*") => "/*",
            _ => continue,
        };
        return Some(token.error(format!("a comment begins with `;`, and not with `{opener}`")));
    }
}

/// A lone word that the method uses elsewhere, as a branch does.
fn label_without_colon(mut line: Line, method: &[Line]) -> Option<Error> {
    let word = line.next();
    if word.kind != Kind::Word || !line.at_end() || is_instruction(word.text) {
        return None;
    }
    let is_used = method.iter().any(|other| other.tokens().skip(1).any(|token| token.text == word.text));
    is_used.then(|| word.error(format!("a label ends in a colon: write `{}:`", word.text)))
}

/// `call print("hi")`. A string that is a register's name is in order.
fn string_argument(body: &Body, statement: &Statement) -> Option<Error> {
    let is_call = statement.names_callee() || is_print(statement.word.text);
    let arguments = statement.operands().iter().take_while(|token| is_call && token.text != ")");
    let mut strings = arguments.filter(|token| token.kind == Kind::String);
    strings.find_map(|&string| if body.type_of(string).is_some() { None } else { body.file.literal(string).err() })
}

/// `ret n + 1`. Only an address has a `+`.
fn operator(statement: &Statement) -> Option<Error> {
    let mut is_in_address = false;
    for (index, token) in statement.rest.iter().enumerate() {
        let next = statement.rest.get(index + 1).map_or("", |next| next.text);
        match token.text {
            "[" => is_in_address = !statement.names_callee(),
            "]" => is_in_address = false,
            _ => {}
        }
        let (written, mnemonic) = match (token.text, next) {
            _ if is_in_address => continue,
            ("<", "=") => ("<=", "le"),
            (">", "=") => (">=", "ge"),
            ("=", "=") => ("==", "eq"),
            ("!", "=") => ("!=", "ne"),
            ("<", "<") => ("<<", "shl"),
            (">", ">") => (">>", "shr"),
            ("<", _) => ("<", "lt"),
            (">", _) => (">", "gt"),
            ("+", _) => ("+", "add"),
            ("-", _) => ("-", "sub"),
            ("*", _) => ("*", "mul"),
            ("/", _) => ("/", "div"),
            ("%", _) => ("%", "rem"),
            ("&", _) => ("&", "and"),
            ("|", _) => ("|", "or"),
            ("^", _) => ("^", "xor"),
            _ => continue,
        };
        let advice = format!("there are no operators: write `{mnemonic} a, b` for `a {written} b`");
        // In `y = x + 1` the operator is the whole of the line's work.
        return Some(if index == 0 && !is_instruction(statement.word.text) {
            statement.word.error(advice)
        } else {
            token.error(format!("{advice}, on a line of its own, since expressions do not nest"))
        });
    }
    None
}

/// `ret add n, 1` or `call f(g(x))`
fn nested_expression(body: &Body, statement: &Statement) -> Option<Error> {
    for pair in statement.operands().windows(2) {
        let [token, next] = *pair else { continue };
        if token.kind != Kind::Word || token.text == "catch" || body.type_of(token).is_some() {
            continue;
        }
        let begins_operand = matches!(next.kind, Kind::Word | Kind::Number | Kind::Char) || "([".contains(next.text);
        let inner = if body.file.has_method(token) && next.text == "(" {
            format!("call {}(...)", token.text)
        } else if is_instruction(token.text) && begins_operand && !matches!(next.text, "catch" | "else") {
            format!("{} ...", token.text)
        } else {
            continue;
        };
        return Some(
            token.error(format!("expressions do not nest: write `t = {inner}` on a line above, and use `t` here")),
        );
    }
    None
}

fn is_print(name: &str) -> bool {
    matches!(name, "print" | "println" | "printf" | "puts") || name.starts_with("print_")
}

/// `print(x)`, with or without `call`.
fn print(body: &Body, statement: &Statement) -> Option<Error> {
    let name = if statement.word.text == "call" { *statement.rest.first()? } else { statement.word };
    let is_standard = name.text.parse::<StandardHost>().is_ok();
    if !is_print(name.text) || (body.file.has_method(name) && !is_standard) {
        return None;
    }
    let arguments: Vec<Token> =
        statement.operands().iter().copied().filter(|token| !"()".contains(token.text)).collect();
    let [argument] = arguments[..] else { return None };
    // A literal suits any of them, so then the name was not the mistake.
    if is_standard && body.type_of(argument).is_none() {
        return None;
    }
    body.type_of(argument).map(drop).or(body.file.literal(argument).ok().map(drop))?;
    let ty = body.infer(&[argument], None).ok()?;
    let x = argument.text;
    let advice = match ty {
        Type::I32 | Type::I64 | Type::F64 => format!("write `call print_{ty}({x})`"),
        Type::F32 => format!("write `wide = to_f64 {x}` and then `call print_f64(wide)`"),
        Type::V128 => "take out its lanes, and print those".into(),
        Type::Ref(_) => "take out its fields, and print those".into(),
    };
    let is_right_already = statement.word.text == "call" && name.text == format!("print_{ty}");
    let ty = body.file.show(ty);
    (!is_right_already).then(|| name.error(format!("each type has its own way to print, and `{x}` is {ty}: {advice}")))
}
