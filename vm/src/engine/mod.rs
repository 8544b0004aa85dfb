//! The runtime tells the [`Engine`] what has happened, the engine asks the policy, and compile threads do what comes of
//! that. Only baseline bodies are made on the application thread itself. Begin with `tiering`.
//!
//! ```text
//!   application thread                        | compile threads
//!                                             |
//!   runtime --tick, failed guard--> Engine ---+-> Queue --> Compiler
//!      ^                              |       |               1. Requests freezes a request
//!      |                            Policy    |               2. reprise_jit::compile, or the JIT server
//!      |                                      |               3. Installer puts the body in the CodeCache,
//!      +------ the next call ---- the cell <--+------------------ and its address in the method's cell
//!                                             |               4. Stored writes it to the AOT cache
//! ```

mod code_cache;
mod compiler;
mod heat;
mod history;
mod installer;
mod journal;
mod meter;
mod method;
mod narrator;
mod policy;
mod profiles;
mod queue;
mod refusal;
mod requests;
mod shared;
mod stats;
mod stored;
mod threads;
mod tiering;
mod trace_jit;

pub(crate) use journal::FailedGuard;
pub(crate) use meter::Admission;
pub use shared::Shared;
pub use stats::Stats;

use crate::config::Config;
use crate::injection::{Lock, Locks};
use crate::mappings;
use crate::space::{NoRoom, Space};
use code_cache::{CodeCache, ProgramIs};
use compiler::Compiler;
use installer::{Installer, thunk_of};
use reprise_abi::{Image, Span, arch};
use reprise_bytecode::{MethodId, Program};
use reprise_jit::fault::Place;
use reprise_stack::{Catalog, log, sampler};
use requests::Requests;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use stored::Stored;
use threads::CompileThreads;

/// In KiB. The catalog sets room aside for a record for each page.
const LARGEST_CODE_CACHE: u32 = 4 << 20;

/// The application thread's side of tiering. It also gives access to all that is [`Shared`].
pub struct Engine {
    shared: Arc<Shared>,
    compiler: Arc<Compiler>,
    threads: CompileThreads,
}

impl std::ops::Deref for Engine {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

/// Its card table and its spaces, and the closed parts between them. Each large array may add two.
const MAPPINGS_OF_A_HEAP: usize = 12;

/// Why an engine cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    NoRoom(#[from] NoRoom),
    #[error(transparent)]
    Mappings(#[from] mappings::TooMany),
    #[error(transparent)]
    CodeCache(#[from] code_cache::Error),
    #[error("this kernel refuses `membarrier`, without which no new code can run here: {0}")]
    NewCode(std::io::Error),
    #[error("cannot use the AOT cache: {0}")]
    AotCache(std::io::Error),
}

impl Engine {
    /// The error for a heap that cannot be reserved.
    pub(crate) fn no_room(&self, cause: std::io::Error) -> NoRoom {
        let tuning = &self.config.tuning;
        let code_bytes = u64::from(tuning.code_cache.min(LARGEST_CODE_CACHE)) << 10;
        NoRoom::new(self.program.declarations(), u64::from(tuning.stack) << 10, code_bytes, cause)
    }

    /// `source` names the program's file.
    pub fn new(program: Arc<Program>, source: String, config: Config) -> Result<Engine, Error> {
        let declarations = program.declarations();
        let stack_bytes = u64::from(config.tuning.stack) << 10;
        let thunks: Vec<_> = Space::slots(declarations).map(arch::thunk).collect();
        let thunk_bytes = size_of_val(&thunks[..]) as u64;
        let code_bytes = thunk_bytes + (u64::from(config.tuning.code_cache.min(LARGEST_CODE_CACHE)) << 10);

        crate::arch::prepare_for_new_code().map_err(Error::NewCode)?;
        let of_heap = if declarations.classes.is_empty() { 0 } else { MAPPINGS_OF_A_HEAP };
        mappings::claim(Space::MAPPINGS + CodeCache::mappings() + of_heap)?;
        let no_room = |cause| NoRoom::new(declarations, stack_bytes, code_bytes, cause);
        let wants_fixed_context = config.defaults.backend.fixed_context;
        let space = Arc::new(Space::new(declarations, stack_bytes, wants_fixed_context).map_err(no_room)?);
        let mut code_cache = CodeCache::new(code_bytes).map_err(no_room)?;
        if let Some(hooks) = &config.hooks {
            hooks.watch(&space);
        }

        // Until a method has a body, its cell leads to a thunk, and so into the runtime.
        let thunk_code = code_cache.add(thunks.as_flattened(), ProgramIs::Paused)?;
        crate::arch::show_new_code_to_all_threads();
        for slot in Space::slots(declarations) {
            space.cell(slot).entry.store(thunk_of(slot, thunk_code), Relaxed);
        }

        let image = image(&space, thunk_code);
        let most_bodies = code_cache.room_for_bodies();
        let most_events = u64::from(config.tuning.log_size).min(log::MOST_RECORDS) as usize;
        let catalog = Catalog::new(program.clone(), source, config.defaults.clone(), image, most_bodies, most_events);
        let shared = Arc::new(Shared::new(config, program, space, catalog));
        let requests = Requests::new(shared.clone());
        let installer = Installer::new(shared.clone(), code_cache, thunk_code);
        let stored = Stored::open(&shared, &requests).map_err(Error::AotCache)?;
        let compiler = Arc::new(Compiler::new(shared.clone(), requests, installer, stored));
        let weak = Arc::downgrade(&compiler);
        shared.catalog.refresh.get_or_init(|| Box::new(move |request| weak.upgrade()?.refresh(request)));
        Ok(Engine { shared, threads: CompileThreads::new(compiler.clone()), compiler })
    }

    /// Tells the injector where the application thread is.
    pub(crate) fn reach(&self, place: Place, method: MethodId) {
        self.injector.reach(place, method, self);
    }

    /// Waits for every queued compilation. If one crashes this never returns, and the process dies.
    pub fn drain(&self) {
        sampler::uncounted(|| self.threads.queue.drain());
    }

    /// The run is over.
    pub(crate) fn wind_up(&self) {
        if let Some(stored) = &self.compiler.stored {
            stored.store_unfinished();
        }
        self.narrator.catch_up();
        trace_jit::explain_silence(self);
    }
}

impl Locks for Engine {
    fn seize(&self, lock: Lock, method: MethodId) {
        match lock {
            Lock::Queue => self.threads.queue.seize(),
            Lock::CodeCache => self.compiler.installer.seize(),
            Lock::Method => std::mem::forget(self.known_method(method).map(|method| method.history())),
            Lock::Stderr => std::mem::forget(std::io::stderr().lock()),
        }
    }
}

impl Drop for Engine {
    /// Lets the compile threads end.
    fn drop(&mut self) {
        self.threads.queue.close();
    }
}

/// The addresses that the stack walker needs. The catalog fills in the rest.
fn image(space: &Space, thunks: Span) -> Image {
    Image {
        thunks,
        enter: arch::enter_code(),
        exit: arch::exit_code(),
        exit_returned: arch::exit_returned(),
        exit_by_jump: arch::exit_by_jump_code(),
        land: arch::land_code(),
        stack: space.stack,
        guard: space.guard,
        values: space.values,
        memory: space.memory,
        ..Image::default()
    }
}
