//! A loopback web server that answers with exactly the bytes that a test gives it, faults included.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

#[derive(Clone, Debug)]
pub struct Asked {
    /// Such as `GET /works?page=2`.
    pub line: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub time: Instant,
}

impl Asked {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn path(&self) -> &str {
        self.line.split([' ', '?']).nth(1).unwrap()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

pub struct Answer(TcpStream);

impl Answer {
    pub fn whole(mut self, status: u16, kind: &str, body: impl AsRef<[u8]>) {
        let body = body.as_ref();
        self.head(status, kind, &format!("content-length: {}", body.len()));
        let _ = self.0.write_all(body);
    }

    /// A reply with one header of its own, and no body.
    pub fn bare(mut self, status: u16, header: &str) {
        self.head(status, "text/plain", &format!("{header}\r\ncontent-length: 0"));
    }

    pub fn json(self, body: impl ToString) {
        self.whole(200, "application/json", body.to_string());
    }

    /// A stream that is dropped without [`Self::end`] breaks off.
    pub fn stream(mut self, kind: &str) -> Self {
        self.head(200, kind, "transfer-encoding: chunked");
        self
    }

    pub fn chunk(mut self, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        let _ = self.0.write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat());
        self
    }

    pub fn end(self) {
        self.chunk("");
    }

    fn head(&mut self, status: u16, kind: &str, length: &str) {
        let head =
            format!("HTTP/1.1 {status} -\r\ncontent-type: {kind}\r\n{length}\r\nconnection: close\r\n\r\n");
        let _ = self.0.write_all(head.as_bytes());
    }
}

pub struct Web {
    pub url: String,
    pub address: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Web {
    pub fn start(answer: impl Fn(&Asked, Answer) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, asked) = (listener.local_addr().unwrap().to_string(), Arc::<Mutex<Vec<_>>>::default());
        let shared = Arc::new((answer, asked.clone()));
        std::thread::spawn(move || {
            for (stream, shared) in listener.incoming().flatten().zip(std::iter::repeat(shared)) {
                std::thread::spawn(move || {
                    let Some(request) = read(&stream) else { return };
                    shared.1.lock().unwrap().push(request.clone());
                    shared.0(&request, Answer(stream));
                });
            }
        });
        Self { url: format!("http://{address}"), address, asked }
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> Option<Asked> {
    let mut input = BufReader::new(stream);
    let mut lines = input.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let line = lines.next()?.rsplit_once(' ')?.0.to_owned();
    let header =
        |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()));
    let mut asked =
        Asked { line, headers: lines.filter_map(header).collect(), body: Vec::new(), time: Instant::now() };
    asked.body = vec![0; asked.header("content-length").map_or(0, |length| length.parse().unwrap())];
    input.read_exact(&mut asked.body).ok().map(|()| asked)
}
