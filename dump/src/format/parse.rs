//! Reads XML into nodes, as far as it goes.

use super::node::Node;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

/// No dump nests nearly as deeply, and code that visits nodes may recurse.
const DEEPEST: usize = 32;

type Failed = Box<dyn std::error::Error>;

impl Node {
    /// Reads a document. The second result says why it stops early; elements that were not closed by then are dropped,
    /// but for the root.
    pub fn parse(text: &str) -> (Option<Node>, Option<String>) {
        let mut open = Vec::new();
        match read(text, &mut open) {
            Ok(root) => (Some(root), None),
            Err(problem) => (open.into_iter().next(), Some(problem.to_string())),
        }
    }
}

/// `open` has the elements that are not closed yet, outermost first.
fn read(text: &str, open: &mut Vec<Node>) -> Result<Node, Failed> {
    let mut reader = Reader::from_str(text);
    loop {
        let Some(mut closed) = take(reader.read_event()?, open)? else { continue };
        if !closed.children.is_empty() {
            // It is only the white space between them.
            closed.text.clear();
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(closed),
            None => return Ok(closed),
        }
    }
}

/// Returns the element that the event closes, if any.
fn take(event: Event, open: &mut Vec<Node>) -> Result<Option<Node>, Failed> {
    match event {
        Event::Start(_) if open.len() == DEEPEST => return Err("elements nest too deeply".into()),
        Event::Start(tag) => open.push(element(&tag)?),
        Event::Empty(tag) => return Ok(Some(element(&tag)?)),
        Event::End(_) => return Ok(Some(open.pop().ok_or("an end tag closes nothing")?)),
        Event::Eof => return Err("the file ends early".into()),
        Event::Text(text) => append(open, &text.xml10_content()),
        Event::CData(text) => append(open, &text.xml10_content()),
        Event::GeneralRef(name) => append(open, &quick_xml::escape::unescape(&format!("&{};", &*name))?),
        Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::DocType(_) => {}
    }
    Ok(None)
}

fn append(open: &mut [Node], text: &str) {
    if let Some(innermost) = open.last_mut() {
        innermost.text.push_str(text);
    }
}

fn element(tag: &BytesStart) -> Result<Node, Failed> {
    let mut node = Node::new(tag.name().as_ref());
    for attribute in tag.attributes().with_checks(false) {
        let attribute = attribute?;
        node = node.with(attribute.key.as_ref(), attribute.normalized_value(XmlVersion::Implicit1_0)?);
    }
    Ok(node)
}
