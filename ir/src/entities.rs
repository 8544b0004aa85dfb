//! A newtype for each kind of index, and the flat array that it indexes.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// An index into a [`Table`].
pub trait Key: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! keys {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub(crate) u32);

        impl Key for $name {
            fn new(index: usize) -> $name {
                $name(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $prefix, self.0)
            }
        }
    )*};
}

keys! {
    /// A constant, a block's parameter, or an instruction's result. It is assigned once.
    Value "v",
    /// An instruction.
    Inst "inst",
    /// A basic block.
    Block "b",
    /// A frame state.
    State "state",
}

/// A `Vec` that only its own kind of key can index.
#[derive(Clone, Debug)]
pub struct Table<K, V> {
    items: Vec<V>,
    key: PhantomData<K>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Table<K, V> {
        Table { items: Vec::new(), key: PhantomData }
    }
}

impl<K: Key, V> Table<K, V> {
    pub(crate) fn push(&mut self, item: V) -> K {
        let key = self.next_key();
        self.items.push(item);
        key
    }

    pub(crate) fn next_key(&self) -> K {
        K::new(self.items.len())
    }

    /// A table with the same keys, and `initial` under each.
    pub(crate) fn parallel<T: Clone>(&self, initial: T) -> Table<K, T> {
        Table { items: vec![initial; self.items.len()], key: PhantomData }
    }
}

impl<K: Key, V> Index<K> for Table<K, V> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        &self.items[key.index()]
    }
}

impl<K: Key, V> IndexMut<K> for Table<K, V> {
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.items[key.index()]
    }
}
