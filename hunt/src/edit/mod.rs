//! The one editable program. The shrinker, the lifter, the probes and the fuzzer all make their edits here.
//!
//! ```text
//!   Program --+                    +--> Program --> text, with its flags
//!             +--> TestCase --edit-+
//!   Request --+                    +--> Request
//! ```
//!
//! An edit need not leave valid code: the verifier judges that on the way out.

mod case;
mod harness;
mod items;
mod method;
mod request;
mod setup;
mod text;
mod types;

pub use case::{TestCase, unused_name};
pub use harness::RecordedCall;
pub use method::{EditableMethod, Line, constant, is_conditional_branch};
pub use setup::{OnlyBody, Setup, eager_osr, options_of};
pub use text::{test_comments, text_of};
