//! Users' text on its way into XML or SVG.

use reprise_bytecode::printable;

/// One line without the characters that XML forbids even as references. The writer still has to escape it.
pub fn legal_line(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
