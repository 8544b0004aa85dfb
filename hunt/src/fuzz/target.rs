//! What the user asked of every run. It has the last word over a variation.

use super::small::COMPILED;
use super::variation::Variation;
use reprise_bytecode::Pattern;
use reprise_harness::child::{EXACT_NANS, Launcher, Setting};
use reprise_vm::Tier;
use reprise_vm::config::Config;
use std::ffi::OsString;

pub struct FuzzTarget<'a> {
    pub launcher: &'a dyn Launcher,
    pub tier: Option<Tier>,
    /// Flags of `vm run`, without the tier.
    pub flags: Vec<String>,
    /// What those flags mean, and the values of their `-O`.
    pub config: Config,
    pub options: Vec<String>,
    /// The words after `vm` that start a worker for the same flags. The folder of its batch must follow.
    pub worker: Vec<OsString>,
}

impl FuzzTarget<'_> {
    /// The flags that a test must state to be run in this way.
    pub fn flags_for(&self, variation: &Variation) -> Vec<String> {
        let mut settings = variation.settings();
        if variation.is_small && self.config.compile_only.is_none() {
            settings.push(Setting::CompileOnly(COMPILED.into()));
        }
        [self.launcher.spell(&settings), self.flags.clone()].concat()
    }

    /// The screen knows only hot bodies of `m0`, with nothing planted or traced in them.
    pub fn allows_screen(&self) -> bool {
        self.tier.is_none_or(|tier| tier == Tier::Hot) && self.config.patterns().is_empty()
    }

    /// What those flags mean to a VM in this process.
    pub fn config_for(&self, variation: &Variation) -> Config {
        let mut config = self.config.clone();
        config.tier = variation.tier;
        config.sync = true;
        if variation.is_small {
            config.compile_only.get_or_insert_with(|| Pattern::new(COMPILED));
        }
        if variation.stress {
            config.enable_stress();
        }
        if let Some(pattern) = variation.traced() {
            config.trace_methods.get_or_insert_with(|| Pattern::new(pattern));
        }
        let ours = [&variation.shared, &variation.options, &variation.collector].into_iter().flatten();
        for spec in [EXACT_NANS].into_iter().chain(ours.chain(&self.options).map(String::as_str)) {
            config.set(spec).expect("ours are valid, and the user's have been checked");
        }
        config
    }
}
