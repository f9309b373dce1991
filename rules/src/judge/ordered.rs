//! JSON whose keys stay in the order written, so that a request's bytes never depend on a map.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

pub type Json = Box<RawValue>;

pub fn json(value: impl Serialize) -> Json {
    to_raw_value(&value).expect("request fields are plain data")
}

/// An object of the `fields` that are not null.
pub fn from_fields<Key: Serialize>(fields: impl IntoIterator<Item = (Key, Json)>) -> Json {
    struct Fields<Key>(Vec<(Key, Json)>);
    impl<Key: Serialize> Serialize for Fields<Key> {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
        }
    }
    json(Fields(fields.into_iter().filter(|(_, value)| value.get() != "null").collect()))
}

/// A decimal as a JSON number, digit for digit.
pub fn number(decimal: scoreproof_ledger::Decimal) -> Json {
    RawValue::from_string(decimal.normalize().to_string()).expect("a decimal is a JSON number")
}

/// `object! { "key": value }`. A field whose value is `None` is left out.
#[macro_export]
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::judge::ordered::from_fields([$(($key, $crate::judge::ordered::json($value))),*])
    };
}
