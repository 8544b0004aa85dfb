//! How loading or running a program can end other than well.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use reprise_bytecode::{Location, printable};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program cannot be read, verified or linked. The text is a whole report, with the source line if there is one.
    #[error("{0}")]
    Load(String),
    /// An option or a call is wrong.
    #[error("{0}")]
    Usage(String),
    /// The program's own error. The stack has a line for each frame, innermost first.
    #[error("trap: {message}{}", stack.iter().map(|frame| format!("\n    {frame}")).collect::<String>())]
    #[non_exhaustive]
    Trap { message: String, stack: Vec<String> },
    /// The program called `exit`.
    #[error("the program exited with status {0}")]
    Exit(i32),
    /// Nobody reads the program's output any more.
    #[error("the output was closed")]
    OutputClosed,
}

impl Error {
    /// For a host function to end the call with.
    pub fn trap(message: impl Into<String>) -> Error {
        Error::Trap { message: message.into(), stack: Vec::new() }
    }

    /// `text` is the source that a location in the error refers to.
    pub(crate) fn load(file: &str, text: &str, error: &reprise_bytecode::Error) -> Error {
        const LONGEST_MESSAGE: usize = 400;
        let message = printable(&error.message[..error.message.floor_char_boundary(LONGEST_MESSAGE)]);
        let span = match &error.location {
            Location::Nowhere => return Error::Load(format!("{file}: {message}")),
            Location::Binary(offset) => return Error::Load(format!("{file}: {message} (at offset {offset:#x})")),
            Location::Text(span) => text.floor_char_boundary(span.start)..text.floor_char_boundary(span.end),
        };
        let start = text[..span.start].rfind(['\n', '\r']).map_or(0, |end| end + 1);
        let end = text[span.start..].find(['\n', '\r']).map_or(text.len(), |end| span.start + end);
        let before = &text[..start];
        let line = 1 + before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        let column = 1 + text[start..span.start].chars().count();
        let marked = AnnotationKind::Primary.span(span.start - start..span.end.min(end) - start);
        let snippet = Snippet::source(&text[start..end]).line_start(line).annotation(marked);
        let excerpt = Renderer::plain().render(&[annotate_snippets::Group::with_level(Level::ERROR).element(snippet)]);
        Error::Load(format!("{file}:{line}:{column}: {message}\n{excerpt}"))
    }
}
