//! The sample programs and the small cases in `tests/cases`, through the runner that users have.

mod common;

use common::Sandbox;

#[test]
fn every_sample_prints_what_it_expects_in_every_tier() {
    let cases = 5 * common::samples().len();
    Sandbox::new().vm("test programs").exits(0).prints(&format!("{cases} passed, 0 failed, 0 skipped"));
}
