//! What WASI remembers of one program.

use super::descriptors::Descriptors;
use crate::hosts::Folder;

pub struct Wasi {
    pub(super) args: Vec<Vec<u8>>,
    pub(super) environment: Vec<Vec<u8>>,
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
            args: args.to_vec(),
            environment: environment.to_vec(),
            has_folders: !folders.is_empty(),
            missed_a_folder: false,
            descriptors: Descriptors::new(folders),
        }
    }
}
