//! Dumps as people read them.
//!
//! [`Summary`] is what happened, and feeds both the terminal and the page. The page adds an `Exhibit` for each
//! compilation, made of `Listing`s. All reading of trace text is done here; the scripts in `page/` only draw.

mod code_diff;
mod exhibit;
mod graph;
mod listing;
mod page;
mod plan;
mod summary;

pub use code_diff::code_diff;
pub use page::write_page;
pub use summary::{Brief, Frame, Stop, Summary};
