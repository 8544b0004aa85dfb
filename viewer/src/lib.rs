//! Dumps and runs as people read them.
//!
//! `Summary` is what happened, and feeds both the terminal and the page. The page adds the `Timeline`, the source
//! files, and for each compilation a `CompilationView`, made of `Listing`s. The scripts in `page/` draw those.

mod bad_reference;
mod compilation_view;
mod estimates;
pub mod explore;
mod fates;
mod graph;
mod line;
mod listing;
mod log;
mod names;
mod options;
mod origins;
mod page;
mod reasons;
mod screen;
mod source_check;
mod source_files;
mod summary;
mod timeline;
mod trace;
pub mod view;
