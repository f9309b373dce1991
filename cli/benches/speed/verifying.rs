//! `verify`, with its input in the page cache.

use std::hint::black_box;

use rayon::prelude::*;
use sha2::Digest as _;

use crate::lab::{BUNDLE, LEDGER, Lab, duration, median, quoted, row, seconds, source, target, within};
use crate::{Result, inputs};

const PLACES: [(&str, &str); 2] = [("folder", LEDGER), ("bundle", BUNDLE)];
const MAX_MIB: f64 = 128.0;

pub fn entries() -> Result {
    const COUNT: u64 = 1_000_000;
    let script = source("benches/speed/hypercore.cjs")?;
    let hypercore: f64 = Lab::new()?.program(&format!("node {script}"))?.printed.trim().parse()?;
    for (streams, shape) in [(1, "one stream"), (1000, "1,000 streams")] {
        let lab = Lab::new()?;
        inputs::record(&lab, COUNT, streams)?;
        lab.export()?;
        for (name, place) in PLACES {
            // Half before and half after, so that a drift in the machine's speed falls on both sides alike.
            let (before, ours, after) =
                (bare_signatures(COUNT / 2)?, lab.verify(1, place)?, bare_signatures(COUNT / 2)?);
            let (share, lead) = ((before + after) / ours.seconds, COUNT as f64 / ours.seconds / hypercore);
            row(
                format!("`verify`, 1M entries in {shape}, {name}"),
                &ours,
                format!("{share:.1}× bare `verify_strict`; {lead:.1}× hypercore's {hypercore:.0}/s"),
                target("3×, 15×, 128 MiB", share >= 3.0 && lead >= 15.0 && ours.peak_mib <= MAX_MIB),
            );
        }
    }
    Ok(())
}

pub fn artifacts() -> Result {
    const BYTES: u64 = 4_000_000_000;
    let lab = Lab::new()?;
    let files =
        inputs::artifacts(&lab, BYTES)?.iter().map(|file| quoted(file)).collect::<Result<Vec<_>>>()?;
    lab.export()?;
    let b3sum = median(5, || lab.program(&format!("b3sum {}", files.join(" "))))?.seconds;
    let peers = [("`b3sum`", b3sum), ("bare BLAKE3 and SHA-256", bare_hashes(BYTES)?)];
    for ((name, place), (peer, bare)) in PLACES.into_iter().zip(peers) {
        let ours = lab.verify(5, place)?;
        let times = ours.seconds / bare;
        row(
            format!("`verify`, 4 GB of artifacts, {name}"),
            &ours,
            format!("{times:.2}× the {} of {peer}", duration(bare)),
            target("1.5×, 128 MiB", times <= 1.5 && ours.peak_mib <= MAX_MIB),
        );
    }
    Ok(())
}

pub fn paper_sized_run() -> Result {
    let lab = Lab::new()?;
    inputs::judge(&lab, inputs::paper_sized_run(&lab, 1)?)?;
    lab.export()?;
    for (name, place) in PLACES {
        within(
            format!("`verify`, a run of 99 items, 5,000 events and 50 MB, {name}"),
            &lab.verify(11, place)?,
            0.2,
        );
    }
    Ok(())
}

/// The verifier page, which `bench/run` has built.
pub fn page() -> Result {
    let page = quoted(std::env::var("SCOREPROOF_VERIFIER")?.as_ref())?;
    let (paper, large) = (Lab::new()?, Lab::new()?);
    inputs::judge(&paper, inputs::paper_sized_run(&paper, 1)?)?;
    inputs::artifacts(&large, 2_000_000_000)?;
    for (lab, name, times) in [(paper, "a run of 99 items and 50 MB", 5), (large, "2 GB of artifacts", 1)] {
        lab.export()?;
        let (binary, script) =
            (lab.verify(times, BUNDLE)?.seconds, source("benches/speed/time_verifier.mjs")?);
        for line in
            lab.program(&format!("node {script} {page} {BUNDLE} trust.policy {times}"))?.printed.lines()
        {
            let [browser, taken, pause] = Vec::from_iter(line.split(' '))[..] else {
                return Err(line.into());
            };
            let taken = taken.parse::<f64>()? / 1000.0;
            row(
                format!("The verifier page in {browser}, {name}"),
                format!("{}, never still for more than {pause} ms", duration(taken)),
                format!("{:.1}× the binary's {}", taken / binary, duration(binary)),
                if times > 1 { target("10×", taken <= 10.0 * binary) } else { String::new() },
            );
        }
    }
    Ok(())
}

fn bare_signatures(count: u64) -> Result<f64> {
    let (key, message) = (ed25519_dalek::SigningKey::from_bytes(&[7; 32]), [7; 400]);
    let (verifier, signature) = (key.verifying_key(), ed25519_dalek::Signer::sign(&key, &message));
    seconds(|| {
        let hold = (0..count)
            .into_par_iter()
            .all(|_| verifier.verify_strict(black_box(&message), &signature).is_ok());
        Ok(hold.then_some(()).ok_or("a signature failed")?)
    })
}

/// Of one buffer that stays in the processor's cache, so it pays for no reading.
fn bare_hashes(bytes: u64) -> Result<f64> {
    let buffer = vec![7; 256 << 10];
    seconds(|| {
        (0..bytes / buffer.len() as u64).into_par_iter().for_each(|_| {
            black_box((blake3::hash(black_box(&buffer)), sha2::Sha256::digest(black_box(&buffer))));
        });
        Ok(())
    })
}
