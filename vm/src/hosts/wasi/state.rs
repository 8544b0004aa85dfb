//! What WASI remembers of one program.

use super::descriptors::Descriptors;
use super::strings::Strings;
use crate::hosts::Folder;

pub struct Wasi {
    pub(super) args: Strings,
    pub(super) environment: Strings,
    pub(super) descriptors: Descriptors,
    pub(super) has_folders: bool,
    pub missed_a_folder: bool,
}

impl Wasi {
    /// Whether the descriptor is still one of the standard streams.
    pub fn is_stream(&self, descriptor: u32) -> bool {
        self.descriptors.get(descriptor).is_ok_and(|descriptor| descriptor.is_stream())
    }

    pub fn new(args: &[Vec<u8>], environment: &[Vec<u8>], folders: Vec<Folder>) -> Wasi {
        Wasi {
            args: Strings::new(args),
            environment: Strings::new(environment),
            has_folders: !folders.is_empty(),
            missed_a_folder: false,
            descriptors: Descriptors::new(folders),
        }
    }
}
