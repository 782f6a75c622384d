//! The catalogue, through the real binary: each entry fires, and its look-alikes do not.

mod data;
mod docs;
mod edges;
mod every_entry;
mod first_plan;
mod imports;
mod own_files;
mod providers;
mod schemas;
mod workspace;
