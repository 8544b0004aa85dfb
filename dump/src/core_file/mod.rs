//! Reads a core file.
