//! What a value is made of. The model says so where there is source, and otherwise a plan's references do.

mod trace;

mod evaluated;

mod build;

mod references;

pub use build::Graph;
pub use trace::{DEPENDS_ON, ImpureSource, Origin, REPETITION, REPLACE_TRIGGERED_BY, Trace};
