//! An HTTPS server on loopback that has one file, at every path, in the manner that a test chooses.

use crate::Invocation;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;
use tempfile::TempDir;

#[derive(Clone, Debug, PartialEq)]
pub enum Manner {
    /// An ETag, a length and ranges.
    Ranges,
    /// A time and a length.
    Whole,
    /// Chunks, and nothing that tells one version from another.
    Generated,
    /// Like `Generated`, without the last chunk.
    CutOff,
    RedirectTo(String),
    /// This status, with a body that repeats the request.
    Status(u16),
}

pub struct WebServer {
    port: u16,
    folder: TempDir,
    state: Arc<Mutex<State>>,
}

struct State {
    manner: Manner,
    content: Arc<Vec<u8>>,
    edition: u32,
    requests: Vec<String>,
    sent: usize,
}

impl WebServer {
    pub fn new(manner: Manner, content: impl Into<Vec<u8>>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes \
            -keyout key -out certificate -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
            -addext basicConstraints=critical,CA:FALSE";
        let made = Command::new("openssl").args(arguments.split(' ')).current_dir(&folder).output();
        assert!(made.unwrap().status.success());
        let certificate = CertificateDer::from_pem_file(folder.path().join("certificate")).unwrap();
        let key = PrivateKeyDer::from_pem_file(folder.path().join("key")).unwrap();
        let tls = ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        );
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = Arc::new(tls.with_single_cert(vec![certificate], key).unwrap());
        let (content, listener) =
            (content.into().into(), TcpListener::bind("127.0.0.1:0").unwrap());
        let state = State { manner, content, edition: 0, requests: Vec::new(), sent: 0 };
        let (port, state) = (listener.local_addr().unwrap().port(), Arc::new(Mutex::new(state)));
        let shared = state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (session, state) =
                    (ServerConnection::new(tls.clone()).unwrap(), shared.clone());
                _ = client.set_nodelay(true);
                thread::spawn(move || serve(StreamOwned::new(session, client), &state));
            }
        });
        Self { port, folder, state }
    }

    /// `HOST:PORT`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self, rest: &str) -> String {
        format!("https://{}/{rest}", self.address())
    }

    /// Has a command trust these servers, and no other.
    pub fn trusted_by(servers: &[&Self], command: Invocation) -> Invocation {
        let read = |it: &&Self| std::fs::read(it.folder.path().join("certificate")).unwrap();
        let file = servers[0].folder.path().join("trusted");
        std::fs::write(&file, servers.iter().flat_map(read).collect::<Vec<_>>()).unwrap();
        command.env("SSL_CERT_FILE", file)
    }

    pub fn replace(&self, content: impl Into<Vec<u8>>) {
        let mut state = self.state.lock().unwrap();
        (state.content, state.edition) = (content.into().into(), state.edition + 1);
    }

    pub fn behave(&self, manner: Manner) {
        self.state.lock().unwrap().manner = manner;
    }

    /// The line and the headers of each request so far.
    pub fn requests(&self) -> Vec<String> {
        self.state.lock().unwrap().requests.clone()
    }

    /// How many bytes of the file it has begun to send since this was last asked.
    pub fn take_sent(&self) -> usize {
        std::mem::take(&mut self.state.lock().unwrap().sent)
    }
}

fn serve(
    mut client: StreamOwned<ServerConnection, TcpStream>,
    state: &Mutex<State>,
) -> io::Result<()> {
    let lines = BufReader::new(&mut client).lines();
    let lines = lines.take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let request = lines.collect::<io::Result<Vec<_>>>()?.join("\n");
    let (head, body) = state.lock().unwrap().answer(request);
    client.write_all(format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n").as_bytes())?;
    client.write_all(&body)?;
    client.conn.send_close_notify();
    client.flush()
}

impl State {
    /// The status with the headers, and the body.
    fn answer(&mut self, request: String) -> (String, Vec<u8>) {
        self.requests.push(request.clone());
        let (all, edition) = (&self.content[..], self.edition);
        let range = request.lines().find_map(|line| {
            let (first, last) = line.strip_prefix("range: bytes=")?.split_once('-')?;
            Some(first.parse().ok()?..all.len().min(last.parse::<usize>().ok()? + 1))
        });
        let whole = format!("200 OK\r\nContent-Length: {}", all.len());
        let (head, body) = match (&self.manner, range) {
            (Manner::Ranges, Some(range)) if range.is_empty() => ("416 No".to_owned(), Vec::new()),
            (Manner::Ranges, Some(range)) => {
                let place = format!("{}-{}/{}", range.start, range.end - 1, all.len());
                let head =
                    format!("Content-Length: {}\r\nContent-Range: bytes {place}", range.len());
                (format!("206 Part\r\nETag: \"{edition}\"\r\n{head}"), all[range].to_vec())
            }
            (Manner::Ranges, None) => (format!("{whole}\r\nETag: \"{edition}\""), all.to_vec()),
            (Manner::Whole, _) => {
                let written = format!("Last-Modified: Thu, 01 Jan 2026 00:{edition:02}:00 GMT");
                (
                    format!("{whole}\r\n{written}\r\nDate: Fri, 02 Jan 2026 00:00:00 GMT"),
                    all.to_vec(),
                )
            }
            (Manner::Generated | Manner::CutOff, _) => {
                let end = if self.manner == Manner::CutOff { "\r\n" } else { "\r\n0\r\n\r\n" };
                let body =
                    [format!("{:x}\r\n", all.len()).as_bytes(), all, end.as_bytes()].concat();
                ("200 OK\r\nTransfer-Encoding: chunked".to_owned(), body)
            }
            (Manner::RedirectTo(url), _) => (format!("302 Found\r\nLocation: {url}"), Vec::new()),
            (Manner::Status(status), _) => (format!("{status} No"), request.into_bytes()),
        };
        self.sent += body.len();
        (head, body)
    }
}
