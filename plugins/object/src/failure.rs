//! Why a request failed, in words that are safe to show, and what that means for the job.
//!
//! A server's answer is never quoted, since it may repeat the request with its token.

use http::StatusCode;
use longshore_plugin_api::Error;
use reqwest::Response;
use std::error::Error as Cause;
use std::{fmt, io, iter};

pub type Outcome<T> = Result<T, Failure>;

#[derive(Debug, Clone)]
pub struct Failure {
    pub kind: Kind,
    pub why: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    /// Another try may succeed.
    Passing,
    Missing,
    /// The object is no longer of the version that was asked for.
    Changed,
    Denied,
    /// The bucket is in this region, or the request was wrong in some other way.
    InRegion(String),
    Unsupported,
    Lasting,
}

impl Failure {
    pub fn new(kind: Kind, why: impl Into<String>) -> Self {
        Self { kind, why: why.into() }
    }

    pub fn lasting(why: impl Into<String>) -> Self {
        Self::new(Kind::Lasting, why)
    }

    pub fn changed() -> Self {
        Self::new(Kind::Changed, "it has been replaced")
    }

    /// For an answer that is no success.
    pub async fn of_answer(mut answer: Response) -> Self {
        let status = answer.status();
        let word = |text: &str| {
            let is_word = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
            (is_word && (1..50).contains(&text.len())).then(|| text.to_owned())
        };
        let header = |name| word(answer.headers().get(name)?.to_str().ok()?);
        let region = header("x-amz-bucket-region");
        let code = header("x-ms-error-code").or_else(|| header("x-minio-error-code"));
        let start = answer.chunk().await.ok().flatten().unwrap_or_default();
        let start = String::from_utf8_lossy(&start);
        let code = code.or_else(|| word(start.split_once("<Code>")?.1.split_once('<')?.0));
        let kind = match (status.as_u16(), region) {
            (301 | 307 | 400, Some(region)) => Kind::InRegion(region),
            (401 | 403, _) => Kind::Denied,
            (404 | 410, _) => Kind::Missing,
            (412 | 416, _) => Kind::Changed,
            (501, _) => Kind::Unsupported,
            (408 | 429 | 500.., _) => Kind::Passing,
            _ => Kind::Lasting,
        };
        let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
        let status = match status {
            StatusCode::MOVED_PERMANENTLY => "that it has moved".to_owned(),
            status => status.to_string(),
        };
        Self::new(kind, format!("the server answered {status}{code}"))
    }

    /// `doing` is what failed, as in `read s3://a/b`.
    pub fn in_doing(self, doing: impl fmt::Display) -> Error {
        let message = format!("cannot {doing}: {}", self.why);
        match self.kind {
            Kind::Passing => Error::transient(message),
            _ => Error::fatal(message),
        }
    }

    /// One of these that a library has wrapped in its own error.
    fn within(error: &(dyn Cause + 'static)) -> Option<Self> {
        causes(error).find_map(|cause| cause.downcast_ref().cloned())
    }
}

fn causes<'a>(error: &'a (dyn Cause + 'static)) -> impl Iterator<Item = &'a (dyn Cause + 'static)> {
    // An `io::Error` gives the cause of the error that it wraps, and not that error.
    iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        Self::within(&error).unwrap_or_else(|| {
            let is_lasting = error.is_builder()
                || error.is_redirect()
                || causes(&error).any(|cause| cause.is::<rustls::Error>());
            let why = causes(&error).last().map(ToString::to_string).unwrap_or_default();
            Self::new(if is_lasting { Kind::Lasting } else { Kind::Passing }, why)
        })
    }
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        Self::within(&error).unwrap_or_else(|| match error {
            object_store::Error::NotFound { .. } => Self::new(Kind::Missing, "it is a folder"),
            object_store::Error::Generic { source, .. } => Self::lasting(source.to_string()),
            error => Self::lasting(error.to_string()),
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.why)
    }
}

impl Cause for Failure {}
