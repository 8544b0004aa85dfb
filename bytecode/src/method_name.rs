//! A method's name, which reads like a `str`.
//!
//! Most are plain text. Names from DWARF take long to find, and most runs show none, so those are *late*: all of them
//! are looked up when the first is read.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct MethodName {
    /// For a late name, what the module calls the method without its DWARF.
    given: String,
    #[serde(skip)]
    late: Option<Late>,
}

#[derive(Clone)]
struct Late {
    names: Arc<LateNames>,
    index: usize,
}

struct LateNames {
    look_up: Box<dyn Fn() -> Vec<String> + Send + Sync + RefUnwindSafe + UnwindSafe>,
    found: OnceLock<Vec<String>>,
}

impl LateNames {
    /// No thread waits while another looks, since that one may have crashed.
    fn get(&self) -> &[String] {
        if let Some(found) = self.found.get() {
            return found;
        }
        let names = (self.look_up)();
        self.found.get_or_init(|| names)
    }
}

impl MethodName {
    /// Makes these names late. `look_up` gives a name for each.
    pub(crate) fn defer<'a>(
        names: impl Iterator<Item = &'a mut MethodName>,
        look_up: impl Fn() -> Vec<String> + Send + Sync + RefUnwindSafe + UnwindSafe + 'static,
    ) {
        let late = Arc::new(LateNames { look_up: Box::new(look_up), found: OnceLock::new() });
        for (index, name) in names.enumerate() {
            name.late = Some(Late { names: late.clone(), index });
        }
    }

    pub fn is_late(&self) -> bool {
        self.late.is_some()
    }

    /// Whether it can be read at no cost.
    pub fn is_known(&self) -> bool {
        self.late.as_ref().is_none_or(|late| late.names.found.get().is_some())
    }

    /// The name as far as it does not come from DWARF.
    pub fn given(&self) -> &str {
        &self.given
    }

    pub(crate) fn given_mut(&mut self) -> &mut String {
        &mut self.given
    }

    pub fn as_str(&self) -> &str {
        match &self.late {
            Some(Late { names, index }) => &names.get()[*index],
            None => &self.given,
        }
    }
}

impl Deref for MethodName {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl<T: Into<String>> From<T> for MethodName {
    fn from(name: T) -> MethodName {
        MethodName { given: name.into(), late: None }
    }
}

impl PartialEq for MethodName {
    fn eq(&self, other: &MethodName) -> bool {
        self.as_str() == other.as_str()
    }
}

impl PartialEq<&str> for MethodName {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for MethodName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for MethodName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
