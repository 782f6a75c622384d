//! Addresses and references.

use crate::snapshot::configuration::Reference;
use crate::snapshot::{Address, Key, split_traversal};

pub fn address(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let parts = |address: &Address| {
        (address.to_string(), address.modules.clone(), address.managed, address.local().to_owned(), address.key.clone())
    };
    // A state gives an address in parts, and the store reads it back from its text.
    let keyed = Address::new(Vec::new(), "managed", "t", "n", Some(Key::Name(text.to_owned())));
    for address in Address::parse(text).into_iter().chain([keyed]) {
        assert_eq!(Address::parse(address.as_str()).as_ref().map(parts), Some(parts(&address)));
    }
    if let Some(modules) = Address::parse_modules(text) {
        let inside = Address::new(modules, "managed", "t", "n", None);
        assert_eq!(Address::parse(inside.as_str()).as_ref().map(parts), Some(parts(&inside)));
    }
}

pub fn reference(bytes: &[u8]) {
    let Some(steps) = str::from_utf8(bytes).ok().and_then(split_traversal) else { return };
    let written = steps.iter().map(ToString::to_string).collect::<Vec<_>>().join(".");
    assert_eq!(split_traversal(&written).as_ref(), Some(&steps));
    let reference = Reference::from_steps(&steps);
    let stored = serde_json::to_string(&reference).unwrap();
    assert_eq!(serde_json::from_str::<Option<Reference>>(&stored).unwrap(), reference);
}
