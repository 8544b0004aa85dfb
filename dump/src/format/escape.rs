//! Writes any text so that every XML parser accepts it, and gives back as much of it as XML can carry.

use std::fmt::{self, Write};

/// libxml2 refuses a text node of more than 10,000,000 bytes, and a picture has three bytes where its character had one.
const LONGEST_PIECE: usize = 3_000_000;
/// It ends a text node. Readers pass over it, and XPath's `string()` joins the pieces.
const BETWEEN_PIECES: &str = "<!---->";

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Attribute,
    Content,
}

/// What is written for a character that XML forbids.
fn picture(c: char) -> Option<char> {
    const CONTROL_PICTURES: u32 = 0x2400;
    match c {
        '\t' | '\n' | '\r' => None,
        ..' ' => char::from_u32(CONTROL_PICTURES + c as u32),
        '\u{fffe}' | '\u{ffff}' => Some(char::REPLACEMENT_CHARACTER),
        _ => None,
    }
}

/// A parser turns literal line ends, and in attributes tabs too, into something else.
fn needs_reference(c: char, place: Place) -> bool {
    c == '\r' || (place == Place::Attribute && matches!(c, '\t' | '\n'))
}

pub fn keeps_exactly(text: &str) -> bool {
    text.chars().all(|c| picture(c).is_none())
}

pub fn write(out: &mut impl Write, text: &str, place: Place) -> fmt::Result {
    let text = match place {
        Place::Attribute => quick_xml::escape::escape(text),
        Place::Content => quick_xml::escape::partial_escape(text),
    };
    let mut written = 0;
    for (index, c) in text.char_indices() {
        let picture = picture(c);
        if picture.is_none() && !needs_reference(c, place) {
            continue;
        }
        out.write_str(&text[written..index])?;
        match picture {
            Some(picture) => out.write_char(picture)?,
            None => write!(out, "&#{};", c as u32)?,
        }
        written = index + c.len_utf8();
    }
    out.write_str(&text[written..])
}

/// Writes an element's text, in several text nodes if it is long.
pub fn write_content(out: &mut impl Write, mut text: &str) -> fmt::Result {
    while text.len() > LONGEST_PIECE {
        let (piece, rest) = text.split_at(text.floor_char_boundary(LONGEST_PIECE));
        write(out, piece, Place::Content)?;
        out.write_str(BETWEEN_PIECES)?;
        text = rest;
    }
    write(out, text, Place::Content)
}
