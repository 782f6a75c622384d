//! The four laws of the diagnosis, as properties of the real binary over simulated histories.
//!
//! `plots` writes a script from a seed, `model` plays it, `files` records it and `analysis` runs tfflap on the files.
//! `evidence` says what those files prove. `LAWS_SEEDS=5000..9000` tries other seeds, and `LAWS_KEEP=DIR` keeps the
//! files.

mod analysis;
mod evidence;
mod files;
mod history;
mod model;
mod never_loud;
mod never_silent;
mod not_seen;
mod plots;
mod printed;
mod same_story;
mod tally;
