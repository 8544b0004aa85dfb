//! The dump as a file. `docs/dump-format.md` describes it, and `docs/jitdump.xsd` is its schema.

mod compilation;
mod escape;
mod node;
mod options;
mod parse;
mod reasons;
mod request;
mod sources;
mod version1;

pub use compilation::{Compilation, Original};
pub use node::Node;
pub use options::options_node;
pub use reasons::{decisions_node, profiles_node};
pub use request::{read_request, request_node};
pub use sources::{SourceTable, source_line_node};

use reprise_jit::tuning::Options;
use std::io::Read;
use std::path::Path;

pub const VERSION: u32 = 6;

/// The first line of a dump.
pub const XML_DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

/// Larger files are refused.
pub const MOST_BYTES: u64 = 2 << 30;

/// A dump that was read back.
pub struct Dump {
    pub root: Node,
    /// Why the dump is not whole, if it is not.
    pub torn: Option<String>,
    pub defaults: Options,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("this file is larger than a dump may be ({} GiB)", MOST_BYTES >> 30)]
    TooLarge,
    #[error("this is not a jitdump: it does not begin with <jitDump>")]
    NotADump,
    #[error("this dump has version {0}, and this build reads versions up to {VERSION}")]
    TooNew(u32),
    #[error("this dump is damaged: {0}")]
    Damaged(String),
}

impl Dump {
    pub fn open(path: &Path) -> Result<Dump, ReadError> {
        let file = std::fs::File::open(path)?;
        if file.metadata()?.len() > MOST_BYTES {
            return Err(ReadError::TooLarge);
        }
        // A pipe has no length to ask for.
        let mut bytes = Vec::new();
        file.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MOST_BYTES {
            return Err(ReadError::TooLarge);
        }
        Dump::parse(&bytes)
    }

    pub fn parse(bytes: &[u8]) -> Result<Dump, ReadError> {
        let (root, mut torn) = Node::parse(&reprise_bytecode::decode(bytes));
        let mut root = root.filter(|root| root.name == "jitDump").ok_or(ReadError::NotADump)?;
        let version = root.required("version").map_err(ReadError::Damaged)?;
        if version > VERSION {
            return Err(ReadError::TooNew(version));
        }
        if version < 2 {
            version1::prepare(&mut root);
        }
        let defaults =
            options::read_options(root.child("defaults"), &Options::default()).map_err(ReadError::Damaged)?;
        if version < 2 {
            version1::add_reasons(&mut root, |node| Some(Compilation::from_node(node, &defaults).ok()?.request));
        }
        if torn.is_none() && root.child("end").is_none() {
            torn = Some("it has no <end/>".into());
        }
        Ok(Dump { root, torn, defaults })
    }

    /// The `<request>` elements, in the order that they were re-run.
    pub fn requests(&self) -> impl Iterator<Item = &Node> {
        self.root.all("request")
    }

    pub fn compilation(&self, request: &Node) -> Result<Compilation, ReadError> {
        let damaged =
            |problem: String| ReadError::Damaged(format!("request {}: {problem}", request.get("id").unwrap_or("?")));
        Compilation::from_node(request, &self.defaults).map_err(damaged)
    }

    /// The re-run of a request, if the dump got that far.
    pub fn recompilation(&self, request: &Node) -> Option<&Node> {
        self.root.all("recompilation").find(|node| node.get("request") == request.get("id"))
    }

    /// The source lines of the request with this id. There are none if they are missing or damaged.
    pub fn sources(&self, id: usize) -> SourceTable {
        let id = id.to_string();
        let request = self.requests().find(|node| node.get("id") == Some(&id));
        let sources = self.root.all("sources").find(|node| node.get("request") == Some(&id));
        sources.zip(request).and_then(|(sources, request)| SourceTable::read(sources, request)).unwrap_or_default()
    }

    /// Whether the VM wrote it at the end of a run, with no guest code on the stack. Any other dump is evidence of an
    /// event that may never come again.
    pub fn is_recording(&self) -> bool {
        let kind = self.root.child("event").and_then(|event| event.get("kind"));
        let depth = self.root.child("stack").and_then(|stack| stack.get("depth"));
        kind == Some("vmstop") && depth == Some("0") && self.vm("from").is_none()
    }

    /// An attribute of the `<vm>` that wrote it.
    pub fn vm(&self, attribute: &str) -> Option<&str> {
        self.root.child("vm")?.get(attribute)
    }
}
