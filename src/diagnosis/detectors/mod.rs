//! One file for each way in which a single resource fails to settle. Rivals are in [`super::conflict`].

pub mod alternating;
pub mod impure;
pub mod recurring;
mod shape;
pub mod states_only;
pub mod waiting;
