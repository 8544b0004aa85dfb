//! Validates a module, and names the feature that puts a sound one outside our scope.

use super::unsupported;
use crate::Error;
use std::sync::Mutex;
use wasmparser::{BinaryReaderError, FuncValidatorAllocations, Parser, ValidPayload, Validator, WasmFeatures};

pub(super) const FEATURES: WasmFeatures = WasmFeatures::WASM2.difference(WasmFeatures::SIMD);

/// From this size on, a second thread saves more time than it takes to start.
const PARALLEL_BYTES: usize = 64 << 10;

pub(super) fn validate(bytes: &[u8]) -> Result<(), Error> {
    validate_with(bytes, FEATURES).map_err(|error| match missing_feature(bytes) {
        Some(feature) => unsupported(&format!("{feature} ({})", error.message())),
        None => error.into(),
    })
}

fn validate_with(bytes: &[u8], features: WasmFeatures) -> Result<(), BinaryReaderError> {
    let mut validator = Validator::new_with_features(features);
    let mut parser = Parser::new(0);
    parser.set_features(features);
    let mut bodies = Vec::new();
    for payload in parser.parse_all(bytes) {
        if let ValidPayload::Func(function, body) = validator.payload(&payload?)? {
            bodies.push((function, body));
        }
    }
    let bodies = Mutex::new(bodies.into_iter());
    let next = || bodies.lock().expect("taking a body cannot panic").next();
    let first_error = || {
        let mut allocations = FuncValidatorAllocations::default();
        std::iter::from_fn(next).find_map(|(function, body)| {
            let mut validator = function.into_validator(std::mem::take(&mut allocations));
            let error = validator.validate(&body).err();
            allocations = validator.into_allocations();
            error
        })
    };
    let errors = std::thread::scope(|scope| {
        let helper = (bytes.len() >= PARALLEL_BYTES).then(|| scope.spawn(first_error));
        [first_error(), helper.and_then(|helper| helper.join().expect("validation does not panic"))]
    });
    errors.into_iter().flatten().min_by_key(BinaryReaderError::offset).map_or(Ok(()), Err)
}

/// A feature that the module cannot do without, if it is valid once every feature is allowed.
fn missing_feature(bytes: &[u8]) -> Option<String> {
    const COMPONENT_HEADER: &[u8] = b"\0asm\x0d\0\x01\0";
    if bytes.starts_with(COMPONENT_HEADER) {
        return Some("components".into());
    }
    validate_with(bytes, WasmFeatures::all()).ok()?;
    let needed = |&(_, feature): &(&str, WasmFeatures)| validate_with(bytes, WasmFeatures::all() - feature).is_err();
    let (name, _) = (WasmFeatures::all() - FEATURES).iter_names().find(needed).unwrap_or(("LATER_PROPOSALS", FEATURES));
    Some(if matches!(name, "SIMD" | "GC") { name.to_owned() } else { name.to_lowercase().replace('_', " ") })
}
