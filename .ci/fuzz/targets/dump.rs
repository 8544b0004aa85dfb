//! Any bytes are either refused or read as a dump, and a request that is read can be written and read again.
#![no_main]

use reprise_dump::format::{Dump, Node, read_request, request_node};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(dump) = Dump::parse(bytes) else { return };
    for node in dump.requests() {
        let Ok(compilation) = dump.compilation(node) else { continue };
        let written = request_node(&compilation.request, &dump.defaults).to_string();
        let (Some(node), None) = Node::parse(&written) else { panic!("this is not well-formed:\n{written}") };
        if let Err(problem) = read_request(&node, &dump.defaults) {
            panic!("{problem}, in {compilation}:\n{written}");
        }
    }
});
