//! Tests that run the real binary.

mod causes;
mod fix;
mod formats;
mod html;
mod investigation;
mod job;
mod layout;
mod limits;
mod ordinary_files;
mod planning;
mod policy;
mod properties;
mod reading;
mod rivals;
mod scenarios;
mod secrets;
mod source;
mod states;
mod store;
mod support;
mod terminal;
