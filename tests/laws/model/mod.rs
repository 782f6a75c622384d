//! A small Terraform and the API behind it.

pub mod api;
pub mod config;
pub mod terraform;

/// The attributes of an object, in the API or in a state.
pub type Object = std::collections::BTreeMap<&'static str, serde_json::Value>;

// The attributes have these names inside the model. `files` gives them a provider's names.
pub const ID: &str = "id";
pub const NAME: &str = "name";
/// A scalar that the configuration sets.
pub const VALUE: &str = "value";
/// A set that the configuration gives whole.
pub const MEMBERS: &str = "members";
/// The id of the object that a membership adds its value to.
pub const PARENT: &str = "parent";
/// Computed by the API.
pub const REVISION: &str = "revision";
