//! A VM, and the builder that sets it up.

use crate::program::Program;
use reprise_bytecode::MethodId;
use reprise_vm::aot;
use reprise_vm::config::Config;
use reprise_vm::hosts::{Access, Folder, HostSignature, Hosts};
use reprise_vm::runtime::Runtime;
use reprise_vm::{Caller, Error, Held, HookSlot, Tier, Type, Value};
use std::path::Path;
use std::rc::Rc;

/// Sets up a [`Vm`].
pub struct Builder {
    config: Config,
    hosts: Hosts,
}

impl Default for Builder {
    fn default() -> Builder {
        let mut config = Config::default();
        // That would take the low addresses, which the host may need for something else.
        config.defaults.backend.fixed_context = false;
        Builder { config, hosts: Hosts::default() }
    }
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
        self.config.set(spec).map_err(Error::Usage)?;
        Ok(self)
    }

    /// Declares that hooks may be put in `slot`. Without this, code carries no test for them.
    pub fn hooks(mut self, slot: &HookSlot) -> Builder {
        self.config.hooks = Some(slot.clone());
        self
    }

    /// Stores compiled code in `folder` and loads what earlier runs stored there, as `--aot-cache` does.
    pub fn aot_cache(mut self, folder: impl AsRef<Path>) -> Result<Builder, Error> {
        self.config.aot_cache = Some(aot::Folder::open(folder.as_ref(), aot::DEFAULT_KIB)?);
        Ok(self)
    }

    /// Has the server on `socket` compile, as `--jit-server` does.
    pub fn jit_server(mut self, socket: impl AsRef<Path>) -> Builder {
        self.config.jit_server = Some(socket.as_ref().into());
        self
    }

    /// Lets a WASI program use the folder `host` under the name `guest`, as `--dir` does.
    pub fn dir(mut self, host: impl AsRef<Path>, guest: &str) -> Result<Builder, Error> {
        self.hosts.folders.push(Folder::open(host.as_ref(), guest.as_ref(), Access::ReadWrite)?);
        Ok(self)
    }

    /// As [`Builder::dir`], but the program can change nothing in it. Building fails if it is within a writable one.
    pub fn read_only_dir(mut self, host: impl AsRef<Path>, guest: &str) -> Result<Builder, Error> {
        self.hosts.folders.push(Folder::open(host.as_ref(), guest.as_ref(), Access::ReadOnly)?);
        Ok(self)
    }

    /// Adds a host function. In `.bc` text, an `import` without `from` has the module `reprise`.
    ///
    /// [`Type::Ref`] stands for any type of reference. One that the function is given is good until it returns.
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
        let signature = HostSignature { params: params.into(), results: results.into() };
        self.hosts.add(module, name, signature, Box::new(function));
        self
    }

    /// Links the program, and runs its start method and a WASI library's `_initialize`, if it has them.
    pub fn build(self, program: &Program) -> Result<Vm, Error> {
        let reprise_vm::Program { verified, name } = &program.0;
        let runtime = Runtime::new(verified.clone(), name, self.config, self.hosts)?;
        runtime.start(verified.initialiser())?;
        Ok(Vm { runtime })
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
    ///
    /// A reference to an object among the results is good until the next call that is not given it as an argument.
    /// [`Vm::hold`] keeps it for longer.
    pub fn call(&mut self, name: &str, args: &[Value]) -> Result<Vec<Value>, Error> {
        self.runtime.call(self.find(name)?, args)
    }

    /// As [`Vm::call`], for a reference to a method.
    pub fn call_ref(&mut self, method: Value, args: &[Value]) -> Result<Vec<Value>, Error> {
        self.runtime.call_ref(method, args)
    }

    /// A reference to the method that has this name or is exported by it. It is good for as long as this VM lives.
    pub fn method(&self, name: &str) -> Result<Value, Error> {
        Ok(self.runtime.reference_to(self.find(name)?))
    }

    /// Keeps a reference good across calls and collections. It fails for one that has expired, or is another VM's.
    pub fn hold(&self, value: Value) -> Result<Held, Error> {
        self.runtime.hold(value)
    }

    fn find(&self, name: &str) -> Result<MethodId, Error> {
        let method = self.runtime.engine.program.find_method(name);
        method.ok_or_else(|| Error::Usage(format!("there is no method `{name}`")))
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        self.runtime.announce_stop();
    }
}
