//! `verify-heap`: before a collection, checks every root and every reference in the heap, those of dead objects too.

use crate::bad_reference::{BadReference, Holder, Problem};
use crate::cards;
use crate::layout::{ANYWHERE, Layouts};
use crate::memory::Memory;
use crate::mutator::{Generation, Mutator};
use reprise_abi::heap::{Header, YOUNG_END, is_object};
use std::ops::Range;

/// The `spaces` and then the `large` arrays are in order of place.
pub fn verify(
    memory: &mut Memory,
    layouts: &Layouts,
    spaces: [Range<u32>; 2],
    large: Vec<Range<u32>>,
    mutator: &mut dyn Mutator,
) -> Result<(), BadReference> {
    let mut objects = Vec::new();
    for space in &spaces {
        list_objects(memory, layouts, space.clone(), &mut objects)?;
    }
    objects.extend(large.iter().map(|array| array.start));

    let problem_with = |reference: u32| {
        if !is_object(reference) || objects.binary_search(&reference).is_ok() {
            None
        } else if spaces.iter().chain(&large).any(|places| places.contains(&reference)) {
            Some(Problem::NoObject)
        } else {
            Some(Problem::Stale)
        }
    };

    mutator.visit_roots(Generation::Full, &mut |&mut reference| match problem_with(reference) {
        Some(problem) => Err(BadReference { problem, reference, holder: None }),
        None => Ok(()),
    })?;

    for &object in &objects {
        let layout = layouts.of(memory, object);
        for place in layout.places(memory, object, ANYWHERE) {
            let reference = memory.read(place);
            let mut problem = problem_with(reference);
            let is_old_to_young = object >= YOUNG_END && is_object(reference) && reference < YOUNG_END;
            if problem.is_none() && is_old_to_young && !cards::is_marked(memory, place) {
                problem = Some(Problem::MissedBarrier);
            }
            if let Some(problem) = problem {
                let holder = Holder { object, header: layout.header, offset: place - object };
                return Err(BadReference { problem, reference, holder: Some(holder) });
            }
        }
    }
    Ok(())
}

/// Each object must begin where the one before it ends.
fn list_objects(
    memory: &Memory,
    layouts: &Layouts,
    space: Range<u32>,
    objects: &mut Vec<u32>,
) -> Result<(), BadReference> {
    let mut object = space.start;
    while object < space.end {
        let bytes = layouts.get(Header(memory.read(object))).map(|layout| layout.bytes_of(memory, object));
        match bytes {
            Some(bytes) if bytes <= u64::from(space.end - object) => {
                objects.push(object);
                object += bytes as u32;
            }
            _ => return Err(BadReference { problem: Problem::NoObject, reference: object, holder: None }),
        }
    }
    Ok(())
}
