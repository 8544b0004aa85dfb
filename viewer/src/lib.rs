//! Dumps and runs as people read them.
//!
//! `Summary` is what happened, and feeds both the terminal and the page. The page adds the `Timeline`, an `Exhibit`
//! for each compilation, made of `Listing`s, and the source files. The scripts in `page/` draw those.

mod exhibit;
pub mod explore;
mod graph;
mod line;
mod listing;
mod log;
mod options;
mod origins;
mod page;
mod reasons;
mod screen;
mod source_files;
mod summary;
mod timeline;
pub mod view;
mod work;
