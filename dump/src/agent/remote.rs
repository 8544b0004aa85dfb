//! What a JIT server and its clients add to dumps.

use crate::format::Node;

pub(super) fn statistics() -> Option<Node> {
    None
}
