//! Typed 32-byte ids, written as lower-case hex.

use sha2::Digest as _;

/// Defines a 32-byte value with exactly one spelling.
macro_rules! hex_value {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name(pub [u8; 32]);

        impl Ord for $name {
            fn cmp(&self, other: &Self) -> std::cmp::Ordering {
                // The first bytes nearly always decide, and need no call to `memcmp`.
                let first = |id: &Self| id.0.first_chunk().copied().map(u64::from_be_bytes);
                first(self).cmp(&first(other)).then_with(|| self.0.cmp(&other.0))
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                Some(self.cmp(other))
            }
        }

        impl $name {
            /// The first twelve digits, for people.
            pub fn short(&self) -> String {
                hex::encode(&self.0[..6])
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(hex::Buffer::<32>::new().format(&self.0))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({})", stringify!($name), self.short())
            }
        }

        impl std::str::FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let mut bytes = [0; 32];
                // The decoder would also take upper case, and `0x` in front.
                let plain = text.len() == 64 && text.bytes().fold(true, |plain, byte| plain & !byte.is_ascii_uppercase());
                match hex::decode_to_slice(text, &mut bytes) {
                    Ok(()) if plain => Ok(Self(bytes)),
                    _ => Err("expected 64 lower-case hex digits"),
                }
            }
        }

        crate::json::serde_as_text!($name);
    };
}
pub(crate) use hex_value;

hex_value!(
    /// The BLAKE3 of a blob's bytes, as `b3sum` prints it.
    BlobId
);
hex_value!(
    /// The domain-separated BLAKE3 of an entry's stored bytes.
    EntryId
);
hex_value!(
    /// The id of the catalog entry that opened the stream, so a stream belongs to one catalog.
    StreamId
);
hex_value!(
    /// The id of a blob that holds a [`crate::tree::Tree`].
    TreeId
);
hex_value!(
    /// The id of a blob that holds a [`crate::task::Task`].
    TaskId
);
hex_value!(
    /// A SHA-256 digest, for the outside formats that require one.
    Sha256
);

impl BlobId {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    pub fn of_file(path: &std::path::Path) -> std::io::Result<Self> {
        Ok(Self(blake3::Hasher::new().update_reader(std::fs::File::open(path)?)?.finalize().into()))
    }
}

impl EntryId {
    pub fn of(stored: &[u8]) -> Self {
        Self(blake3::derive_key("scoreproof entry v1", stored))
    }
}

impl StreamId {
    pub fn opened_by(entry: EntryId) -> Self {
        Self(entry.0)
    }
}

impl TreeId {
    pub fn blob(self) -> BlobId {
        BlobId(self.0)
    }
}

impl TaskId {
    pub fn blob(self) -> BlobId {
        BlobId(self.0)
    }
}

impl Sha256 {
    pub fn of(bytes: &[u8]) -> Self {
        Self(sha2::Sha256::digest(bytes).into())
    }
}

/// Which chain an entry belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chain {
    Catalog,
    Stream(StreamId),
}

impl std::fmt::Display for Chain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Catalog => f.write_str("the catalog"),
            Self::Stream(id) => write!(f, "stream {}", id.short()),
        }
    }
}

impl serde::Serialize for Chain {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Catalog => serializer.serialize_str("catalog"),
            Self::Stream(id) => id.serialize(serializer),
        }
    }
}

impl<'de> serde::Deserialize<'de> for Chain {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match &*crate::json::Text::deserialize(deserializer)?.0 {
            "catalog" => Ok(Self::Catalog),
            id => id.parse().map(Self::Stream).map_err(serde::de::Error::custom),
        }
    }
}
