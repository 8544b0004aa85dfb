//! A place in the search.

use reprise_harness::child::Setting;

/// A run with the first so many compilations, the last of which makes only its first so many rewrites.
#[derive(Clone, Copy)]
pub struct Limits {
    pub compilations: u32,
    pub rewrites: Option<u32>,
}

impl Limits {
    pub fn whole(compilations: u32) -> Limits {
        Limits { compilations, rewrites: None }
    }

    pub fn with_rewrites(self, rewrites: u32) -> Limits {
        Limits { rewrites: Some(rewrites), ..self }
    }

    pub fn settings(self) -> Vec<Setting> {
        let mut settings = vec![Setting::Sync, Setting::Options(format!("compile-limit={}", self.compilations))];
        if let Some(rewrites) = self.rewrites {
            settings.push(self.for_last(&format!("transform-limit={rewrites}")));
        }
        settings
    }

    /// The same run, with these options for its last compilation.
    pub fn settings_with(self, options: &str) -> Vec<Setting> {
        let mut settings = self.settings();
        settings.push(self.for_last(options));
        settings
    }

    fn for_last(self, options: &str) -> Setting {
        Setting::Options(format!("{options},compilation={}", self.compilations))
    }

    pub fn one_less(self) -> Limits {
        match self.rewrites {
            Some(rewrites @ 1..) => self.with_rewrites(rewrites - 1),
            Some(0) | None => Limits::whole(self.compilations - 1),
        }
    }
}
