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
    prune,
    guard_targets,
    inline,
    stress_guards,
    fold,
    guard_divisors,
    short_copies,
    forward,
    fold_offsets,
    pin_steps,
    unroll,
    dead_code,
    merge_blocks,
    if_convert,
    move_away,
    order_blocks,
}
