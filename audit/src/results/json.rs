//! JSON as Python writes it, with bare `NaN` and `Infinity`, read one value at a time.

use std::io::Read;

use jiter::{Jiter, JiterError, JiterErrorType, JiterResult, JsonErrorType, JsonValue, Peek};

use crate::Fault;

/// The most that is held at once: one sample, or a whole file that is one tree.
pub(super) const MAX_VALUE_BYTES: usize = 512 << 20;
pub(super) const TOO_LARGE: Fault = Fault::TooLarge("512 MiB for one sample or one tree");
const CHUNK_BYTES: usize = 512 << 10;

pub(super) type Json = JsonValue<'static>;

pub(super) trait JsonExt {
    /// `Null` where there is no such member. As in Python, the last of a repeated key counts.
    fn at(&self, key: &str) -> &Json;
    fn members(&self) -> impl Iterator<Item = (&str, &Json)>;
    fn items(&self) -> &[Json];
    fn text(&self) -> Option<&str>;
    fn number(&self) -> Option<f64>;
    /// A number, also where it was saved as text.
    fn figure(&self) -> Option<f64> {
        self.number().or_else(|| self.text()?.trim().parse().ok())
    }
    /// As Python's `str` gives a scalar; anything else as JSON.
    fn spelled(&self) -> String;
    fn is_null(&self) -> bool;
    fn is_true(&self) -> bool {
        self.number() == Some(1.0)
    }
}

impl JsonExt for Json {
    fn at(&self, key: &str) -> &Json {
        static NULL: Json = JsonValue::Null;
        let members = if let Self::Object(members) = self { &members[..] } else { &[] };
        members.iter().rev().find(|(name, _)| name == key).map_or(&NULL, |(_, value)| value)
    }

    fn members(&self) -> impl Iterator<Item = (&str, &Json)> {
        let members = if let Self::Object(members) = self { &members[..] } else { &[] };
        members.iter().map(|(name, value)| (&**name, value))
    }

    fn items(&self) -> &[Json] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    fn text(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    fn number(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::BigInt(number) => num_traits::ToPrimitive::to_f64(number),
            Self::Float(number) => Some(*number),
            Self::Bool(truth) => Some(f64::from(*truth)),
            _ => None,
        }
    }

    fn spelled(&self) -> String {
        match self {
            Self::Str(text) => text.to_string(),
            Self::Int(number) => number.to_string(),
            Self::Float(number) => format!("{number:?}"),
            Self::Bool(truth) => if *truth { "True" } else { "False" }.into(),
            Self::Null => "None".into(),
            other => String::from_utf8_lossy(&other.to_json()).into(),
        }
    }

    fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }
}

pub(super) fn parser(bytes: &[u8]) -> Jiter<'_> {
    Jiter::new(bytes).with_allow_inf_nan()
}

/// Calls `visit` for each of an object's members that `wanted` lists, and skips the rest.
/// Anything but an object has no members.
pub(super) fn pick(
    json: &mut Jiter,
    wanted: &[&'static str],
    mut visit: impl FnMut(&mut Jiter, &'static str) -> JiterResult<()>,
) -> JiterResult<()> {
    let peek = json.peek()?;
    if peek != Peek::Object {
        return json.known_skip(peek);
    }
    let find = |key: &[u8]| wanted.iter().copied().find(|wanted| wanted.as_bytes() == key);
    let mut next = json.next_object_bytes()?.map(find);
    while let Some(key) = next {
        match key {
            Some(key) => visit(json, key)?,
            None => json.next_skip()?,
        }
        next = json.next_key_bytes()?.map(find);
    }
    Ok(())
}

/// An object with only the `wanted` members.
pub(super) fn only(json: &mut Jiter, wanted: &[&'static str]) -> JiterResult<Json> {
    let mut members = Vec::with_capacity(wanted.len());
    pick(json, wanted, |json, key| json.next_value_owned().map(|value| members.push((key.into(), value))))?;
    Ok(Json::Object(members.into()))
}

/// Calls `visit` for every member of an object.
pub(super) fn each_member(
    json: &mut Jiter,
    mut visit: impl FnMut(&mut Jiter, String) -> JiterResult<()>,
) -> JiterResult<()> {
    let peek = json.peek()?;
    if peek != Peek::Object {
        return json.known_skip(peek);
    }
    let mut next = json.known_object()?.map(String::from);
    while let Some(key) = next {
        visit(json, key)?;
        next = json.next_key()?.map(String::from);
    }
    Ok(())
}

/// Calls `visit` for every element of an array.
pub(super) fn each_item(
    json: &mut Jiter,
    mut visit: impl FnMut(&mut Jiter) -> JiterResult<()>,
) -> JiterResult<()> {
    let peek = json.peek()?;
    if peek != Peek::Array {
        return json.known_skip(peek);
    }
    let mut next = json.known_array()?;
    while next.is_some() {
        visit(json)?;
        next = json.array_step()?;
    }
    Ok(())
}

/// What `read` makes of a string. Any other value gives `None`.
pub(super) fn with_text<T>(json: &mut Jiter, read: impl FnOnce(&str) -> T) -> JiterResult<Option<T>> {
    match json.peek()? {
        Peek::String => Ok(Some(read(json.known_str()?))),
        other => json.known_skip(other).map(|()| None),
    }
}

fn ran_out(error: &JiterError) -> bool {
    use JsonErrorType::{
        EofWhileParsingList, EofWhileParsingObject, EofWhileParsingString, EofWhileParsingValue,
    };
    matches!(
        error.error_type,
        JiterErrorType::JsonError(
            EofWhileParsingList | EofWhileParsingObject | EofWhileParsingString | EofWhileParsingValue
        )
    )
}

/// `offset` is where the parsed bytes start in their file.
pub(super) fn fault(error: &JiterError, offset: usize) -> Fault {
    match ran_out(error) {
        true => Fault::CutOff("its JSON ends in the middle of a value".into()),
        false => Fault::Damaged(format!("{} at byte {}", error.error_type, offset + error.index)),
    }
}

/// Walks the outer levels of a document of any size, holding one inner value at a time.
pub(super) struct Stream<R> {
    input: R,
    buffer: Vec<u8>,
    /// How much of the buffer is used up, and how much went before it.
    used: usize,
    dropped: usize,
    ended: bool,
}

impl<R: Read> Stream<R> {
    pub fn new(input: R) -> Result<Self, Fault> {
        let mut stream = Self { input, buffer: Vec::new(), used: 0, dropped: 0, ended: false };
        stream.refill()?;
        stream.used = if stream.buffer.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        Ok(stream)
    }

    fn refill(&mut self) -> Result<(), Fault> {
        self.buffer.drain(..self.used);
        self.dropped += std::mem::take(&mut self.used);
        if self.buffer.len() >= MAX_VALUE_BYTES {
            return Err(TOO_LARGE);
        }
        let more = self.buffer.len().max(CHUNK_BYTES);
        self.ended = (&mut self.input).take(more as u64).read_to_end(&mut self.buffer)? < more;
        Ok(())
    }

    /// Reads the next value. `read` is called again, with more input, if that runs out.
    pub fn value<T>(&mut self, read: impl Fn(&mut Jiter) -> JiterResult<T>) -> Result<T, Fault> {
        // An escape or a number that is cut in two can fail in other ways, but only near the cut.
        const NEAR: usize = 16;
        loop {
            let rest = &self.buffer[self.used..];
            let mut json = parser(rest);
            match read(&mut json) {
                Ok(value) if self.ended || json.current_index() < rest.len() => {
                    self.used += json.current_index();
                    return Ok(value);
                }
                Err(error) if self.ended || !(ran_out(&error) || error.index + NEAR >= rest.len()) => {
                    return Err(fault(&error, self.dropped + self.used));
                }
                _ => self.refill()?,
            }
        }
    }

    pub fn tree(&mut self) -> Result<Json, Fault> {
        self.value(|json| json.next_value_owned())
    }

    pub fn skip(&mut self) -> Result<(), Fault> {
        self.value(|json| json.next_skip())
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Result<Option<u8>, Fault> {
        loop {
            self.used = self.buffer.len() - self.buffer[self.used..].trim_ascii_start().len();
            if self.used < self.buffer.len() || self.ended {
                return Ok(self.buffer.get(self.used).copied());
            }
            self.refill()?;
        }
    }

    fn eat(&mut self, byte: u8) -> Result<bool, Fault> {
        let found = self.peek()? == Some(byte);
        self.used += usize::from(found);
        Ok(found)
    }

    fn expect(&mut self, byte: u8) -> Result<(), Fault> {
        match self.eat(byte)? {
            true => Ok(()),
            false if self.peek()?.is_none() => Err(Fault::CutOff("its JSON ends before it is closed".into())),
            false => Err(Fault::Damaged(format!(
                "expected `{}` at byte {}",
                byte as char,
                self.dropped + self.used
            ))),
        }
    }

    /// `visit` must read one element each time. Anything but an array has none.
    pub fn items(&mut self, visit: impl FnMut(&mut Self) -> Result<(), Fault>) -> Result<(), Fault> {
        self.sequence(b'[', b']', visit)
    }

    /// `visit` must read the value of each key that it is given.
    pub fn members(
        &mut self,
        mut visit: impl FnMut(&mut Self, String) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.sequence(b'{', b'}', |stream| {
            let key = stream.value(|json| json.next_str().map(String::from))?;
            stream.expect(b':')?;
            visit(stream, key)
        })
    }

    /// Reads an object whose member `large` goes to `visit`. It returns the other members.
    pub fn object_with(
        &mut self,
        large: &str,
        mut visit: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<Json, Fault> {
        let mut others = Vec::new();
        self.members(|stream, key| {
            if key == large {
                visit(stream)
            } else {
                stream.tree().map(|tree| others.push((key.into(), tree)))
            }
        })?;
        Ok(Json::Object(others.into()))
    }

    fn sequence(
        &mut self,
        open: u8,
        close: u8,
        mut visit: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if !self.eat(open)? {
            return self.skip();
        }
        while !self.eat(close)? {
            visit(self)?;
            if self.peek()? != Some(close) {
                self.expect(b',')?;
            }
        }
        Ok(())
    }

    /// Gives `visit` what `read` makes of each element of an array, or of each line, in order.
    pub fn records<T>(
        &mut self,
        read: impl Fn(&mut Jiter) -> JiterResult<T>,
        mut visit: impl FnMut(T),
    ) -> Result<(), Fault> {
        match self.peek()? {
            Some(b'[') => self.items(|stream| stream.value(&read).map(&mut visit)),
            Some(b'n') => self.skip(),
            _ => {
                while self.peek()?.is_some() {
                    visit(self.value(&read)?);
                }
                Ok(())
            }
        }
    }

    /// Fails if anything follows the document.
    pub fn finish(mut self) -> Result<(), Fault> {
        self.peek()?.map_or(Ok(()), |_| {
            Err(Fault::Damaged(format!("more follows its JSON, at byte {}", self.dropped + self.used)))
        })
    }
}

/// A document that is one tree.
pub(super) fn document(input: impl Read) -> Result<Json, Fault> {
    let mut stream = Stream::new(input)?;
    let tree = stream.tree()?;
    stream.finish().map(|()| tree)
}

/// Whether the start of a file is a JSON object that has all of `keys`, at any depth.
pub(super) fn shows(head: &str, keys: &[&str]) -> bool {
    let is_key =
        |key: &&str| head.split(&format!("\"{key}\"")).skip(1).any(|rest| rest.trim_start().starts_with(':'));
    head.starts_with('{') && keys.iter().all(is_key)
}

/// The start of the first element, if `head` is that of an array.
pub(super) fn first_element(head: &str) -> &str {
    head.strip_prefix('[').unwrap_or_default().trim_start()
}

pub(super) fn starts_object_with_all(head: &str, keys: &[&'static str]) -> bool {
    keys.iter().all(|key| starts_object_with(head, key))
}

/// Whether the start of a file is a JSON object that has `key` itself. Any sample may hold any key deeper down.
pub(super) fn starts_object_with(head: &str, key: &'static str) -> bool {
    let mut found = false;
    // The head usually ends in the middle of a value.
    let _ = pick(&mut parser(head.as_bytes()), &[key], |json, _| {
        found = true;
        json.next_skip()
    });
    found
}
