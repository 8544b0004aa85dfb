//! Stops the build on a system that Reprise does not run on. `Cargo.toml` asks for no dependency there, so this comes
//! first.

const ELSEWHERE: &str = "\
Reprise runs on Linux with glibc, on x86-64 and on 64-bit Arm. Any Linux VM or container will do:
  - on Windows, run `wsl --install`, and install Rust inside that;
  - on macOS or anywhere else, run `docker run -it -v \"$PWD\":/reprise -w /reprise rust` in this folder.";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has =
        |key: &str, value: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|found| found == value);
    let is_linux = has("OS", "linux") && has("ENV", "gnu");
    let is_known_cpu = has("ARCH", "x86_64") || has("ARCH", "aarch64");
    if is_linux && is_known_cpu && has("POINTER_WIDTH", "64") && has("ENDIAN", "little") {
        return;
    }
    println!("cargo::error=this build is for {}.", std::env::var("TARGET").unwrap_or_default());
    for line in ELSEWHERE.lines() {
        println!("cargo::error={line}");
    }
}
