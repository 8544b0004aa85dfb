//! A dump's log of events, as data and in words.

use crate::names::short;
use reprise_abi::{GuardReason, JitEventKind, Site};
use reprise_dump::format::{Dump, Node};
use reprise_harness::terminal::counted;
use serde::Serialize;
use std::time::Duration;

/// Of a longer list of inlined methods, only the first are named.
const NAMES_SHOWN: usize = 3;

/// One `<entry>`.
pub struct Entry<'a> {
    pub kind: JitEventKind,
    pub time: Duration,
    pub last_time: Duration,
    pub count: u64,
    pub method: String,
    /// The method's index in the program.
    pub index: u32,
    pub osr: Option<u32>,
    pub body: Option<usize>,
    pub site: Option<Site>,
    pub node: &'a Node,
}

/// One `<collection>`. Times are in milliseconds, and sizes in bytes.
#[derive(Serialize)]
pub struct Collection {
    pub number: u64,
    pub kind: String,
    pub time: f64,
    pub pause: f64,
    pub before: u64,
    pub after: u64,
}

/// Oldest first.
pub fn collections(dump: &Dump) -> Vec<Collection> {
    let list = dump.root.child("log").and_then(|log| log.child("collections"));
    list.into_iter().flat_map(|list| list.all("collection")).filter_map(Collection::read).collect()
}

impl Collection {
    fn read(node: &Node) -> Option<Collection> {
        Some(Collection {
            number: node.required("number").ok()?,
            kind: node.required("kind").ok()?,
            time: milliseconds(time(node, "time")?),
            pause: milliseconds(time(node, "pause")?),
            before: node.required("before").ok()?,
            after: node.required("after").ok()?,
        })
    }
}

/// Oldest first. There are none in a dump of version 1.
pub fn entries(dump: &Dump) -> Vec<Entry<'_>> {
    let nodes = dump.root.child("log").into_iter().flat_map(|log| log.all("entry"));
    nodes.filter_map(Entry::read).collect()
}

pub fn time(node: &Node, attribute: &str) -> Option<Duration> {
    node.required(attribute).ok().map(Duration::from_nanos)
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

impl<'a> Entry<'a> {
    fn read(node: &'a Node) -> Option<Entry<'a>> {
        let first_time = time(node, "time")?;
        Some(Entry {
            kind: node.required("kind").ok()?,
            time: first_time,
            last_time: time(node, "lastTime").unwrap_or(first_time),
            count: node.required("count").unwrap_or(1),
            method: node.method()?,
            index: node.required("index").ok()?,
            osr: node.required("osr").ok(),
            body: node.required("body").ok(),
            site: node.hexadecimal("site").map(Site),
            node,
        })
    }

    pub fn get(&self, attribute: &str) -> &'a str {
        self.node.get(attribute).unwrap_or("?")
    }

    pub fn inlined(&self) -> Vec<String> {
        self.node.all("inlined").filter_map(Node::method).collect()
    }

    /// A sentence that needs no other entry to be understood.
    pub fn words(&self) -> String {
        let method = short(&self.method);
        let body = self.get("body");
        let code = match self.osr {
            Some(header) => format!("{method} (loop at {header})"),
            None => method.clone(),
        };
        let times = if self.count > 1 { format!(", {} times", self.count) } else { String::new() };
        match self.kind {
            JitEventKind::Interpreted => format!("{method} starts in the interpreter"),
            JitEventKind::Queued => format!("{code} is queued for the compiler"),
            JitEventKind::Compiling => {
                format!("Compilation #{} begins: {} code for {code}", self.get("compilation"), self.get("level"))
            }
            JitEventKind::Installed => format!("{code} gets body {body}: {}", self.about_body()),
            JitEventKind::Replaced => format!("Body {} replaces body {body} of {method}", self.get("by")),
            JitEventKind::Refused => format!("{method} will not be compiled any more: {}", self.get("reason")),
            JitEventKind::OsrEntry => format!("{code} moves from the interpreter into body {body} (OSR){times}"),
            JitEventKind::GuardFailed => {
                format!("A guard of body {body} fails{times}: {method} at {} {}", self.get("bci"), self.what_it_met())
            }
            JitEventKind::Invalidated => {
                format!("Body {body} of {method} is invalid, after {} failed guards", self.get("failures"))
            }
        }
    }

    /// `hot, 248 bytes, 1 guard; inlines Shop.order, Shop.price`
    fn about_body(&self) -> String {
        let guards = counted(self.node.required("guards").unwrap_or(0), "guard", "guards");
        let mut text = format!("{}, {} bytes, {guards}", self.get("level"), self.get("size"));
        if self.node.get("aot").is_some() {
            text += ", from the AOT cache";
        }
        let inlined: Vec<String> = self.inlined().iter().map(|name| short(name)).collect();
        if !inlined.is_empty() {
            text += &format!("; inlines {}", inlined[..inlined.len().min(NAMES_SHOWN)].join(", "));
        }
        if inlined.len() > NAMES_SHOWN {
            text += &format!(" and {} more", inlined.len() - NAMES_SHOWN);
        }
        text
    }

    /// For a failed guard.
    pub fn what_it_met(&self) -> String {
        match self.node.required("reason") {
            Ok(GuardReason::UnseenBlock) => "reaches code that had never run".into(),
            Ok(GuardReason::UnseenCase) => match self.node.get("case") {
                Some(case) => format!("takes case {case}, which it never had"),
                None => "takes a case that it never had".into(),
            },
            Ok(GuardReason::UnseenTarget) => {
                format!("calls {}, which it never had", short(self.node.get("callee").unwrap_or("something")))
            }
            Ok(GuardReason::UnseenValue) => "meets a value that it never had".into(),
            Err(_) => format!("meets an {}", self.get("reason")),
        }
    }
}
