//! Splits text into lines and reads the tokens of one line.

use super::literal::{self, is_word_char};
use crate::{Error, Type};
use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Word,
    Number,
    String,
    Char,
    Punctuation,
    /// A quote that is not closed.
    Unclosed,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    start: usize,
}

impl<'a> Token<'a> {
    pub fn span(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::at(self.span(), message)
    }

    pub fn unexpected(self, expected: &str) -> Error {
        self.error(match self.kind {
            Kind::End => format!("expected {expected}, found the end of the line"),
            Kind::Unclosed => "this quote is not closed on its line".to_owned(),
            _ if self.text == "\0" => "this is not text, and no WebAssembly module: a `.bc` file is UTF-8".into(),
            Kind::Punctuation => format!("expected {expected}, found `{}`", self.text.escape_default()),
            _ => format!("expected {expected}, found `{}`", self.text),
        })
    }

    /// What a string or a character stands for.
    pub fn bytes(self) -> Result<Vec<u8>, Error> {
        literal::unescape(&self.text[1..self.text.len() - 1]).map_err(|message| self.error(message))
    }

    /// The name that a word or a string stands for.
    pub fn name(self) -> Result<Cow<'a, str>, Error> {
        match self.kind {
            Kind::Word => Ok(self.text.into()),
            Kind::String => {
                String::from_utf8(self.bytes()?).map(Cow::from).map_err(|_| self.error("a name must be UTF-8"))
            }
            _ => Err(self.unexpected("a name")),
        }
    }
}

/// The rest of one line. Copy it to look ahead.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub number: u32,
    rest: &'a str,
    offset: usize,
}

/// The lines that hold a token. A line ends in LF, CRLF or CR.
pub(super) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> + Clone {
    let pieces = text.split_inclusive('\n').flat_map(|line| {
        let crlf = line.ends_with("\r\n");
        line.split_inclusive('\r').map(move |piece| (piece, crlf && piece == "\n"))
    });
    let numbered = pieces.scan((0, 0), |(number, offset), (piece, ends_crlf)| {
        *number += u32::from(!ends_crlf);
        let line = Line { number: *number, rest: piece.trim_end_matches(['\r', '\n']), offset: *offset };
        *offset += piece.len();
        Some(line)
    });
    numbered.filter(|line| !line.at_end())
}

impl<'a> Line<'a> {
    /// From the next token to the end of the line.
    pub fn span(self) -> Range<usize> {
        self.peek().start..self.offset + self.rest.len()
    }

    pub fn next(&mut self) -> Token<'a> {
        let text = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let (kind, length) = scan(text);
        let start = self.offset + self.rest.len() - text.len();
        (self.rest, self.offset) = (&text[length..], start + length);
        Token { kind, text: &text[..length], start }
    }

    pub fn tokens(mut self) -> impl Iterator<Item = Token<'a>> {
        std::iter::repeat_with(move || self.next()).take_while(|token| token.kind != Kind::End)
    }

    pub fn peek(mut self) -> Token<'a> {
        self.next()
    }

    pub fn at_end(self) -> bool {
        self.peek().kind == Kind::End
    }

    /// Skips the next token if it is `text`.
    pub fn eat(&mut self, text: &str) -> bool {
        let mut after = *self;
        let found = after.next().text == text;
        if found {
            *self = after;
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<(), Error> {
        if self.eat(text) { Ok(()) } else { Err(self.peek().unexpected(&format!("`{text}`"))) }
    }

    pub fn finish(self) -> Result<(), Error> {
        if self.at_end() { Ok(()) } else { Err(self.peek().unexpected("the end of the line")) }
    }

    /// Skips a type, and returns whether one came next. It looks no name up.
    pub fn skip_type(&mut self) -> bool {
        let first = self.next();
        if first.text == "ref" { self.next().name().is_ok() } else { first.text.parse::<Type>().is_ok() }
    }

    /// One or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list up to the end of the line, which may be empty.
    pub fn rest<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        if self.at_end() { Ok(Vec::new()) } else { self.list(item) }
    }

    /// A list in parentheses, which may be empty.
    pub fn parenthesised<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        self.expect("(")?;
        let items = if self.peek().text == ")" { Vec::new() } else { self.list(item)? };
        self.expect(")").map(|()| items)
    }
}

/// The kind and length of the token that `text` starts with.
fn scan(text: &str) -> (Kind, usize) {
    let word_end = |from: usize| text[from..].find(|c| !is_word_char(c)).map_or(text.len(), |length| from + length);
    match text.chars().next() {
        None | Some(';') => (Kind::End, 0),
        Some(quote @ ('"' | '\'')) => {
            let mut escaped = false;
            let close = text[1..].find(|c| {
                let closes = c == quote && !escaped;
                escaped = c == '\\' && !escaped;
                closes
            });
            close.map_or((Kind::Unclosed, text.len()), |at| {
                (if quote == '"' { Kind::String } else { Kind::Char }, at + 2)
            })
        }
        Some('-') if text.starts_with("->") => (Kind::Punctuation, 2),
        Some(first) if first == '-' || is_word_char(first) => {
            let mut end = word_end(first.len_utf8());
            match literal::default_type(&text[..end]) {
                None if first == '-' => return (Kind::Punctuation, 1),
                None => return (Kind::Word, end),
                Some(Type::F64) if text[..end].ends_with(['e', 'E']) && text[end..].starts_with(['-', '+']) => {
                    end = word_end(end + 1);
                }
                Some(_) => {}
            }
            (Kind::Number, end)
        }
        Some(other) => (Kind::Punctuation, other.len_utf8()),
    }
}
