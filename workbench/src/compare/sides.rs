//! The two sides of a comparison, and the order in which they run.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    /// The baseline: without the options, or the other build.
    Without,
    With,
}

impl Side {
    /// The side that is to go first in a pair. With a coin for each pair, whatever disturbs the runs is as likely to
    /// favour one side as the other. If the sides took turns, something periodic on the machine could keep step with one.
    pub fn at_random(coin: &mut fastrand::Rng) -> Side {
        if coin.bool() { Side::With } else { Side::Without }
    }
}

/// Something of which each side has its own.
#[derive(Clone, Copy, Serialize)]
pub struct Sides<T> {
    pub without: T,
    pub with: T,
}

impl<T> Sides<T> {
    /// Runs both sides once.
    pub fn in_order<E>(first: Side, mut run: impl FnMut(Side) -> Result<T, E>) -> Result<Sides<T>, E> {
        match first {
            Side::Without => {
                let without = run(Side::Without)?;
                let with = run(Side::With)?;
                Ok(Sides { without, with })
            }
            Side::With => {
                let with = run(Side::With)?;
                let without = run(Side::Without)?;
                Ok(Sides { without, with })
            }
        }
    }

    pub fn map<U>(&self, part: impl Fn(&T) -> U) -> Sides<U> {
        Sides { without: part(&self.without), with: part(&self.with) }
    }
}
