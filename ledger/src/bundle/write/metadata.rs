//! What a bundle says about itself to people and to repositories. No verdict rests on any of it.

use serde_json::{Value, json};

use crate::bundle::{Selection, paths};
use crate::catalog::Catalog;
use crate::{layout, tlog};

const AGENT: &str = concat!("scoreproof ", env!("CARGO_PKG_VERSION"));

fn date(catalog: &Catalog) -> impl std::fmt::Display {
    catalog.head().time.strftime("%Y-%m-%d")
}

pub(super) fn bag_info(catalog: &Catalog, payload_bytes: u64, payload_files: usize) -> String {
    format!(
        "Bag-Software-Agent: {AGENT}\nBagging-Date: {}\nExternal-Identifier: {}\nPayload-Oxum: {payload_bytes}.{payload_files}\n",
        date(catalog),
        catalog.origin(),
    )
}

pub(super) fn readme(catalog: &Catalog) -> String {
    include_str!("readme.txt")
        .replace("{length}", &catalog.head().length.to_string())
        .replace("{key}", &tlog::log_key(catalog).to_string())
        .replace("{origin}", catalog.origin())
}

/// RO-Crate 1.1 metadata for the payload folder.
pub(super) fn ro_crate(selection: &Selection) -> Vec<u8> {
    let ledgers = selection.evidence().ledgers();
    let catalog = ledgers[0].catalog();
    let file = |id: String, name: String, format: &str| json!({ "@id": id, "@type": "File", "name": name, "encodingFormat": format });
    let mut parts = Vec::new();
    for (index, ledger) in ledgers.iter().enumerate() {
        let folder = format!("ledger/{}", paths::of_ledger(index, ledger));
        let name = format!("Catalog of the ledger {}", ledger.catalog().origin());
        parts.push(file(folder.clone() + layout::CATALOG, name, "application/jsonl"));
        for stream in ledger.catalog().streams().iter().filter(|stream| ledger.includes(stream.id)) {
            let system = stream.purpose.run().map(|run| format!(" of {}", run.system)).unwrap_or_default();
            let name = format!("Signed entries of {} {}{system}", stream.purpose.noun(), stream.id.short());
            parts.push(file(folder.clone() + &layout::stream(stream.id), name, "application/jsonl"));
        }
    }
    if !selection.revealed().is_empty() {
        let name = "Files that the entries refer to, each named by its BLAKE3 hash";
        parts.push(json!({ "@id": format!("ledger/{}/", layout::BLOBS), "@type": "Dataset", "name": name }));
    }
    parts.push(file("report.html".into(), "A view of the evidence, not a part of it".into(), "text/html"));
    let descriptor = json!({
        "@id": "ro-crate-metadata.json",
        "@type": "CreativeWork",
        "conformsTo": { "@id": "https://w3id.org/ro/crate/1.1" },
        "about": { "@id": "./" },
    });
    let root = json!({
        "@id": "./",
        "@type": "Dataset",
        "name": format!("Benchmark evidence from {}", catalog.origin()),
        "description": format!("Signed runs and judge replies, from which {AGENT} recomputes their scores."),
        "identifier": catalog.id(),
        "datePublished": date(catalog).to_string(),
        "license": "This bundle states no licence. Ask its signer.",
        "hasPart": parts.iter().map(|part| json!({ "@id": part["@id"] })).collect::<Value>(),
    });
    let graph: Value = [descriptor, root].into_iter().chain(parts).collect();
    format!("{:#}\n", json!({ "@context": "https://w3id.org/ro/crate/1.1/context", "@graph": graph })).into()
}
