//! Which classes extend which, or which signatures.
//!
//! Types are numbered in *preorder*: each is followed at once by all its subtypes. So "is a `Shape`" means "has a
//! number from 1 to 4", and a cast takes the same two comparisons however deep the tree is.
//!
//! ```text
//!   0 Pen    1 Shape ------------.     5 Canvas
//!              |                 |
//!            2 Polygon         4 Circle
//!              |
//!            3 Square
//! ```

use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

/// A type past the end of its lists has neither a supertype nor subtypes. So it is empty in most programs.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Supertypes", into = "Supertypes")]
pub struct Hierarchy {
    supertypes: Supertypes,
    /// By type: the highest number among it and its subtypes.
    last_subtypes: Vec<u32>,
}

/// By type: the one that it extends.
pub type Supertypes = Vec<Option<u32>>;

impl TryFrom<Supertypes> for Hierarchy {
    type Error = &'static str;

    fn try_from(mut supertypes: Supertypes) -> Result<Hierarchy, &'static str> {
        while supertypes.pop_if(|last| last.is_none()).is_some() {}
        if preorder(&supertypes).is_none_or(|order| !order.into_iter().eq(0..supertypes.len())) {
            return Err("each type must be followed by its subtypes");
        }
        let mut last_subtypes: Vec<u32> = (0..supertypes.len() as u32).collect();
        for (sub, supertype) in supertypes.iter().enumerate().rev() {
            if let Some(supertype) = *supertype {
                last_subtypes[supertype as usize] = u32::max(last_subtypes[supertype as usize], last_subtypes[sub]);
            }
        }
        Ok(Hierarchy { supertypes, last_subtypes })
    }
}

impl From<Hierarchy> for Supertypes {
    fn from(hierarchy: Hierarchy) -> Supertypes {
        hierarchy.supertypes
    }
}

impl Hierarchy {
    /// Numbers types that come in any order in which a supertype is before its subtypes. Returns the hierarchy, and
    /// each type's number in it.
    pub fn number(supertypes: &[Option<u32>]) -> (Hierarchy, Vec<u32>) {
        let order = preorder(supertypes).expect("each supertype comes before its subtypes");
        let mut numbers = vec![0; order.len()];
        for (number, &ty) in (0..).zip(&order) {
            numbers[ty] = number;
        }
        let renumbered = order.iter().map(|&ty| supertypes[ty].map(|supertype| numbers[supertype as usize]));
        let hierarchy = Hierarchy::try_from(Vec::from_iter(renumbered)).expect("they are in preorder");
        (hierarchy, numbers)
    }

    pub fn supertype(&self, ty: u32) -> Option<u32> {
        self.supertypes.get(ty as usize).copied().flatten()
    }

    /// They begin with the type itself.
    pub fn subtypes(&self, ty: u32) -> RangeInclusive<u32> {
        ty..=self.last_subtypes.get(ty as usize).copied().unwrap_or(ty)
    }

    /// Each subtype with its supertype.
    pub fn links(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(&self.supertypes).filter_map(|(sub, &supertype)| Some((sub, supertype?)))
    }
}

/// Siblings keep their order. `None` if a type comes before its supertype.
fn preorder(supertypes: &[Option<u32>]) -> Option<Vec<usize>> {
    let mut subtypes = vec![Vec::new(); supertypes.len()];
    let mut pending = Vec::new();
    for (ty, &supertype) in supertypes.iter().enumerate().rev() {
        match supertype {
            Some(supertype) => subtypes[..ty].get_mut(supertype as usize)?.push(ty),
            None => pending.push(ty),
        }
    }
    let mut order = Vec::with_capacity(supertypes.len());
    while let Some(ty) = pending.pop() {
        order.push(ty);
        pending.append(&mut subtypes[ty]);
    }
    Some(order)
}
