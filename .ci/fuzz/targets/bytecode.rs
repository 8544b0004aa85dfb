//! Any bytes are either refused at a place in the text, or are a program that prints and reads back as itself.
#![no_main]

use reprise_bytecode::{Location, decode, text};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = decode(bytes);
    match text::parse(&source) {
        Ok(program) => {
            let printed = text::print(&program).to_string();
            let again = text::parse(&printed).unwrap_or_else(|error| panic!("{error}, in\n{printed}"));
            assert_eq!(text::print(&again).to_string(), printed);
        }
        Err(error) => {
            if let Location::Text(span) = error.location {
                assert!(source.get(span.clone()).is_some(), "{span:?} is not in the text");
            }
        }
    }
});
