//! Text without its case, accents, markup and punctuation.
//!
//! The tables are our own and small: Unicode's change between releases, and a rating must not.

/// Letters with accents, ligatures and raised or lowered digits, by their plain spelling.
const LATIN: &[(&str, &str)] = &[
    ("a", "ÀÁÂÃÄÅàáâãäåĀāĂăĄą"),
    ("ae", "Ææ"),
    ("c", "ÇçĆćĈĉĊċČč"),
    ("d", "ÐðĎďĐđ"),
    ("e", "ÈÉÊËèéêëĒēĔĕĖėĘęĚě"),
    ("ff", "ﬀ"),
    ("ffi", "ﬃ"),
    ("ffl", "ﬄ"),
    ("fi", "ﬁ"),
    ("fl", "ﬂ"),
    ("g", "ĜĝĞğĠġĢģ"),
    ("h", "ĤĥĦħ"),
    ("i", "ÌÍÎÏìíîïĨĩĪīĬĭĮįİı"),
    ("k", "Ķķ"),
    ("l", "ĹĺĻļĽľŁłℓ"),
    ("n", "ÑñŃńŅņŇň"),
    ("o", "ÒÓÔÕÖØòóôõöøŌōŎŏŐő"),
    ("oe", "Œœ"),
    ("r", "ŔŕŘř"),
    ("s", "ŚśŜŝŞşŠšȘș"),
    ("ss", "ß"),
    ("t", "ŢţŤťȚț"),
    ("u", "ÙÚÛÜùúûüŨũŪūŬŭŮůŰűŲų"),
    ("x", "×"),
    ("y", "ÝýÿŸ"),
    ("z", "ŹźŻżŽž"),
    ("0", "⁰₀"),
    ("1", "¹₁"),
    ("2", "²₂"),
    ("3", "³₃"),
    ("4", "⁴₄"),
    ("mu", "µ"),
    ("infty", "∞"),
];

/// From α to ω, with the final sigma in its place.
const GREEK: [&str; 25] = [
    "alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda", "mu",
    "nu", "xi", "omicron", "pi", "rho", "sigma", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega",
];

/// LaTeX commands that are letters. Any other, such as `\emph` or `\c`, is markup.
const COMMANDS: [(&str, &str); 11] = [
    ("aa", "a"),
    ("ae", "ae"),
    ("ell", "l"),
    ("i", "i"),
    ("infty", "infty"),
    ("l", "l"),
    ("o", "o"),
    ("oe", "oe"),
    ("ss", "ss"),
    ("times", "x"),
    ("varepsilon", "epsilon"),
];

pub(super) struct Spelled {
    /// The letters and digits, with nothing between them.
    pub letters: String,
    /// In order: the start, each gap between two words, and the end.
    pub edges: Vec<Edge>,
}

pub(super) struct Edge {
    pub offset: usize,
    /// How many words stand before it.
    pub words: usize,
    /// A title can start here.
    pub opens: bool,
    /// A title can end here.
    pub closes: bool,
    /// A volume number follows, as it does a journal's name.
    pub before_volume: bool,
}

/// Equal for two spellings of one title.
pub fn title_key(title: &str) -> String {
    Spelled::new(title).letters
}

fn is_year(word: &str) -> bool {
    let digits = word.trim_end_matches(|letter: char| letter.is_ascii_lowercase());
    digits.len() == 4 && word.len() <= 5 && digits.parse().is_ok_and(|year: u16| (1600..2200).contains(&year))
}

impl Spelled {
    pub fn new(text: &str) -> Self {
        let words = words(text);
        let mut spelled = Self { letters: String::with_capacity(text.len()), edges: Vec::new() };
        let mut previous = "";
        for (index, (gap, word)) in words.iter().enumerate() {
            let spaced = gap.contains(' ');
            let closes = gap.contains(['\n', '\t', '[', ']', '|', '"', '<', '>'])
                || spaced && gap.contains(['.', ',', ';', '?', '!', '(', ')', '*', '_', '\'', '—'])
                || gap.contains(" - ");
            // A colon alone is inside a title, unless a label or a year stands before it.
            let labelled = is_year(previous) || gap.contains(':') && matches!(previous, "title" | "al");
            let is_volume = word.bytes().all(|byte| byte.is_ascii_digit()) && !is_year(word);
            spelled.edges.push(Edge {
                offset: spelled.letters.len(),
                words: index,
                opens: index == 0 || closes || labelled && spaced,
                closes,
                before_volume: gap.contains(',') && (is_volume || word == "vol"),
            });
            spelled.letters += word;
            previous = word;
        }
        let offset = spelled.letters.len();
        spelled.edges.push(Edge {
            offset,
            words: words.len(),
            opens: false,
            closes: true,
            before_volume: false,
        });
        spelled
    }
}

/// Each word in lower case, after the punctuation that comes before it.
fn words(text: &str) -> Vec<(String, String)> {
    let mut words: Vec<(String, String)> = Vec::new();
    let mut gap = String::new();
    let text = text.replace("&amp;", "&");
    let mut rest = text.as_str();
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        let mut buffer = [0; 4];
        let letters = match character {
            '\\' => command(&mut rest),
            '&' => "and",
            // Grouping, and accents that stand on their own.
            '{' | '}' | '$' | '¨' | '´' | '\u{ad}' | '\u{300}'..='\u{36f}' => "",
            _ if character.is_ascii_alphanumeric() => character.to_ascii_lowercase().encode_utf8(&mut buffer),
            _ => match letter(character, &mut buffer) {
                Some(letters) => letters,
                None => {
                    gap.push(plain(character));
                    continue;
                }
            },
        };
        match words.last_mut() {
            _ if letters.is_empty() => {}
            Some((_, word)) if gap.is_empty() => *word += letters,
            _ => words.push((std::mem::take(&mut gap), letters.into())),
        }
    }
    words
}

/// What the LaTeX command at the start of `rest` spells. Its backslash has been read.
fn command(rest: &mut &str) -> &'static str {
    let length = rest.bytes().take_while(u8::is_ascii_alphabetic).count();
    let name = rest[..length].to_ascii_lowercase();
    let accent = length == 0 && rest.starts_with(['\'', '"', '`', '^', '~', '=', '.']);
    *rest = &rest[length + usize::from(accent)..];
    let letter = COMMANDS.iter().find(|(command, _)| *command == name).map(|(_, letters)| *letters);
    letter.or(GREEK.into_iter().find(|greek| *greek == name)).unwrap_or_default()
}

/// `None` for punctuation and symbols. Scripts without a table here compare as they are.
fn letter(character: char, buffer: &mut [u8; 4]) -> Option<&str> {
    let code = u32::from(character);
    if character.is_ascii() {
        return None;
    }
    if let Some((letters, _)) = LATIN.iter().find(|(_, forms)| forms.contains(character)) {
        return Some(letters);
    }
    match code {
        0x391..=0x3a9 => Some(GREEK[code as usize - 0x391]),
        0x3b1..=0x3c9 => Some(GREEK[code as usize - 0x3b1]),
        0x410..=0x42f => char::from_u32(code + 0x20).map(|lower| &*lower.encode_utf8(buffer)),
        0x80..=0xbf | 0x2b0..=0x2ff | 0x2000..=0x303f | 0xfe00..=0xff20 | 0x1f000.. => None,
        _ => Some(character.encode_utf8(buffer)),
    }
}

fn plain(character: char) -> char {
    match character {
        '“' | '”' | '„' | '«' | '»' => '"',
        '‘' | '’' | '`' => '\'',
        '‐'..='–' | '−' => '-',
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '~' => ' ',
        other => other,
    }
}
