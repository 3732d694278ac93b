//! Logging in to Google Cloud Storage, by the application default credentials.

use super::login::{Login, no_retries};
use super::settings::{self, endpoint, place, printable, variable};
use crate::failure::{Failure, Outcome};
use crate::transport::{self, Transport};
use http::header::{ACCEPT_ENCODING, HeaderValue};
use object_store::gcp::GoogleCloudStorageBuilder;

pub fn log_in(bucket: &str, is_anonymous: bool) -> Outcome<(Login, Transport)> {
    // Without this, an object that is stored with gzip comes inflated, and with no ranges.
    let as_stored = [(ACCEPT_ENCODING, HeaderValue::from_static("gzip"))];
    let client = transport::client(None)?.default_headers(as_stored.into_iter().collect());
    let transport = Transport::new(client)?;
    let mut builder = GoogleCloudStorageBuilder::new();
    let file = place("CLOUDSDK_CONFIG", ".config/gcloud");
    let file = file.map(|folder| folder.join("application_default_credentials.json"));
    if let Some(file) = file.filter(|file| file.exists()) {
        builder = builder.with_application_credentials(file.to_string_lossy());
    }
    builder = settings::known_variables("GOOGLE_")
        .fold(builder, |builder, (key, value)| builder.with_config(key, value))
        .with_bucket_name(bucket)
        .with_retry(no_retries())
        .with_http_connector(transport.clone());
    let emulator = variable("STORAGE_EMULATOR_HOST")
        .map(|host| if host.contains("://") { host } else { format!("http://{host}") });
    if let Some(url) =
        emulator.clone().or_else(|| variable("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE"))
    {
        // gcloud's setting is for the JSON API, and the XML API is at the same server's top.
        builder = builder.with_base_url(endpoint(&url)?.trim_end_matches("/storage/v1"));
    }
    if is_anonymous || emulator.is_some() {
        // With a token of any kind, no file is read.
        builder = builder.with_skip_signature(true).with_bearer_token("");
    } else if let Some(token) = variable("CLOUDSDK_AUTH_ACCESS_TOKEN") {
        builder = builder.with_bearer_token(printable(token)?);
    }
    // The library's own message may quote the file.
    let store = builder.build().map_err(|_| {
        Failure::lasting(
            "Google's application default credentials cannot be read, or are neither a service \
             account's key nor a user's login; check GOOGLE_APPLICATION_CREDENTIALS",
        )
    })?;
    Ok((Login::Google(store), transport))
}
