//! The catalogue, through the real binary: each entry fires, and its look-alikes do not.

mod data;
mod docs;
mod edges;
mod every_entry;
mod first_plan;
mod own_files;
mod workspace;
