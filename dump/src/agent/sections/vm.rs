//! The `<vm>` element.

use crate::agent::local_time;
use crate::format::Node;
use reprise_jit::Target;
use reprise_stack::Catalog;

pub fn vm_node(catalog: Option<&Catalog>) -> Node {
    Node::new("vm")
        .with("build", reprise_jit::build())
        .with("cpu", Target::host().features())
        .with("pid", std::process::id())
        .with("time", local_time::format("%Y-%m-%dT%H:%M:%S%z"))
        .with_some("program", catalog.map(|catalog| &catalog.source))
}
