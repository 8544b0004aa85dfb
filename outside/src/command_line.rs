//! The command line that a core holds, as it may be shown.

const FLAG: &str = "--env";

/// Ends the line before the first value of a variable. The kernel joins the words with spaces, and a value may hold
/// spaces too, so nothing tells where it ends.
pub fn without_secrets(line: &str) -> String {
    for (start, _) in line.match_indices(FLAG) {
        let Some(variable) = line[start + FLAG.len()..].strip_prefix([' ', '=']) else { continue };
        let word = variable.split(' ').next().unwrap_or_default();
        if let Some((name, _)) = word.split_once('=') {
            let before_name = &line[..line.len() - variable.len()];
            return format!("{before_name}{name}=...");
        }
    }
    line.into()
}
