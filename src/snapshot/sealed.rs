//! Keyed digests: a secret can be compared, and cannot be printed.

use std::fmt;

use super::Value;

/// Stands for a scalar, sealed or not, whatever its letter case or outer white space.
pub type Token = u128;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sealed {
    /// Tells digests made with different keys apart.
    pub key_id: u32,
    pub exact: u128,
    pub token: Token,
    /// The value was `false` or `0`, which providers swap with null.
    pub zero: bool,
}

impl fmt::Debug for Sealed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("(sensitive)")
    }
}

#[derive(Clone)]
pub struct DigestKey {
    bytes: [u8; 32],
    id: u32,
}

impl DigestKey {
    pub fn from_secret(secret: &[u8]) -> Self {
        let bytes = blake3::derive_key("tfflap digest key, version 1", secret);
        let [a, b, c, d, ..] = blake3::derive_key("tfflap key id, version 1", &bytes);
        Self { bytes, id: u32::from_le_bytes([a, b, c, d]) }
    }

    /// A key for one run of the program.
    pub fn random() -> Result<Self, getrandom::Error> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret)?;
        Ok(Self::from_secret(&secret))
    }

    /// Tells keys apart, and says nothing of the key.
    pub fn id(&self) -> u32 {
        self.id
    }

    pub fn seal(&self, text: &str) -> Sealed {
        Sealed {
            key_id: self.id,
            exact: self.digest(text),
            token: self.token_of_text(text),
            zero: matches!(text, "false" | "0"),
        }
    }

    pub fn digest(&self, text: &str) -> u128 {
        let mut bytes = [0; 16];
        bytes.copy_from_slice(&blake3::keyed_hash(&self.bytes, text.as_bytes()).as_bytes()[..16]);
        u128::from_le_bytes(bytes)
    }

    pub fn token_of_text(&self, text: &str) -> Token {
        self.digest(&text.trim().to_lowercase())
    }

    /// The token of a known scalar, which lets a secret be compared with a plain value.
    pub fn token(&self, value: &Value) -> Option<Token> {
        match value {
            Value::Secret(sealed) => Some(sealed.token),
            _ => value.scalar_text().map(|text| self.token_of_text(text)),
        }
    }
}
