//! An XML element, to be written or as it was read.

use super::escape::{self, Place};
use std::fmt::{self, Display};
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
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    /// Changes an attribute in its place, adds it, or for `None` removes it.
    pub fn set(&mut self, name: &str, value: Option<&str>) {
        let Some(value) = value else {
            return self.attributes.retain(|(other, _)| other != name);
        };
        match self.attributes.iter_mut().find(|(other, _)| other == name) {
            Some((_, old)) => *old = value.into(),
            None => self.attributes.push((name.into(), value.into())),
        }
    }

    /// XML cannot carry most control characters in any form. A name with one also gets `methodHex`, its exact UTF-8.
    pub fn with_method(self, name: Option<&str>) -> Node {
        let Some(name) = name else { return self };
        let node = self.with("method", name);
        if escape::keeps_exactly(name) { node } else { node.with("methodHex", hex::encode(name)) }
    }

    pub fn text(self, text: impl Into<String>) -> Node {
        Node { text: text.into(), ..self }
    }

    pub fn children(mut self, children: impl IntoIterator<Item = Node>) -> Node {
        self.children.extend(children);
        self
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.attributes.iter().find(|(other, _)| other == name)?;
        Some(value)
    }

    /// The reverse of [`Node::with_method`].
    pub fn method(&self) -> Option<String> {
        if let Some(digits) = self.get("methodHex")
            && let Ok(bytes) = hex::decode(digits)
            && let Ok(exact) = String::from_utf8(bytes)
        {
            return Some(exact);
        }
        self.get("method").map(String::from)
    }

    pub fn optional<T: FromStr>(&self, name: &str) -> Result<Option<T>, String> {
        let Some(text) = self.get(name) else { return Ok(None) };
        match text.parse() {
            Ok(value) => Ok(Some(value)),
            Err(_) => Err(format!("<{}> has a bad `{name}`", self.name)),
        }
    }

    pub fn required<T: FromStr>(&self, name: &str) -> Result<T, String> {
        self.optional(name)?.ok_or_else(|| format!("<{}> has no `{name}`", self.name))
    }

    /// With or without `0x`.
    pub fn hexadecimal(&self, name: &str) -> Option<u32> {
        u32::from_str_radix(self.get(name)?.trim_start_matches("0x"), 16).ok()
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

    /// The start tag without its last character.
    fn opening(&self) -> impl Display {
        fmt::from_fn(move |f| {
            write!(f, "<{}", self.name)?;
            for (name, value) in &self.attributes {
                write!(f, " {name}=\"")?;
                escape::write(f, value, Place::Attribute)?;
                f.write_str("\"")?;
            }
            Ok(())
        })
    }
}

impl Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.children.is_empty() && self.text.is_empty() {
            return writeln!(f, "{}/>", self.opening());
        }
        write!(f, "{}>", self.opening())?;
        escape::write_content(f, &self.text)?;
        if !self.children.is_empty() {
            writeln!(f)?;
        }
        for child in &self.children {
            write!(f, "  {child}")?;
        }
        writeln!(f, "</{}>", self.name)
    }
}
