//! The store's format: the envelope, the JSON in it, and the names of entries.

#[path = "../../src/store/envelope.rs"]
mod envelope;
#[path = "../../src/store/hint.rs"]
mod hint;
#[path = "../../src/store/listing.rs"]
mod listing;
#[path = "../../src/store/wire.rs"]
mod wire;

use serde_json::value::RawValue;

/// Stands in for the real store, and holds one name.
pub struct Store {
    backend: Backend,
}

struct Backend(String);

impl Backend {
    fn list(&self, _folder: &str) -> Result<Vec<String>, String> {
        Ok(vec![self.0.clone()])
    }

    fn delete(&self, _path: &str) -> Result<(), String> {
        Ok(())
    }
}

pub fn envelope(bytes: &[u8]) {
    let text = String::from_utf8_lossy(&envelope::open(bytes).unwrap_or(bytes.to_vec())).into_owned();
    let opened = envelope::open(&envelope::close(&text).unwrap()).unwrap();
    assert_eq!(serde_json::from_slice::<String>(&opened).unwrap(), text);
}

pub fn object(bytes: &[u8]) {
    let decode = |body| wire::Decoder::default().decode(body);
    let Ok(object) = serde_json::from_slice::<wire::Object<&RawValue>>(bytes) else { return };
    let Ok(Some(content)) = decode(object.body) else { return };
    let written = serde_json::to_string(&wire::encode(&content).unwrap()).unwrap();
    assert_eq!(decode(serde_json::from_str(&written).unwrap()), Ok(Some(content)));
}

pub fn name(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let segment = listing::path(&[text]);
    assert!(!segment.contains(['/', '\\', '.']));
    assert_eq!(listing::unescape(&segment), text);

    let entries = |path: String| -> Vec<_> {
        let listings = Store { backend: Backend(path) }.listings().unwrap();
        listings.into_iter().map(|listing| (listing.workspace, listing.entries[0].clone())).collect()
    };
    for (workspace, entry) in entries(text.to_owned()) {
        assert_eq!(entries(entry.path(&workspace)), [(workspace, entry)]);
    }
}
