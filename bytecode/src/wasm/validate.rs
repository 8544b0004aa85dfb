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

/// Returns what `read_sections` makes of a valid module. That is told which references the module needs. It is called
/// once all but the bodies are known to be valid, while a second thread begins on those, and it may be called twice.
pub(super) fn validate<T>(bytes: &[u8], read_sections: impl Fn(References) -> Result<T, Error>) -> Result<T, Error> {
    if Parser::is_component(bytes) {
        return Err(scope::COMPONENTS.refusal());
    }
    if let Ok(read) = validate_beside(bytes, WITHOUT_OBJECTS, || read_sections(References::Exceptions)) {
        return read;
    }
    let error = match validate_beside(bytes, FEATURES, || read_sections(References::All)) {
        Ok(read) => return read,
        Err(error) => error,
    };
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
    validate_beside(bytes, features, || ())
}

fn validate_beside<T>(
    bytes: &[u8],
    features: WasmFeatures,
    other_work: impl FnOnce() -> T,
) -> Result<T, BinaryReaderError> {
    let queue = Mutex::new(validate_sections(bytes, features)?.into_iter());
    if bytes.len() < PARALLEL_BYTES {
        validate_bodies(&queue)?;
        return Ok(other_work());
    }
    std::thread::scope(|threads| {
        let helper = threads.spawn(|| validate_bodies(&queue));
        let result = other_work();
        let ours = validate_bodies(&queue);
        let theirs = helper.join().expect("validation does not panic");
        // The earlier error, so that the message does not depend on timing.
        match (ours, theirs) {
            (Err(ours), Err(theirs)) => Err(std::cmp::min_by_key(ours, theirs, BinaryReaderError::offset)),
            (Err(error), Ok(())) | (Ok(()), Err(error)) => Err(error),
            (Ok(()), Ok(())) => Ok(result),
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
