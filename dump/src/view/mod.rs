//! Shows a dump to people.
