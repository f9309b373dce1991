//! Puts the verifier page together: `assemble MODULE.wasm OUT.html`.

use std::fs;

use scoreproof_report::Chunk;
use scoreproof_report::html::{Packed, Page};

const MAX_PAGE_BYTES: usize = 6_000_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, module, out] = &Vec::from_iter(std::env::args_os())[..] else {
        return Err("usage: assemble MODULE.wasm OUT.html".into());
    };
    let chunks = [
        Chunk { name: "module".into(), bytes: fs::read(module)? },
        Chunk { name: "worker".into(), bytes: include_bytes!("../page/worker.js").into() },
        Chunk::of("version", &env!("CARGO_PKG_VERSION")),
    ];
    let page = Page {
        title: "Verify",
        generator: "scoreproof verifier",
        plain: "",
        styles: include_str!("../page/verifier.css"),
        modules: &[
            include_str!("../page/engine.js"),
            include_str!("../page/dropping.js"),
            include_str!("../page/audit.js"),
            include_str!("../page/verifier.js"),
        ],
        computes: true,
    };
    let html = page.assemble(&chunks.map(|chunk| Packed::at_level(&chunk, 9)));
    if html.len() > MAX_PAGE_BYTES {
        return Err(format!("the page has {} bytes, which is past its limit of 6 MB", html.len()).into());
    }
    Ok(fs::write(out, html)?)
}
