//! The API for programs that embed the VM. It is kept small, since all of it is promised to keep working.

use crate::aot::{self, Folder};
use crate::config::Config;
use crate::hosts::{Access, Folder as GivenFolder, Hosts};
use crate::runtime::Runtime;
use crate::{Caller, Error, HookSlot, Tier};
use reprise_bytecode::{Format, Signature, Type, Value, limits};
use reprise_dump::agent::{self, Settings};
use std::io::Read;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

/// A verified program. Any number of VMs may share it.
#[derive(Clone)]
pub struct Program {
    #[doc(hidden)]
    pub verified: Arc<reprise_bytecode::Program>,
    /// What messages call it.
    #[doc(hidden)]
    pub name: String,
}

impl Program {
    /// Reads a file: WebAssembly if it begins like a module or is named like one, and otherwise `.bc` text.
    pub fn load(path: impl AsRef<Path>) -> Result<Program, Error> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let by_name = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "wasm" => Format::Wasm,
            Some(extension) if extension == "wat" => Format::Wat,
            _ => Format::Bytecode,
        };
        let bytes = read(path).map_err(|error| Error::Load(format!("{name}: {error}")))?;
        let format = Format::of_module(&bytes).unwrap_or(by_name);
        Program::parse(bytes, format, name)
    }

    /// Reads `.bc` text.
    pub fn from_text(text: &str) -> Result<Program, Error> {
        Program::parse(text.into(), Format::Bytecode, "<text>".into())
    }

    /// Reads a binary WebAssembly module.
    pub fn from_wasm(bytes: &[u8]) -> Result<Program, Error> {
        Program::parse(bytes.into(), Format::Wasm, "<module>".into())
    }

    fn parse(bytes: Vec<u8>, format: Format, name: String) -> Result<Program, Error> {
        let (text, parsed) = match format {
            Format::Wasm => ("".into(), reprise_bytecode::wasm::import(bytes)),
            Format::Wat | Format::Bytecode => {
                let text = reprise_bytecode::decode(&bytes);
                let parse = if format == Format::Wat {
                    reprise_bytecode::wasm::import_text
                } else {
                    reprise_bytecode::text::parse
                };
                let parsed = parse(&text);
                (text, parsed)
            }
        };
        Ok(Program { verified: Arc::new(parsed.map_err(|error| Error::load(&name, &text, &error))?), name })
    }
}

/// Reads a program file, but not one that is over the limit.
pub fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let (file, limit) = (std::fs::File::open(path)?, limits::FILE_BYTES as u64);
    let (size, mut bytes) = (file.metadata()?.len(), Vec::new());
    bytes.reserve_exact(size.min(limit) as usize + 1);
    if size > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(std::io::Error::other(format!("the file is too large: the limit is {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// Sets up a [`Vm`].
#[derive(Default)]
pub struct Builder {
    config: Config,
    hosts: Hosts,
}

impl Builder {
    pub fn tier(mut self, tier: Tier) -> Builder {
        self.config.tier = tier;
        self
    }

    /// Makes the program wait for each compilation, so that runs repeat exactly.
    pub fn sync(mut self) -> Builder {
        self.config.sync = true;
        self
    }

    /// Forces OSR and deoptimisation at every chance, as `--stress` does.
    pub fn stress(mut self) -> Builder {
        self.config.enable_stress();
        self
    }

    /// Sets options as `--option` does, for instance `inline-depth=0,methods=Fib.*`.
    pub fn option(mut self, spec: &str) -> Result<Builder, Error> {
        self.config.set(spec).map(|()| self).map_err(Error::Usage)
    }

    /// Declares that hooks may be put in `slot`. Without this, code carries no test for them.
    pub fn hooks(mut self, slot: &HookSlot) -> Builder {
        self.config.hooks = Some(slot.clone());
        self
    }

    /// Stores compiled code in `folder` and loads what earlier runs stored there, as `--aot-cache` does.
    pub fn aot_cache(mut self, folder: impl AsRef<Path>) -> Result<Builder, Error> {
        self.config.aot_cache = Some(Folder::open(folder.as_ref(), aot::DEFAULT_KIB)?);
        Ok(self)
    }

    /// Has the server on `socket` compile, as `--jit-server` does.
    pub fn jit_server(mut self, socket: impl AsRef<Path>) -> Builder {
        self.config.jit_server = Some(socket.as_ref().into());
        self
    }

    /// Lets a WASI program use the folder `host` under the name `guest`, as `--dir` does.
    pub fn dir(mut self, host: impl AsRef<Path>, guest: &str) -> Result<Builder, Error> {
        self.hosts.folders.push(GivenFolder::open(host.as_ref(), guest.as_ref(), Access::ReadWrite)?);
        Ok(self)
    }

    /// As [`Builder::dir`], but the program can change nothing in it.
    pub fn read_only_dir(mut self, host: impl AsRef<Path>, guest: &str) -> Result<Builder, Error> {
        self.hosts.folders.push(GivenFolder::open(host.as_ref(), guest.as_ref(), Access::ReadOnly)?);
        Ok(self)
    }

    /// Adds a host function. In `.bc` text, an `import` without `from` has the module `reprise`.
    ///
    /// The function has at least 256 KiB of stack. An error from it ends the call; a panic in it is a crash.
    pub fn host(
        mut self,
        module: &str,
        name: &str,
        params: &[Type],
        results: &[Type],
        function: impl FnMut(&mut Caller, &[Value]) -> Result<Vec<Value>, Error> + 'static,
    ) -> Builder {
        self.hosts.add(module, name, Signature::new(params, results), Box::new(function));
        self
    }

    /// Links the program, and runs its start method and a WASI library's `_initialize`, if it has them.
    pub fn build(self, program: &Program) -> Result<Vm, Error> {
        let runtime = Runtime::new(program.verified.clone(), &program.name, self.config, self.hosts)?;
        runtime.start(program.verified.initialiser()).map(|()| Vm { runtime })
    }
}

/// One instance of a program, with its own memory and compiled code. It stays on the thread that built it.
pub struct Vm {
    runtime: Rc<Runtime>,
}

impl Vm {
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Calls the method that has this name or is exported by it. The VM can be used again after any error.
    pub fn call(&mut self, name: &str, args: &[Value]) -> Result<Vec<Value>, Error> {
        let method = self.runtime.engine.program.find_method(name);
        self.runtime.call(method.ok_or_else(|| Error::Usage(format!("there is no method `{name}`")))?, args)
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        self.runtime.announce_stop();
    }
}

/// Starts the dump agents of this process, or replaces them. Each of `specs` is as for `--dump`; with none, crashes
/// are dumped. Until this is called, a crash in the VM ends the process without a dump.
pub fn dump_agents(folder: impl AsRef<Path>, specs: &[&str]) -> Result<(), Error> {
    let settings =
        Settings { folder: folder.as_ref().into(), ..Settings::new(specs.iter().copied()).map_err(Error::Usage)? };
    agent::configure(settings).map_err(|error| Error::Load(format!("cannot start the dump agent: {error}")))
}
