//! Tables of settings. One row gives a setting its field, its default, its name for `-O`, and its line in `vm options`.

use std::fmt::Display;
use std::str::FromStr;

/// One row of a table.
pub struct Setting {
    pub name: String,
    pub value: String,
    pub meaning: &'static str,
}

/// Declares a struct of settings, with `Default`, `set` and `settings`.
#[macro_export]
macro_rules! settings {
    ($(#[$doc:meta])* $table:ident { $(#[doc = $meaning:literal] $name:ident: $ty:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct $table {
            $(#[doc = $meaning] pub $name: $ty,)*
        }

        impl Default for $table {
            fn default() -> $table {
                $table { $($name: $default,)* }
            }
        }

        impl $table {
            /// With `_` where `-O` has `-`.
            pub const FIELDS: &[&str] = &[$(stringify!($name),)*];

            /// Returns `Ok(false)` if there is no such setting.
            pub fn set(&mut self, name: &str, value: &str) -> Result<bool, String> {
                match name.replace('-', "_").as_str() {
                    $(stringify!($name) => self.$name = $crate::settings::parse(name, value, $meaning)?,)*
                    _ => return Ok(false),
                }
                Ok(true)
            }

            pub fn settings(&self) -> Vec<$crate::settings::Setting> {
                vec![$($crate::settings::Setting {
                    name: stringify!($name).replace('_', "-"),
                    value: self.$name.to_string(),
                    meaning: $meaning.trim(),
                },)*]
            }
        }
    };
}

pub fn parse<T: FromStr<Err: Display>>(name: &str, value: &str, meaning: &str) -> Result<T, String> {
    value.parse().map_err(|error| format!("`{value}` is no value for `{name}` ({error}). {}", meaning.trim()))
}

/// A number from 0 to `MOST`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UpTo<const MOST: u32>(pub u32);

impl<const MOST: u32> FromStr for UpTo<MOST> {
    type Err = String;

    fn from_str(text: &str) -> Result<UpTo<MOST>, String> {
        match text.parse() {
            Ok(number) if number <= MOST => Ok(UpTo(number)),
            _ => Err(format!("expected a number from 0 to {MOST}")),
        }
    }
}

impl<const MOST: u32> Display for UpTo<MOST> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
