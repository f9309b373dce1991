//! Similarity by an OpenAI-compatible embeddings endpoint. A library's vectors are fetched once, and cached.

use std::path::Path;

use scoreproof_ledger::task::Backend;
use scoreproof_ledger::{BlobId, json};
use scoreproof_rules::judge::FailureKind;
use scoreproof_tasks::arac::skills::{Error, Library};
use serde::Deserialize;

use super::{Client, Options, Received};

/// The most that the common self-hosted servers take by default.
const TEXTS_PER_REQUEST: usize = 32;
/// Well inside the 8,192 tokens of OpenAI's models.
const MAX_TEXT_BYTES: usize = 8_000;

pub struct Embeddings {
    client: Client,
    model: String,
    max_resends: u32,
    /// Of unit length, one for each entry.
    vectors: Vec<Vec<f32>>,
}

impl Embeddings {
    pub fn new(library: &Library, model: &str, options: &Options, cache: &Path) -> Result<Self, Error> {
        let client =
            Client::over_http(Backend::OpenAi, options).map_err(|error| Error::Model(error.into()))?;
        let key = BlobId::of(&json::encode(&(client.configuration().endpoint, model, library.version())));
        let file = cache.join("acs").join(format!("{key}.vectors"));
        let mut embeddings =
            Self { client, model: model.into(), max_resends: options.max_resends, vectors: Vec::new() };
        embeddings.vectors = match cached(&file, library.entries.len()) {
            Some(vectors) => vectors,
            None => {
                let texts: Vec<String> = library.entries.iter().map(|entry| entry.principle.text()).collect();
                let batches = texts.chunks(TEXTS_PER_REQUEST).map(|texts| embeddings.embed(texts));
                let vectors = batches.collect::<Result<Vec<_>, _>>()?.concat();
                let bytes: Vec<u8> = vectors.iter().flatten().flat_map(|value| value.to_le_bytes()).collect();
                // A cache that cannot be written only costs time.
                let _ = std::fs::create_dir_all(cache.join("acs")).and_then(|()| {
                    std::fs::write(&file, [blake3::hash(&bytes).as_bytes(), &bytes[..]].concat())
                });
                vectors
            }
        };
        Ok(embeddings)
    }

    /// The cosine of `query` with each entry.
    pub fn similarity(&self, query: &str) -> Result<Vec<f32>, Error> {
        let query = self.embed(&[query.into()])?.concat();
        let cosine = |vector: &Vec<f32>| match vector.len() == query.len() {
            true => Ok(vector.iter().zip(&query).map(|(a, b)| a * b).sum()),
            false => Err(Error::Embeddings("gave vectors of different lengths".into())),
        };
        self.vectors.iter().map(cosine).collect()
    }

    fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Error> {
        #[derive(Deserialize)]
        struct Reply {
            data: Vec<Vector>,
        }
        #[derive(Deserialize)]
        struct Vector {
            index: usize,
            embedding: Vec<f32>,
        }
        let input: Vec<&str> =
            texts.iter().map(|text| &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]).collect();
        let body = json::encode(&serde_json::json!({ "model": self.model, "input": input }));
        let mut data =
            serde_json::from_slice::<Reply>(&self.send(&body)?).map(|reply| reply.data).unwrap_or_default();
        data.sort_by_key(|vector| vector.index);
        let unit = |vector: Vector| {
            let length = vector.embedding.iter().map(|value| value * value).sum::<f32>().sqrt();
            length.is_normal().then(|| vector.embedding.iter().map(|value| value / length).collect())
        };
        let one_each = data.iter().map(|vector| vector.index).eq(0..texts.len());
        let vectors = data.into_iter().map(unit).collect::<Option<_>>().filter(|_| one_each);
        vectors.ok_or(Error::Embeddings("did not answer with one vector for each text".into()))
    }

    fn send(&self, body: &[u8]) -> Result<Vec<u8>, Error> {
        let mut resends = 0;
        loop {
            let (received, reason) = match self.client.embed(&self.model, body) {
                Ok(received) if received.status == 200 => return Ok(received.reply),
                Ok(received) => {
                    let reason = format!(
                        "answered {}: {:.300}",
                        received.status,
                        String::from_utf8_lossy(&received.reply)
                    );
                    (Some(received), reason)
                }
                Err(reason) => (None, format!("gave {reason}")),
            };
            let pause = Received::pause(received.as_ref(), FailureKind::ProviderError, resends);
            std::thread::sleep(
                pause.filter(|_| resends < self.max_resends).ok_or(Error::Embeddings(reason))?,
            );
            resends += 1;
        }
    }
}

/// The file holds its own hash, and then the vectors.
fn cached(file: &Path, count: usize) -> Option<Vec<Vec<f32>>> {
    let bytes = std::fs::read(file).ok()?;
    let (_, bytes) =
        bytes.split_first_chunk().filter(|(hash, bytes)| blake3::hash(bytes).as_bytes() == *hash)?;
    let values: Vec<f32> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let length = values.len().checked_div(count).filter(|length| *length > 0)?;
    Some(values.chunks(length).map(Into::into).collect())
}
