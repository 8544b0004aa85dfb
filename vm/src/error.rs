//! How loading or running a program can end other than well.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use reprise_bytecode::{Location, printable};
use std::ops::Range;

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
    #[error("trap: {message}{}", indented(stack))]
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

    /// The place, the message and the marked line, for an error or a warning.
    /// `text` is the source that a location in the error refers to.
    pub fn report(file: &str, text: &str, error: &reprise_bytecode::Error) -> String {
        const LONGEST_MESSAGE: usize = 400;
        let message = printable(&error.message[..error.message.floor_char_boundary(LONGEST_MESSAGE)]);
        match &error.location {
            Location::Nowhere => format!("{file}: {message}"),
            Location::Binary(offset) => format!("{file}: {message} (at offset {offset:#x})"),
            Location::Text(span) => {
                let span = text.floor_char_boundary(span.start)..text.floor_char_boundary(span.end);
                report_in_text(file, text, span, &message)
            }
        }
    }
}

fn indented(stack: &[String]) -> String {
    stack.iter().map(|frame| format!("\n    {frame}")).collect()
}

/// Shows the line of the text in which the span begins, with the span marked.
fn report_in_text(file: &str, text: &str, span: Range<usize>, message: &str) -> String {
    const LINE_ENDS: [char; 2] = ['\n', '\r'];
    let start = text[..span.start].rfind(LINE_ENDS).map_or(0, |end| end + 1);
    let end = text[span.start..].find(LINE_ENDS).map_or(text.len(), |end| span.start + end);
    let before = &text[..start];
    let line = 1 + before.matches(LINE_ENDS).count() - before.matches("\r\n").count();
    let column = 1 + text[start..span.start].chars().count();
    let marked = AnnotationKind::Primary.span(span.start - start..span.end.min(end) - start);
    let snippet = Snippet::source(&text[start..end]).line_start(line).annotation(marked);
    let picture = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
    format!("{file}:{line}:{column}: {message}\n{picture}")
}
