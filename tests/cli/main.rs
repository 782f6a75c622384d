//! Tests that run the real binary.

mod causes;
mod investigation;
mod properties;
mod reading;
mod rivals;
mod scenarios;
mod source;
mod support;
mod terminal;
