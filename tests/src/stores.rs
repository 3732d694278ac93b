//! Throwaway object stores on loopback, and a bucket in one for each test.

use crate::{Invocation, wait_until};
use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::azure::{AzureAccessKey, AzureAuthorizer, AzureCredential};
use object_store::client::HttpRequestBody;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::thread;

/// Runs the server until its own input ends. That happens when the test process ends, even by
/// SIGKILL, so no server and no folder outlives it.
const KEEPER: &str = r#""$@" </dev/null >log 2>&1 & read -r _; kill -9 $!; wait; rm -rf "$PWD""#;
const IN_A_KEY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    Minio,
    Azurite,
}

impl Store {
    /// MinIO's access key, and Azurite's account.
    pub const USER: &str = "loader";
    pub const SECRET: &str = "c2VjcmV0LW9mLXRoZS10ZXN0LXN0b3Jl";
    pub const REGION: &str = "test-north-1";

    fn port(self) -> u16 {
        static MINIO: LazyLock<(u16, Child)> = LazyLock::new(|| Store::Minio.start());
        static AZURITE: LazyLock<(u16, Child)> = LazyLock::new(|| Store::Azurite.start());
        if self == Self::Minio { MINIO.0 } else { AZURITE.0 }
    }

    fn start(self) -> (u16, Child) {
        let folder = tempfile::Builder::new().prefix("longshore-store-").tempdir().unwrap().keep();
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [port, console] = listeners.map(|it| it.local_addr().unwrap().port());
        let line = match self {
            Self::Minio => format!(
                "minio server data --address 127.0.0.1:{port} --console-address 127.0.0.1:{console}"
            ),
            Self::Azurite => format!(
                "azurite-blob --blobHost 127.0.0.1 --blobPort {port} --inMemoryPersistence \
                 --disableTelemetry --skipApiVersionCheck --silent"
            ),
        };
        let tools = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/tools/bin");
        let mut keeper = Command::new("sh");
        keeper.args(["-c", KEEPER, "sh"]).args(line.split(' ')).current_dir(&folder).env_clear();
        keeper.env("PATH", format!("{tools}:{}", std::env::var("PATH").unwrap()));
        keeper.env("HOME", &folder).env("MINIO_UPDATE", "off").env("MINIO_BROWSER", "off");
        keeper.env("MINIO_ROOT_USER", Self::USER).env("MINIO_ROOT_PASSWORD", Self::SECRET);
        keeper.env("MINIO_SITE_REGION", Self::REGION);
        keeper.env("AZURITE_ACCOUNTS", format!("{}:{}", Self::USER, Self::SECRET));
        // In a group of its own, it survives the Ctrl-C that ends the tests.
        keeper.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let keeper = keeper.spawn().unwrap();
        wait_until(&format!("`{line}` listens; tests/install-stores installs it"), || {
            let log = std::fs::read_to_string(folder.join("log")).unwrap_or_default();
            log.contains(&format!("http://127.0.0.1:{port}"))
        });
        (port, keeper)
    }
}

/// An empty bucket. The binary reaches it through a proxy that counts what the store sends.
pub struct Bucket {
    pub store: Store,
    pub name: String,
    port: u16,
    meter: Arc<Meter>,
}

#[derive(Default)]
struct Meter {
    sent: AtomicU64,
    /// A connection is cut each time that this many more bytes have been sent. 0 is never.
    cut_every: AtomicU64,
}

impl Bucket {
    pub fn new(store: Store) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let (listener, meter) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Meter>::default());
        let (port, shared, far) =
            (listener.local_addr().unwrap().port(), meter.clone(), store.port());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, meter) =
                    (TcpStream::connect(("127.0.0.1", far)).unwrap(), shared.clone());
                thread::spawn(move || meter.relay(&client, &server));
            }
        });
        let bucket =
            Self { store, name: format!("bucket{}", MADE.fetch_add(1, SeqCst)), port, meter };
        let query = if store == Store::Azurite { "?restype=container" } else { "" };
        // MinIO listens before it is ready.
        wait_until("the store makes a bucket", || {
            let (status, answer) = bucket.request("PUT", query, &[]);
            assert!(status < 300 || status == 503, "{status}: {answer}");
            status < 300
        });
        bucket
    }

    /// As a job names a key or a glob.
    pub fn url(&self, key: &str) -> String {
        format!("{}://{}/{key}", if self.store == Store::Minio { "s3" } else { "az" }, self.name)
    }

    /// That of the proxy.
    pub fn endpoint(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Gives a command the endpoint and the key. With those, it asks no metadata service.
    pub fn reached_by(&self, command: Invocation) -> Invocation {
        self.reached_with(command, &self.endpoint(), Store::SECRET)
    }

    /// The same without the proxy, for a benchmark.
    pub fn directly_reached_by(&self, command: Invocation) -> Invocation {
        self.reached_with(
            command,
            &format!("http://127.0.0.1:{}", self.store.port()),
            Store::SECRET,
        )
    }

    pub fn reached_with(&self, command: Invocation, endpoint: &str, secret: &str) -> Invocation {
        let user = Store::USER;
        match self.store {
            Store::Minio => command
                .env("AWS_ENDPOINT_URL", endpoint)
                .env("AWS_REGION", Store::REGION)
                .env("AWS_ACCESS_KEY_ID", user)
                .env("AWS_SECRET_ACCESS_KEY", secret),
            Store::Azurite => command.env(
                "AZURE_STORAGE_CONNECTION_STRING",
                format!("AccountName={user};AccountKey={secret};BlobEndpoint={endpoint}/{user}"),
            ),
        }
    }

    /// How many bytes the store has sent to the binary since this was last asked.
    pub fn take_sent(&self) -> u64 {
        self.meter.sent.swap(0, SeqCst)
    }

    pub fn cut_every(&self, bytes: u64) {
        self.meter.cut_every.store(bytes, SeqCst);
    }

    #[track_caller]
    pub fn put(&self, key: &str, content: impl AsRef<[u8]>) {
        self.must("PUT", &path(key), content.as_ref());
    }

    #[track_caller]
    pub fn get(&self, key: &str) -> String {
        self.must("GET", &path(key), &[])
    }

    #[track_caller]
    pub fn delete(&self, key: &str) {
        self.must("DELETE", &path(key), &[]);
    }

    /// The first thousand, in order.
    pub fn keys(&self) -> Vec<String> {
        let (query, tag) = match self.store {
            Store::Minio => ("?list-type=2", "<Key>"),
            Store::Azurite => ("?restype=container&comp=list", "<Name>"),
        };
        let listing = self.must("GET", query, &[]);
        listing.split(tag).skip(1).map(|it| it.split('<').next().unwrap().to_owned()).collect()
    }

    /// Lets anybody list and read a bucket of MinIO's.
    pub fn make_public(&self) {
        let arn = format!("arn:aws:s3:::{}", self.name);
        let policy = serde_json::json!({ "Version": "2012-10-17", "Statement": [{
            "Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"],
            "Resource": [arn, format!("{arn}/*")],
        }] });
        self.must("PUT", "?policy=", policy.to_string().as_bytes());
    }

    #[track_caller]
    fn must(&self, method: &str, rest: &str, body: &[u8]) -> String {
        let (status, answer) = self.request(method, rest, body);
        assert!(status < 300, "{method} {rest} gave {status}: {answer}");
        answer
    }

    /// `rest` follows the bucket's name in the URL. In HTTP/1.0, no answer comes in chunks.
    fn request(&self, method: &str, rest: &str, body: &[u8]) -> (u16, String) {
        let host = format!("127.0.0.1:{}", self.store.port());
        let account =
            if self.store == Store::Minio { "".into() } else { format!("/{}", Store::USER) };
        let target = format!("{account}/{}{rest}", self.name);
        let request = http::Request::builder().method(method).uri(format!("http://{host}{target}"));
        let request = request.header("content-length", body.len());
        let request = request.header("x-ms-blob-type", "BlockBlob");
        let mut request = request.body(HttpRequestBody::empty()).unwrap();
        let signed = if self.store == Store::Minio {
            let key = AwsCredential {
                key_id: Store::USER.into(),
                secret_key: Store::SECRET.into(),
                token: None,
            };
            let signer = AwsAuthorizer::new(&key, "s3", Store::REGION).with_sign_payload(false);
            signer.try_authorize(&mut request, None)
        } else {
            let key = AzureCredential::AccessKey(AzureAccessKey::try_new(Store::SECRET).unwrap());
            AzureAuthorizer::new(&key, Store::USER).try_authorize(&mut request)
        };
        signed.unwrap();
        request.headers_mut().insert("host", host.parse().unwrap());
        let headers = request.headers().iter();
        let headers: String = headers
            .map(|(name, value)| format!("{name}: {}\r\n", value.to_str().unwrap()))
            .collect();
        let (mut server, mut answer) = (TcpStream::connect(host).unwrap(), String::new());
        server
            .write_all(format!("{method} {target} HTTP/1.0\r\n{headers}\r\n").as_bytes())
            .unwrap();
        server.write_all(body).unwrap();
        server.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }
}

fn path(key: &str) -> String {
    format!("/{}", utf8_percent_encode(key, IN_A_KEY))
}

impl Meter {
    fn relay(&self, client: &TcpStream, server: &TcpStream) {
        let pump = |mut from: &TcpStream, mut to: &TcpStream, is_counted: bool| {
            _ = to.set_nodelay(true);
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                let added = if is_counted { length as u64 } else { 0 };
                let (before, every) =
                    (self.sent.fetch_add(added, SeqCst), self.cut_every.load(SeqCst));
                let is_cut = before.checked_div(every) != (before + added).checked_div(every);
                if is_cut || to.write_all(&buffer[..length]).is_err() {
                    break;
                }
            }
            _ = from.shutdown(Shutdown::Both);
            _ = to.shutdown(Shutdown::Both);
        };
        thread::scope(|scope| {
            scope.spawn(|| pump(server, client, true));
            pump(client, server, false);
        });
    }
}
