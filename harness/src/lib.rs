//! What every tool stands on. Only [`output`] writes a user's files, and only [`child`] starts processes.
//!
//! A tool takes a plain value that says what to do, prints what it finds, and returns an [`error::Exit`]. It knows no
//! flags: one that starts runs asks for them through [`child::Subject`].

pub mod child;
pub mod error;
pub mod files;
pub mod output;
pub mod parallel;
pub mod terminal;
