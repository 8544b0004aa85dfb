//! How names are shown.

use std::borrow::Cow;

/// A Rust or C++ symbol as its author wrote it. Any other name is returned as it is.
pub fn demangle(name: &str) -> Cow<'_, str> {
    if !name.starts_with("_Z") && !name.starts_with("_R") {
        return name.into();
    }
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        return format!("{rust:#}").into();
    }
    let cpp = cpp_demangle::Symbol::new(name).ok().and_then(|symbol| symbol.demangle().ok());
    cpp.map_or(name.into(), Cow::from)
}

/// Text that is safe on one line of a terminal: control characters become their pictures, as in `␛`.
pub fn printable(text: &str) -> String {
    let picture = |c: char| if c < ' ' { char::from_u32(0x2400 + c as u32) } else { None };
    text.chars().map(|c| if c.is_control() { picture(c).unwrap_or(char::REPLACEMENT_CHARACTER) } else { c }).collect()
}

/// `; did you mean X?` for the name that is most like `word`, or nothing if none is.
pub fn suggestion<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    const LONGEST: usize = 100;
    let word = word.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let last_part = name.rsplit(['.', ':']).next().unwrap_or(&name);
        strsim::jaro_winkler(&word, &name).max(0.99 * strsim::jaro_winkler(&word, last_part))
    };
    let names = names.into_iter().filter(|name| word.len().max(name.len()) <= LONGEST);
    let best = names.map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)));
    best.filter(|&(likeness, _)| likeness > 0.8)
        .map(|(_, name)| format!("; did you mean `{}`?", printable(name)))
        .unwrap_or_default()
}
