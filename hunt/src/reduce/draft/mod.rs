//! A program on its way to being a test, with the flags that it is run under.

mod items;
mod method;
mod program;
mod props;
mod setup;

pub use method::{Line, Method, constant, for_each_reg, parts_of};
pub use program::{Draft, text_of, unused_name};
pub use props::Scene;
pub use setup::{OnlyBody, Setup, eager_osr, forcing, marking};
