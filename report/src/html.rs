//! The file itself: the page's code, and its data in compressed chunks that are opened on demand.

use std::fmt::Write as _;
use std::io::Write as _;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest as _, Sha256};

use crate::Chunk;

macro_rules! sources {
    ($ending:literal: $($name:literal)*) => {
        &[$(include_str!(concat!("../page/", $name, $ending))),*]
    };
}

const STYLES: &[&str] = sources!(".css": "base" "board" "run" "evidence");
const PLOT: &str = include_str!("../vendor/plot.min.js");
/// Each after those that it imports from.
const MODULES: &[&str] = sources!(".js":
    "dom" "words" "lists" "embedded" "data" "address" "memory" "commands" "table" "figure" "charts" "series"
    "claims" "contest" "board" "front" "viewer" "files" "conversation" "findings" "log" "lanes" "timeline" "item" "score"
    "metrics" "subject" "run" "samples" "annex" "search" "verdict" "frame" "scrolling" "router"
);

/// What a page adds to the views.
pub struct Page<'a> {
    pub title: &'a str,
    /// Names what made it.
    pub generator: &'a str,
    /// Shown where scripts do not run.
    pub plain: &'a str,
    pub styles: &'a str,
    /// The last one starts the page.
    pub modules: &'a [&'a str],
    /// It runs WebAssembly in a worker. No page may make a request.
    pub computes: bool,
}

pub(crate) const REPORT: Page = Page {
    title: "",
    generator: "scoreproof",
    plain: "",
    styles: "",
    modules: sources!(".js": "saved"),
    computes: false,
};

/// A chunk, gzipped and in Base64. So no recorded text is ever parsed as part of the page.
pub struct Packed {
    name: String,
    base64: String,
}

impl Packed {
    /// Quickly, since every export waits for it.
    pub(crate) fn of(chunk: &Chunk) -> Self {
        Self::at_level(chunk, 2)
    }

    pub fn at_level(Chunk { name, bytes }: &Chunk, level: u32) -> Self {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::new(level));
        let packed = gzip.write_all(bytes).and_then(|()| gzip.finish());
        Self { name: name.clone(), base64: BASE64_STANDARD.encode(packed.expect("memory takes any write")) }
    }
}

impl Page<'_> {
    pub fn assemble(&self, chunks: &[Packed]) -> String {
        // A page on disk cannot load modules, so they are joined into one.
        let script =
            String::from_iter(MODULES.iter().chain(self.modules).map(|module| without_imports(module)));
        let plot = Vec::from_iter(PLOT.lines()).join("\n");
        let hash = |code| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(code)));
        let worker = if self.computes { " 'wasm-unsafe-eval'; worker-src blob:" } else { "" };
        let policy = format!(
            "default-src 'none'; form-action 'none'; base-uri 'none'; style-src 'unsafe-inline'; img-src data: blob:; \
             script-src {} {}{worker}",
            hash(&plot),
            hash(&script)
        );
        let (title, plain, styles) =
            (escaped(self.title), escaped(self.plain), STYLES.concat() + self.styles);
        let generator = self.generator;
        let mut html = format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="{generator}">
<link rel="icon" href="data:,">
<title>{title} · scoreproof</title>
<style>{styles}</style>
<body>
<noscript><p>This page needs JavaScript. <code>scoreproof verify</code> checks evidence without it, and what
follows is a view, not proof.</p><pre>{plain}</pre></noscript>
"#
        );
        for Packed { name, base64 } in chunks {
            let _ = writeln!(html, r#"<script type="application/gzip" id="data-{name}">{base64}</script>"#);
        }
        html + &format!("<script>{plot}</script>\n<script type=\"module\">{script}</script>\n</html>\n")
    }
}

fn without_imports(module: &str) -> String {
    let (mut code, mut is_import) = (String::new(), false);
    for line in module.lines() {
        is_import |= line.starts_with("import ");
        code.extend([line, "\n"].into_iter().filter(|_| !is_import));
        is_import &= !line.ends_with(';');
    }
    code
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
