//! The sample programs and the small cases in `tests/cases`, through the runner that users have.

use crate::common::{self, Finished, Sandbox};

const OSR: &str = "OSR entries";
const DEOPT: &str = "deoptimisations";

impl Finished {
    fn was_stressed_by(self, transfers: &[&str]) {
        let report = self.prints("under stress: ").stdout;
        for transfer in transfers {
            assert!(report.contains(transfer) && !report.contains(&format!(" 0 {transfer}")), "{report}");
        }
    }
}

#[test]
fn every_sample_prints_what_it_expects_in_every_tier() {
    let cases = 5 * common::samples().len();
    Sandbox::new().vm("test programs").exits(0).prints(&format!("{cases} passed, 0 failed, 0 skipped"));
}

#[test]
fn every_case_passes_in_every_tier() {
    Sandbox::new().vm("test tests/cases").exits(0).prints(" passed, 0 failed, 0 skipped");
}

#[test]
fn all_of_them_pass_under_stress() {
    Sandbox::new().vm("test --stress --tier auto programs tests/cases").exits(0).was_stressed_by(&[OSR, DEOPT]);
}

#[test]
#[ignore = "needs the WebAssembly test suite, in the folder that WASM_SPEC names"]
fn the_webassembly_suite_passes_in_every_tier_and_under_stress() {
    passes_the_suite_in("WASM_SPEC", &[OSR, DEOPT], 100);
}

#[test]
#[ignore = "needs the WebAssembly 3.0 test suite, in the folder that WASM_3 names"]
fn the_webassembly_3_suite_passes_in_every_tier_and_under_stress() {
    // None of its loops goes round often enough for OSR.
    passes_the_suite_in("WASM_3", &[DEOPT], 100);
}

#[test]
#[ignore = "needs the test suite of WebAssembly GC, in the folder that WASM_GC names"]
fn the_webassembly_gc_suite_passes_in_every_tier_and_under_stress() {
    passes_the_suite_in("WASM_GC", &[DEOPT], 20);
}

/// Only what links modules may be skipped, and more than `passed_per_skipped` assertions must pass for each of those.
fn passes_the_suite_in(variable: &str, transfers: &[&str], passed_per_skipped: u32) {
    let suite =
        std::path::absolute(std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set"))).unwrap();
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(suite, sandbox.path("suite")).unwrap();
    sandbox.vm("test --stress --tier auto suite").exits(0).was_stressed_by(transfers);
    let report = sandbox.vm("test suite").exits(0).stdout;
    let totals: Vec<u32> = report.lines().last().unwrap().split(' ').filter_map(|word| word.parse().ok()).collect();
    assert!(matches!(totals[..], [passed, 0, skipped] if passed_per_skipped * skipped < passed), "{report}");
    for reason in report.lines().filter(|line| line.starts_with("skipped ")) {
        assert!(reason.ends_with(": linking modules"), "{report}");
    }
}

#[test]
fn every_sample_is_printed_in_a_form_that_reads_back_the_same() {
    let sandbox = Sandbox::new();
    for sample in common::samples().into_iter().chain(common::files_in("tests/formats")) {
        let printed = sandbox.vm(&format!("import {sample}")).exits(0).stdout;
        assert_eq!(sandbox.write("printed.bc", &printed).vm("import printed.bc").exits(0).stdout, printed);
        let [first, second] = [&sample, "printed.bc"].map(|file| sandbox.vm(&format!("run {file}")));
        assert_eq!((first.status, first.stdout), (second.status, second.stdout), "{sample}");
    }
}

#[test]
fn a_file_of_each_version_still_runs() {
    Sandbox::new()
        .vm("test tests/formats/version1.bc tests/formats/version2.bc tests/formats/version3.bc tests/formats/version4.bc")
        .exits(0)
        .prints("20 passed");
}
