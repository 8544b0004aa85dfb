//! Why a method gets no body, and when the user hears of it.

use super::code_cache;
use super::history::{History, UntoldRefusal};
use super::method::Method;
use super::shared::Shared;
use crate::entrance::Entrance;
use reprise_abi::RefusalReason;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Compiler(#[from] reprise_jit::Error),
    #[error("its size of {size} is over `compile-size={limit}`")]
    TooLarge { size: usize, limit: u32 },
    #[error("no compile thread can be started: {0}")]
    NoThread(std::io::Error),
    #[error(transparent)]
    CodeCache(#[from] code_cache::Error),
    #[error("over `compile-limit`")]
    OverLimit,
    #[error("`--compile-only` leaves it out")]
    Excluded,
    #[error("compiling has ended")]
    Ended,
    #[error("the compiler crashed")]
    Crashed,
}

impl Refusal {
    /// Whether every later compilation would be refused too.
    pub fn ends_compiling(&self) -> bool {
        matches!(self, Refusal::OverLimit | Refusal::CodeCache(code_cache::Error::Full | code_cache::Error::System(_)))
    }

    /// For the log of events, which holds no text.
    fn reason(&self) -> RefusalReason {
        match self {
            Refusal::Compiler(_) => RefusalReason::CompilerError,
            Refusal::TooLarge { .. } => RefusalReason::TooLarge,
            Refusal::NoThread(_) => RefusalReason::NoThread,
            Refusal::CodeCache(_) => RefusalReason::CodeCache,
            Refusal::OverLimit => RefusalReason::OverLimit,
            Refusal::Excluded => RefusalReason::Excluded,
            Refusal::Ended => RefusalReason::Ended,
            Refusal::Crashed => RefusalReason::Crashed,
        }
    }

    /// Whether it would come as a surprise. The others were asked for, or have been reported in their own way.
    fn is_news(&self) -> bool {
        match self {
            Refusal::Compiler(_) | Refusal::TooLarge { .. } | Refusal::NoThread(_) => true,
            Refusal::CodeCache(error) => !matches!(error, code_cache::Error::Full),
            Refusal::OverLimit | Refusal::Excluded | Refusal::Ended | Refusal::Crashed => false,
        }
    }
}

/// Leaves the method as it is for the rest of the run.
pub fn give_up(shared: &Shared, method: &Method, history: &mut History, refusal: &Refusal) {
    if history.given_up {
        return;
    }
    history.given_up = true;
    shared.note_refusal(method.id, refusal.reason());
    if refusal.is_news() {
        history.untold_refusal = Some(UntoldRefusal { reason: refusal.to_string(), heat: method.heat() });
        tell_if_it_matters(shared, method, history);
    }
}

/// Says why the method is slow, once, when it turns out to matter to the run.
pub fn tell_if_it_matters(shared: &Shared, method: &Method, history: &mut History) {
    let matters = |refusal: &mut UntoldRefusal| shared.policy().refusal_matters(method.heat() - refusal.heat);
    let Some(UntoldRefusal { reason, .. }) = history.untold_refusal.take_if(matters) else {
        return;
    };
    let fate = if history.has_body(Entrance::Call) { "is not compiled again" } else { "stays interpreted" };
    reprise_dump::say(format_args!("{} {fate}: {reason}", shared.name(method.id)));
}
