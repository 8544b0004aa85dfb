//! A place in the search, and the search itself.

use anyhow::bail;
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

/// The least number in `right + 1..=wrong` that `is_wrong`, or at any rate one whose predecessor is not.
pub fn boundary(mut right: u32, mut wrong: u32, is_wrong: impl Fn(u32) -> anyhow::Result<bool>) -> anyhow::Result<u32> {
    while wrong - right > 1 {
        let middle = right.midpoint(wrong);
        if is_wrong(middle)? {
            wrong = middle;
        } else {
            right = middle;
        }
    }
    Ok(wrong)
}

/// The same, when all that is known is that zero is right: the limit grows until it is wrong.
pub fn boundary_above_zero(is_wrong: impl Fn(u32) -> anyhow::Result<bool>) -> anyhow::Result<u32> {
    let mut right = 0;
    let mut limit: u32 = 4;
    while !is_wrong(limit)? {
        let Some(higher) = limit.checked_mul(4) else { bail!("the run is not deterministic: it went wrong only once") };
        right = limit;
        limit = higher;
    }
    boundary(right, limit, is_wrong)
}
