//! Whether a change bears on who has access. This never makes a remedy safe: it only takes the patch away from one
//! that is unsafe, so it errs on the side of yes.

use crate::compare::Edit;
use crate::diagnosis::attribute::{Attributes, Role};
use crate::snapshot::Value;

/// Words in the name of what says who gets in, or guards the way.
const GUARDING: &str = "public publicly anonymous acl acls ingress egress firewall cidr cidrs allowlist whitelist \
    authorized allowed trusted privilege privileged privileges permission permissions principal principals admin \
    admins \
    superuser members roles grant grants policies scopes capabilities encrypted encryption ssl tls https mfa \
    visibility \
    protection";
const EVERYONE: [&str; 7] = ["0.0.0.0/0", "::/0", "allusers", "allauthenticatedusers", "public", "public-read", "*"];
/// Words in the name of a role or policy that allows nearly anything.
const ALL_POWERFUL: [&str; 4] = ["administrator", "fullaccess", "roles/owner", "cluster-admin"];

/// Whether leaving the live side in place may leave a door open.
pub fn may_be_opened(attributes: Attributes, edit: &Edit) -> bool {
    let has_word = |word: &str| edit.path.iter().any(|name| name.split('_').any(|own| own == word));
    let is_policy = has_word("policy") && (edit.inside_json().is_some() || edit.of_elements);
    let is_network = |leaf: &Value| leaf.text().and_then(crate::compare::network).is_some();
    let admits_a_network = has_word("source") && edit.removed.iter().any(|value| value.any_leaf(&mut { is_network }));
    attributes.role(&edit.path) != Role::Tags
        && !is_closed(edit)
        && (edit.path.iter().any(|name| is_guarding(name)) || is_policy || admits_a_network || is_wide_open(edit))
}

/// Whether the live side is a protection that is on, or an opening that is off.
fn is_closed(edit: &Edit) -> bool {
    let ([Value::Bool(is_on)], Some(name)) = (&edit.removed[..], edit.path.last()) else { return false };
    let has = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
    let protects = has(&["protection", "encrypted", "encryption", "mfa", "block", "restrict", "require", "enforce"]);
    let is_negated = has(&["disable", "disabled", "skip", "no", "bypass"]);
    !is_negated && if *is_on { protects } else { !protects && has(&["public", "publicly", "anonymous"]) }
}

/// Whether the live side lets in everybody, or allows everything, and the declared side does not.
pub fn is_wide_open(edit: &Edit) -> bool {
    fn holds_it(value: &Value) -> bool {
        value.any_leaf(&mut |leaf| match leaf.embedded_json() {
            Some(document) => holds_it(&document),
            None => leaf
                .text()
                .map(str::to_lowercase)
                .is_some_and(|text| EVERYONE.contains(&&*text) || ALL_POWERFUL.iter().any(|word| text.contains(word))),
        })
    }
    match edit.inside_json() {
        Some(inner) => inner.iter().any(is_wide_open),
        None => edit.removed.iter().any(holds_it) && !edit.added.iter().any(holds_it),
    }
}

/// Of an attribute or a resource type.
pub fn is_guarding(name: &str) -> bool {
    name.split(['_', '-', '.']).any(|word| GUARDING.split(' ').any(|known| known.eq_ignore_ascii_case(word)))
}
