//! Makes the methods of an instruction from the description of its shape. Each method is one `match`, with an arm for
//! each shape, as one would write it by hand. The descriptions are in `inst`.

use crate::TagId;

/// A field of an instruction that holds some `T`s: one, perhaps one, or a list.
pub(crate) trait Field<T> {
    fn all(&self) -> &[T];
    fn all_mut(&mut self) -> &mut [T];
}

impl<T> Field<T> for T {
    fn all(&self) -> &[T] {
        std::slice::from_ref(self)
    }

    fn all_mut(&mut self) -> &mut [T] {
        std::slice::from_mut(self)
    }
}

impl<T> Field<T> for Option<T> {
    fn all(&self) -> &[T] {
        self.as_slice()
    }

    fn all_mut(&mut self) -> &mut [T] {
        self.as_mut_slice()
    }
}

impl<T> Field<T> for [T] {
    fn all(&self) -> &[T] {
        self
    }

    fn all_mut(&mut self) -> &mut [T] {
        self
    }
}

/// A field that holds the numbers of some items. To read them, take them from a copy.
pub(crate) trait Numbers: Copy {
    fn numbers(&mut self) -> impl Iterator<Item = &mut u32>;
}

impl Numbers for u32 {
    fn numbers(&mut self) -> impl Iterator<Item = &mut u32> {
        std::iter::once(self)
    }
}

impl Numbers for [u32; 2] {
    fn numbers(&mut self) -> impl Iterator<Item = &mut u32> {
        self.iter_mut()
    }
}

impl Numbers for Option<TagId> {
    fn numbers(&mut self) -> impl Iterator<Item = &mut u32> {
        self.iter_mut().map(|tag| &mut tag.0)
    }
}

/// The first of some expressions. The last one is the default, for a line that a description leaves out.
macro_rules! first {
    ($first:expr $(, $others:expr)*) => {
        $first
    };
}

macro_rules! describe {
    (|$scope:ident| $($shape:pat => {
        mnemonic: $mnemonic:expr,
        effects: $effects:expr,
        $(items: $items:expr => $spaces:expr,)?
        $(results: $results:expr => $result_types:expr,)?
        $(operands: $operands:expr => $operand_types:expr,)*
        $(offset: $offset:expr,)?
        $(targets: $targets:expr,)?
        $(handler: $handler:expr,)?
        $(falls_through: $falls_through:expr,)?
        $(may_make_nan: $may_make_nan:expr,)?
        $(listed: $listed:expr,)?
        $(blanks: $blanks:expr,)?
    })*) => {
        #[allow(unused_variables)]
        impl Inst {
            pub fn mnemonic(&self) -> &'static str {
                match self { $($shape => $mnemonic,)* }
            }

            #[inline]
            pub fn effects(&self) -> Effects {
                match self { $($shape => $effects,)* }
            }

            /// Visits each method, global, table and so on that it names, in the order of the text.
            #[inline]
            pub fn for_each_item(&self, mut visit: impl FnMut(Space, u32)) {
                match self { $($shape => {$(
                    for (&space, &mut number) in $spaces.iter().zip({ $items }.numbers()) {
                        visit(space, number);
                    }
                )?})* }
            }

            pub fn items_mut(&mut self) -> Vec<(Space, &mut u32)> {
                match self { $($shape => first!($($spaces.iter().copied().zip($items.numbers()).collect(),)? vec![]),)* }
            }

            /// The registers that it writes, after it has read all its operands. On the way to a handler it writes none.
            #[inline]
            pub fn defs(&self) -> &[Reg] {
                match self { $($shape => first!($($results.all(),)? &[]),)* }
            }

            pub fn defs_mut(&mut self) -> &mut [Reg] {
                match self { $($shape => first!($($results.all_mut(),)? &mut []),)* }
            }

            /// Visits every operand, in the order of the text.
            #[inline]
            pub fn for_each_operand(&self, mut visit: impl FnMut(Operand)) {
                match self { $($shape => {$(
                    for &operand in $operands.all() {
                        visit(operand);
                    }
                )*})* }
            }

            pub fn operands_mut(&mut self) -> Vec<&mut Operand> {
                let mut operands = Vec::new();
                match self { $($shape => { $(operands.extend(Field::<Operand>::all_mut(&mut $operands));)* })* }
                operands
            }

            /// Visits all that the verifier checks. Types depend on items, so `visit` must stop at one that is missing.
            #[inline(always)]
            pub(crate) fn try_for_each_part<E>(
                &self,
                $scope: &Scope,
                mut visit: impl FnMut(Part) -> Result<(), E>,
            ) -> Result<(), E> {
                match self { $($shape => {
                    visit(Part::Effects($effects))?;
                    $(for (&space, &mut number) in $spaces.iter().zip({ $items }.numbers()) {
                        visit(Part::Item(space, number))?;
                    })?
                    $(visit(Part::Results($results.all(), $result_types.all()))?;)?
                    $(visit(Part::Operands($operands.all(), $operand_types.all()))?;)*
                    $(visit(Part::Targets($targets.all()))?;)?
                    $(visit(Part::Targets($handler.all()))?;)?
                })* }
                Ok(())
            }

            /// If its first operand is an address: the constant that is added to that.
            pub fn offset(&self) -> Option<u32> {
                match self { $($shape => first!($(Some($offset),)? None),)* }
            }

            pub fn offset_mut(&mut self) -> Option<&mut u32> {
                match self { $($shape => first!($(Some(&mut $offset),)? None),)* }
            }

            /// Where it may branch to, or its handler.
            #[inline]
            pub fn targets(&self) -> &[Bci] {
                match self { $($shape => first!($($targets.all(),)? $($handler.all(),)? &[]),)* }
            }

            pub fn targets_mut(&mut self) -> &mut [Bci] {
                match self { $($shape => first!($($targets.all_mut(),)? $($handler.all_mut(),)? &mut []),)* }
            }

            /// Where an exception that comes out of it goes, if that is within the method.
            #[inline]
            pub fn handler(&self) -> Option<Bci> {
                match self { $($shape => first!($($handler.all().first().copied(),)? None),)* }
            }

            /// Does nothing to an instruction that cannot throw.
            pub fn set_handler(&mut self, handler: Option<Bci>) {
                if self.effects().may_throw {
                    match self { $($shape => { $($handler = handler.into();)? })* }
                }
            }

            /// Whether control may go on to the next instruction.
            #[inline]
            pub fn falls_through(&self) -> bool {
                match self { $($shape => first!($($falls_through,)? true),)* }
            }

            /// The register in which it may leave a NaN that it has made.
            pub fn may_make_nan_in(&self) -> Option<Reg> {
                let may_make_nan = match self { $($shape => first!($($may_make_nan,)? false),)* };
                may_make_nan.then(|| self.defs()[0])
            }

            /// One, and one more for each entry of its lists. What it becomes in any tier is in proportion to this.
            #[inline]
            pub fn weight(&self) -> usize {
                1 + match self { $($shape => first!($($listed,)? 0),)* }
            }

            /// One instruction for each mnemonic that has the regular text. The parser fills in a copy.
            pub(crate) fn blanks() -> &'static [Inst] {
                static BLANKS: LazyLock<Vec<Inst>> = LazyLock::new(|| {
                    let mut blanks = Vec::new();
                    $($(blanks.extend($blanks);)?)*
                    blanks
                });
                &BLANKS
            }
        }
    };
}

pub(crate) use {describe, first};
