//! Whether an outside change may open access, so that ignoring it would leave the door open.

use crate::compare::Edit;
use crate::diagnosis::attribute::{Attributes, Role};
use crate::snapshot::Value;

/// Words in the name of what says who gets in, or guards the way.
const GUARDING: [&str; 34] = [
    "public",
    "publicly",
    "anonymous",
    "acl",
    "acls",
    "ingress",
    "firewall",
    "cidr",
    "cidrs",
    "allowlist",
    "whitelist",
    "authorized",
    "privilege",
    "privileged",
    "privileges",
    "permission",
    "permissions",
    "principal",
    "principals",
    "admin",
    "admins",
    "superuser",
    "members",
    "roles",
    "grant",
    "grants",
    "encrypted",
    "encryption",
    "ssl",
    "tls",
    "https",
    "mfa",
    "visibility",
    "protection",
];
const EVERYONE: [&str; 6] = ["0.0.0.0/0", "::/0", "allusers", "allauthenticatedusers", "public", "public-read"];

/// It errs on the side of yes: the worst that follows is advice in place of a patch.
pub fn may_be_opened(attributes: Attributes, edit: &Edit) -> bool {
    let is_guard = edit.path.iter().any(|name| is_guarding(name));
    let is_everyone = &mut |leaf: &Value| leaf.text().is_some_and(|text| EVERYONE.contains(&&*text.to_lowercase()));
    let is_policy = edit.attribute().is_some_and(|name| name.ends_with("policy")) && edit.inside_json().is_some();
    attributes.role(&edit.path) != Role::Tags
        && (is_guard || is_policy || edit.removed.iter().any(|value| value.any_leaf(is_everyone)))
}

/// Of an attribute or a resource type.
pub fn is_guarding(name: &str) -> bool {
    name.split(['_', '-', '.']).any(|word| GUARDING.contains(&&*word.to_lowercase()))
}
