//! Tests that run the real binary.

mod backfill;
mod causes;
mod ci;
mod damage;
mod fix;
mod formats;
mod html;
mod investigation;
mod job;
mod layout;
mod lifetime;
mod limits;
mod ordinary_files;
mod planning;
mod policy;
mod properties;
mod reading;
mod rivals;
mod s3;
mod scenarios;
mod secrets;
mod source;
mod states;
mod store;
mod support;
mod terminal;
