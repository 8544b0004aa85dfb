//! Turns a panic on one of the VM's threads into a crash, since nothing can unwind through guest frames.

use crate::cause::Cause;
use crate::identity::Identity;
use crate::root::Role;
use std::sync::Once;

/// The hook that was there before still prints every panic.
pub fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let previous = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            previous(panic);
            match Identity::current().role {
                Some(Role::Application | Role::Compile) => {
                    Cause::of_panic(panic).announce();
                    std::process::abort();
                }
                Some(Role::Diagnostic) | None => {}
            }
        }));
    });
}
