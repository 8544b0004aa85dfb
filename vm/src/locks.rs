//! How the VM takes its locks.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Poison means nothing here. A panic under one of our locks ends the process, or happens in the compiler, which
/// changes nothing that they guard.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
