//! No command harms its user's files, shows them to others, or leaves anything behind.

mod children;
mod file_flags;
mod one_place;
mod outputs;
mod privacy;
mod support;
