//! The passes, one file each. Lesson 7 of the manual adds one.

/// Declares each module, and lists its `PASS`.
macro_rules! passes {
    ($($module:ident,)*) => {
        $(pub mod $module;)*

        /// In the order in which they run.
        pub const PASSES: &[&crate::context::Pass] = &[$(&$module::PASS,)*];
    };
}

passes! {
    counters,
    prune,
    guard_targets,
    inline,
    stress_guards,
    fold,
    short_copies,
    forward,
    dead_code,
    merge_blocks,
    move_away,
    order_blocks,
}
