//! The process's one logger belongs to the program that embeds the VM.

use crate::common::is_alone;
use reprise::{Program, Tier, Vm};

struct Silent;

impl log::Log for Silent {
    fn enabled(&self, _: &log::Metadata) -> bool {
        false
    }

    fn log(&self, _: &log::Record) {}

    fn flush(&self) {}
}

#[test]
fn a_host_can_set_its_logger_after_a_traced_compilation() {
    if !is_alone() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    reprise::dump_agents(folder.path(), &["events=user,trace=full"]).unwrap();
    let program = Program::from_text("method main()\ncall dump()").unwrap();
    Vm::builder().tier(Tier::Warm).build(&program).unwrap().call("main", &[]).unwrap();

    let dump = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(std::fs::read_to_string(dump).unwrap().contains("<pass name=\"regalloc\""));
    assert_eq!(log::max_level(), log::LevelFilter::Off);
    assert!(log::set_logger(&Silent).is_ok());
}
