//! The arguments and the environment. The program gets each string with a zero at its end.

use super::call::Call;
use super::errno::Outcome;

fn total_bytes(strings: &[Vec<u8>]) -> usize {
    strings.iter().map(|string| string.len() + 1).sum()
}

pub fn sizes(strings: &[Vec<u8>], call: &mut Call) -> Outcome {
    let count = call.pointer(4)?;
    let bytes = call.pointer(4)?;
    call.put(count, strings.len() as u64);
    call.put(bytes, total_bytes(strings) as u64);
    Ok(())
}

pub fn get(strings: &[Vec<u8>], call: &mut Call) -> Outcome {
    let pointers = call.pointer(4 * strings.len())?;
    let place = call.pointer(total_bytes(strings))?;
    let mut text = Vec::new();
    for (pointer, string) in pointers.step_by(4).zip(strings) {
        call.put(pointer..pointer + 4, (place.start + text.len()) as u64);
        text.extend(string);
        text.push(0);
    }
    call.put_bytes(place, &text);
    Ok(())
}
