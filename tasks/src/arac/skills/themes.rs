//! The benchmark's five themes, and their sub-themes.

use std::sync::LazyLock;

use scoreproof_rules::judge::checks::citations::title_key;
use serde::Deserialize;

use super::lexical::{Bm25, Vocabulary};

#[derive(Deserialize)]
pub struct Theme {
    pub id: String,
    pub title: String,
    aliases: Vec<String>,
    pub sub_themes: Vec<String>,
}

pub fn all() -> &'static [Theme] {
    #[derive(Deserialize)]
    struct File {
        theme: Vec<Theme>,
    }
    static FILE: LazyLock<File> = LazyLock::new(|| {
        toml::from_str(scoreproof_fixtures::arac::THEMES).expect("the built-in themes are valid")
    });
    &FILE.theme
}

fn find(name: &str) -> Option<&'static Theme> {
    let is_called = |theme: &&Theme| {
        [&theme.id, &theme.title]
            .into_iter()
            .chain(&theme.aliases)
            .any(|known| title_key(known) == title_key(name))
    };
    all().iter().find(is_called)
}

/// The id of the theme of this name. Any other name is a theme of its own.
pub fn id(name: &str) -> String {
    find(name).map_or(name, |theme| &theme.id).into()
}

pub fn title(name: &str) -> &'static str {
    find(name).map_or("Machine learning", |theme| &theme.title)
}

/// The sub-theme whose name shares most with `text`. The data set does not say which a paper is in.
pub fn sub_theme(theme: &str, text: &str) -> Option<String> {
    let names = &find(theme)?.sub_themes;
    let mut vocabulary = Vocabulary::default();
    let documents: Vec<_> = names.iter().map(|name| vocabulary.terms(name)).collect();
    let scores = Bm25::new(&documents).scores(&vocabulary.terms(text), SATURATION);
    let best = names.iter().zip(scores).max_by(|(_, a), (_, b)| a.total_cmp(b));
    best.filter(|(_, score)| *score > 0.0).map(|(name, _)| name.clone())
}

/// A name is a few words, so how often the text uses them is what tells names apart.
const SATURATION: f32 = 20.0;
