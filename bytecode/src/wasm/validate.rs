//! Validates a module.

use super::scope::{self, FEATURES, WITHOUT_OBJECTS};
use crate::{Error, References};
use std::sync::Mutex;
use wasmparser::{
    BinaryReaderError, FuncToValidate, FuncValidatorAllocations, FunctionBody, Parser, ValidPayload, Validator,
    ValidatorResources, WasmFeatures,
};

/// From this size on, a second thread saves more time than it takes to start.
const PARALLEL_BYTES: usize = 64 << 10;

/// Also tells which references the module needs.
pub(super) fn validate(bytes: &[u8]) -> Result<References, Error> {
    if Parser::is_component(bytes) {
        return Err(scope::COMPONENTS.refusal());
    }
    if validate_with(bytes, WITHOUT_OBJECTS).is_ok() {
        return Ok(References::Exceptions);
    }
    let Err(error) = validate_with(bytes, FEATURES) else { return Ok(References::All) };
    match scope::missing_feature(|features| validate_with(bytes, features).is_ok()) {
        Some(feature) => Err(feature.refusal()),
        None => Err(error.into()),
    }
}

/// Why a module is not valid without GC and typed references, if it is not. Those have lifted some other rules too.
pub fn objection_without_objects(bytes: &[u8]) -> Option<String> {
    validate_with(bytes, WITHOUT_OBJECTS).err().map(|error| error.message().into())
}

type Body<'a> = (FuncToValidate<ValidatorResources>, FunctionBody<'a>);

/// The bodies that no thread has taken yet.
type Queue<'a> = Mutex<std::vec::IntoIter<Body<'a>>>;

/// Returns the bodies, which are still to be validated.
pub(super) fn validate_sections(bytes: &[u8], features: WasmFeatures) -> Result<Vec<Body<'_>>, BinaryReaderError> {
    let mut validator = Validator::new_with_features(features);
    let mut parser = Parser::new(0);
    parser.set_features(features);
    let mut bodies = Vec::new();
    for payload in parser.parse_all(bytes) {
        if let ValidPayload::Func(function, body) = validator.payload(&payload?)? {
            bodies.push((function, body));
        }
    }
    Ok(bodies)
}

fn validate_with(bytes: &[u8], features: WasmFeatures) -> Result<(), BinaryReaderError> {
    let queue = Mutex::new(validate_sections(bytes, features)?.into_iter());
    if bytes.len() < PARALLEL_BYTES {
        return validate_bodies(&queue);
    }
    std::thread::scope(|threads| {
        let helper = threads.spawn(|| validate_bodies(&queue));
        let ours = validate_bodies(&queue);
        let theirs = helper.join().expect("validation does not panic");
        // The earlier error, so that the message does not depend on timing.
        match (ours, theirs) {
            (Err(ours), Err(theirs)) => Err(std::cmp::min_by_key(ours, theirs, BinaryReaderError::offset)),
            (ours, theirs) => ours.and(theirs),
        }
    })
}

fn validate_bodies(queue: &Queue) -> Result<(), BinaryReaderError> {
    let mut allocations = FuncValidatorAllocations::default();
    loop {
        let next = queue.lock().expect("taking a body cannot panic").next();
        let Some((function, body)) = next else { return Ok(()) };
        let mut validator = function.into_validator(allocations);
        validator.validate(&body)?;
        allocations = validator.into_allocations();
    }
}
