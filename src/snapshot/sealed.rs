//! Keyed digests: a secret can be compared, and cannot be printed.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::looks::{self, Looks};
use super::{Value, marker};

/// Stands for a scalar, sealed or not, whatever its letter case or outer white space.
pub type Token = u128;

/// Why a value is sealed.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ground {
    /// The user wants no values kept.
    Setting,
    /// It may be a secret, and may yet turn out to be the id of some object.
    Guess,
    /// It is marked or named as a secret, or is the copy of one.
    #[default]
    Secret,
}

#[derive(Clone, Default)]
pub struct Sealed {
    /// Tells digests made with different keys apart.
    pub key_id: u32,
    pub exact: u128,
    pub token: Token,
    /// The value was `false` or `0`, which providers swap with null.
    pub zero: bool,
    pub looks: Looks,
    /// The token of the name at the end of a path or ARN.
    pub last_segment: Option<Token>,
    pub ground: Ground,
}

impl Sealed {
    /// As it would have been sealed, had it been known to be a secret.
    pub fn into_secret(self) -> Self {
        let looks = Looks { generated: self.looks.generated, ..Looks::default() };
        Self { looks, last_segment: None, ground: Ground::Secret, ..self }
    }
}

/// By the digests alone, which are all that store format 1 has.
impl PartialEq for Sealed {
    fn eq(&self, other: &Self) -> bool {
        (self.key_id, self.exact, self.token) == (other.key_id, other.exact, other.token)
    }
}

impl Eq for Sealed {}

impl Hash for Sealed {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.exact.hash(hasher);
    }
}

impl fmt::Debug for Sealed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(marker::HIDDEN)
    }
}

#[derive(Clone)]
pub struct DigestKey {
    bytes: [u8; 32],
    id: u32,
    /// Every value is to be sealed, secret or not.
    pub hides_values: bool,
}

impl DigestKey {
    pub fn from_secret(secret: &[u8]) -> Self {
        let bytes = blake3::derive_key("tfflap digest key, version 1", secret);
        let [a, b, c, d, ..] = blake3::derive_key("tfflap key id, version 1", &bytes);
        Self { bytes, id: u32::from_le_bytes([a, b, c, d]), hides_values: false }
    }

    /// A key for one run of the program.
    pub fn random() -> Result<Self, getrandom::Error> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret)?;
        Ok(Self::from_secret(&secret))
    }

    pub fn hiding_values(self, hides_values: bool) -> Self {
        Self { hides_values, ..self }
    }

    /// Tells keys apart, and says nothing of the key.
    pub fn id(&self) -> u32 {
        self.id
    }

    pub fn seal(&self, text: &str) -> Sealed {
        self.seal_as(text, Ground::Secret)
    }

    pub fn seal_as(&self, text: &str, ground: Ground) -> Sealed {
        // No object is named by a secret, so nothing asks whether one is an id.
        let may_be_an_id = ground != Ground::Secret;
        let looks = if may_be_an_id {
            Looks::of(text)
        } else {
            Looks { generated: looks::generated(text), ..Looks::default() }
        };
        let last_segment = may_be_an_id.then(|| looks::last_segment(text)).filter(|name| name.len() != text.len());
        Sealed {
            key_id: self.id,
            exact: self.digest(text),
            token: self.token_of_text(text),
            zero: matches!(text, "false" | "0"),
            looks,
            last_segment: last_segment.map(|name| self.token_of_text(&name)),
            ground,
        }
    }

    pub fn digest(&self, text: &str) -> u128 {
        let mut bytes = [0; 16];
        bytes.copy_from_slice(&blake3::keyed_hash(&self.bytes, text.as_bytes()).as_bytes()[..16]);
        u128::from_le_bytes(bytes)
    }

    pub fn token_of_text(&self, text: &str) -> Token {
        marker::whole(text).map_or_else(|| self.digest(&text.trim().to_lowercase()), |sealed| sealed.token)
    }

    /// The token of a known scalar, which lets a secret be compared with a plain value.
    pub fn token(&self, value: &Value) -> Option<Token> {
        match value {
            Value::Secret(sealed) => Some(sealed.token),
            Value::Text(text) => Some(self.token_of_text(text)),
            _ => value.scalar_text().map(|text| self.token_of_text(text)),
        }
    }
}
