//! The kinds of value that several commands take.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use reprise_harness::parallel::Threads;
use reprise_jit::Architecture;
use std::num::NonZeroUsize;
use std::str::FromStr;
use std::time::Duration;
use strum::{EnumMessage, VariantArray, VariantNames};

/// Reads a variant of `T`. The help lists the variants with their doc comments.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + EnumMessage + Into<&'static str> + FromStr<Err = strum::ParseError> + Copy + Send + Sync,
{
    let mut choices = Vec::new();
    for &variant in T::VARIANTS {
        let choice = PossibleValue::new(variant.into());
        choices.push(match variant.get_documentation() {
            Some(meaning) => choice.help(meaning),
            None => choice,
        });
    }
    PossibleValuesParser::new(choices).try_map(|name| name.parse::<T>())
}

/// Reads a time limit of one second or more.
pub fn seconds() -> impl TypedValueParser<Value = Duration> {
    clap::value_parser!(u32).range(1..).map(|seconds| Duration::from_secs(seconds.into()))
}

#[derive(clap::Args)]
pub struct Jobs {
    /// How many to run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Jobs {
    pub fn threads(&self) -> Threads {
        Threads::new(self.jobs)
    }
}

pub fn architecture() -> impl TypedValueParser<Value = Architecture> {
    PossibleValuesParser::new(Architecture::VARIANTS).try_map(|name| name.parse::<Architecture>())
}
