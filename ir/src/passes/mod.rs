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
    thread_jumps,
    guard_classes,
    split_headers,
    forward,
    drop_casts,
    merge_objects,
    replace_objects,
    drop_checks,
    hoist,
    peel,
    hoist_bounds,
    fold_offsets,
    dead_code,
    merge_blocks,
    if_convert,
    vectorise,
    pin_steps,
    unroll,
    batch_objects,
    move_away,
    order_blocks,
}
