//! A dump as one HTML page that loads nothing.
//!
//! Text from the dump enters the page only as JSON, and the scripts put it into the document only as text nodes.

use super::exhibit::Exhibit;
use super::summary::{Summary, records};
use reprise_dump::format::Dump;
use serde::Serialize;
use std::io::{self, Write};

const SKELETON: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
/// Each uses only those before it.
const SCRIPTS: [&str; 8] = [
    include_str!("dom.js"),
    include_str!("pane.js"),
    include_str!("layout.js"),
    include_str!("graph.js"),
    include_str!("passes.js"),
    include_str!("tabs.js"),
    include_str!("overview.js"),
    include_str!("app.js"),
];

/// How many bytes of passes that the dump lacks may be added to the page.
const ADDED_BYTES: usize = 16 << 20;

pub fn write_page(dump: &Dump, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{SKELETON}<style>\n{STYLE}</style>")?;
    write_data(out, "summary", &Summary::of(dump))?;
    // One element each, so that the browser parses only the compilations that are looked at.
    let mut room = ADDED_BYTES;
    for (index, record) in records(dump).iter().enumerate() {
        write_data(out, &format!("exhibit-{index}"), &Exhibit::new(dump, record, &mut room))?;
    }
    writeln!(out, "<script>\n'use strict';\n{}</script>", SCRIPTS.join("\n"))
}

fn write_data(out: &mut impl Write, id: &str, data: &impl Serialize) -> io::Result<()> {
    // Without `<` nothing can end the element or open a comment in it.
    let json = serde_json::to_string(data)?.replace('<', "\\u003c");
    writeln!(out, "<script type=\"application/json\" id=\"{id}\">{json}</script>")
}
