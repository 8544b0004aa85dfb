//! An XML element, to be written or as it was read.

use quick_xml::events::{BytesStart, Event};
use std::fmt::{self, Display, Write};
use std::str::FromStr;

/// An element holds either text or other elements.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    pub text: String,
    pub children: Vec<Node>,
}

impl Node {
    pub fn new(name: &str) -> Node {
        Node { name: name.into(), ..Node::default() }
    }

    pub fn with(mut self, name: &str, value: impl Display) -> Node {
        self.attributes.push((name.into(), value.to_string()));
        self
    }

    pub fn with_some(self, name: &str, value: Option<impl Display>) -> Node {
        value.into_iter().fold(self, |node, value| node.with(name, value))
    }

    /// XML cannot carry most control characters in any form. A name with one also gets `methodHex`, its exact UTF-8.
    pub fn with_method(self, name: Option<&str>) -> Node {
        let exact =
            name.filter(|name| name.chars().any(|c| stand_in(c).is_some())).map(|name| hex::encode(name.as_bytes()));
        self.with_some("method", name).with_some("methodHex", exact)
    }

    pub fn text(self, text: impl Into<String>) -> Node {
        Node { text: text.into(), ..self }
    }

    pub fn children(mut self, children: impl IntoIterator<Item = Node>) -> Node {
        self.children.extend(children);
        self
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    /// The reverse of [`Node::with_method`].
    pub fn method(&self) -> Option<String> {
        let exact = self.get("methodHex").and_then(|text| String::from_utf8(hex::decode(text).ok()?).ok());
        exact.or(self.get("method").map(String::from))
    }

    pub fn optional<T: FromStr>(&self, name: &str) -> Result<Option<T>, String> {
        self.get(name).map(|text| text.parse().map_err(|_| format!("<{}> has a bad `{name}`", self.name))).transpose()
    }

    pub fn required<T: FromStr>(&self, name: &str) -> Result<T, String> {
        self.optional(name)?.ok_or_else(|| format!("<{}> has no `{name}`", self.name))
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Node> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub fn child(&self, name: &str) -> Option<&Node> {
        self.children.iter().find(|child| child.name == name)
    }

    pub fn start_tag(&self) -> String {
        format!("{}>\n", self.opening())
    }

    pub fn end_tag(&self) -> String {
        format!("</{}>\n", self.name)
    }

    fn opening(&self) -> impl Display {
        fmt::from_fn(move |f| {
            write!(f, "<{}", self.name)?;
            self.attributes.iter().try_for_each(|(name, value)| write!(f, " {name}=\"{}\"", escaped(value, true)))
        })
    }

    /// Reads a document as far as it goes. The second result says why it stops early; elements that were not closed by
    /// then are dropped, but for the root.
    pub fn parse(text: &str) -> (Option<Node>, Option<String>) {
        let mut open = Vec::new();
        match read(&mut quick_xml::Reader::from_str(text), &mut open) {
            Ok(root) => (Some(root), None),
            Err(problem) => (open.into_iter().next(), Some(problem.to_string())),
        }
    }
}

/// What is written for a character that XML forbids.
fn stand_in(c: char) -> Option<char> {
    match c {
        '\t' | '\n' | '\r' => None,
        ..' ' => char::from_u32(0x2400 + c as u32),
        '\u{fffe}' | '\u{ffff}' => Some(char::REPLACEMENT_CHARACTER),
        _ => None,
    }
}

/// A parser turns literal line ends, and in attributes tabs too, into something else: those become references.
fn escaped(text: &str, in_attribute: bool) -> impl Display {
    fmt::from_fn(move |f| {
        let text = if in_attribute { quick_xml::escape::escape(text) } else { quick_xml::escape::partial_escape(text) };
        let special = |c: char| c == '\r' || in_attribute && matches!(c, '\t' | '\n') || stand_in(c).is_some();
        text.split_inclusive(special).try_for_each(|piece| {
            match piece.chars().next_back().filter(|&last| special(last)) {
                None => f.write_str(piece),
                Some(last) => {
                    f.write_str(&piece[..piece.len() - last.len_utf8()])?;
                    match stand_in(last) {
                        Some(picture) => f.write_char(picture),
                        None => write!(f, "&#{};", last as u32),
                    }
                }
            }
        })
    })
}

impl Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.children.is_empty() && self.text.is_empty() {
            return writeln!(f, "{}/>", self.opening());
        }
        write!(f, "{}>{}", self.opening(), escaped(&self.text, false))?;
        if !self.children.is_empty() {
            writeln!(f)?;
        }
        self.children.iter().try_for_each(|child| write!(f, "  {child}"))?;
        writeln!(f, "</{}>", self.name)
    }
}

type Failed = Box<dyn std::error::Error>;

fn read(reader: &mut quick_xml::Reader<&[u8]>, open: &mut Vec<Node>) -> Result<Node, Failed> {
    const DEEPEST: usize = 32;
    loop {
        let event = reader.read_event()?;
        let mut closed = match event {
            Event::Start(_) if open.len() == DEEPEST => return Err("elements nest too deeply".into()),
            Event::Start(tag) => {
                open.push(element(&tag)?);
                continue;
            }
            Event::Empty(tag) => element(&tag)?,
            Event::End(_) => open.pop().ok_or("an end tag closes nothing")?,
            Event::Eof => return Err("the file ends early".into()),
            other => {
                let mut append = |text: &str| open.last_mut().into_iter().for_each(|node| node.text.push_str(text));
                match other {
                    Event::Text(text) => append(&text.xml10_content()),
                    Event::CData(text) => append(&text.xml10_content()),
                    Event::GeneralRef(name) => append(&quick_xml::escape::unescape(&format!("&{};", &*name))?),
                    _ => {}
                }
                continue;
            }
        };
        if !closed.children.is_empty() {
            closed.text.clear();
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(closed),
            None => return Ok(closed),
        }
    }
}

fn element(tag: &BytesStart) -> Result<Node, Failed> {
    tag.attributes().with_checks(false).try_fold(Node::new(tag.name().as_ref()), |node, attribute| {
        let attribute = attribute?;
        Ok(node.with(attribute.key.as_ref(), attribute.normalized_value(quick_xml::XmlVersion::Implicit1_0)?))
    })
}
