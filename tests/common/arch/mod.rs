//! What the tests must know of the CPU that they run on.

cfg_select! {
    target_arch = "x86_64" => {
        mod x86_64;
        pub use x86_64::*;
    }
    target_arch = "aarch64" => {
        mod aarch64;
        pub use aarch64::*;
    }
}
