//! The tools, the lessons that use them, and the rules that the source keeps.

mod arch_modules;
mod bisect;
mod blame;
mod bounds;
#[path = "../common/mod.rs"]
mod common;
mod compare;
mod compare_statistics;
mod explore;
mod fuzz;
mod fuzz_programs;
mod homework;
mod inherited_limits;
mod lessons;
mod miscompiles;
mod module_circles;
mod native_tools;
mod objects;
mod opt;
mod profile;
mod reduce;
mod state_after_trap;
mod test_binaries;
mod test_runner;
mod users_files;
mod view;
mod wrong_code;
