//! One file at an HTTPS URL.
//!
//! `object_store` has a client for these, but it cannot keep redirects to certain hosts, nor do
//! without HEAD, a length or ranges. A signed URL allows no HEAD, and many servers lack the others.
//!
//! | the server gives | the file is |
//! | --- | --- |
//! | a length, a version and ranges | read in ranges, like an object |
//! | a length and a version | copied to a temporary file once it is first read |
//! | less | copied when the source is opened, and known by its hash |

mod spool;

use crate::failure::{Failure, Kind, Outcome};
use crate::location::Page;
use crate::object::Object;
use crate::runtime::retrying;
use crate::transport;
use bytes::Bytes;
use http::StatusCode;
use http::header::{CONTENT_RANGE, DATE, ETAG, HeaderName, LAST_MODIFIED, RANGE};
use jiff::{SignedDuration, Timestamp};
use longshore_plugin_api::Context;
use reqwest::{Client, Response, redirect};
use spool::Spool;
use std::ops::Range;
use tokio::sync::OnceCell;

const MOST_REDIRECTS: usize = 10;

pub struct Web {
    client: Client,
    page: Page,
    has_ranges: bool,
    spool: OnceCell<Spool>,
}

impl Web {
    pub async fn open(page: &Page, context: &Context) -> Outcome<(Self, Object)> {
        let hosts = context.hosts.clone();
        admit(page, hosts.as_deref())?;
        let redirects = redirect::Policy::custom(move |to| {
            let admitted = match () {
                () if to.previous().len() > MOST_REDIRECTS => {
                    Err(Failure::lasting("it redirects without end"))
                }
                () if to.url().scheme() != "https" => {
                    Err(Failure::lasting("it redirects to a URL that is not https://"))
                }
                () => admit(&Page(to.url().clone()), hosts.as_deref()),
            };
            match admitted {
                Ok(()) => to.follow(),
                Err(failure) => to.error(failure),
            }
        });
        let client = transport::client(None)?.redirect(redirects).build()?;
        let mut web =
            Self { client, page: page.clone(), has_ranges: false, spool: OnceCell::new() };
        let (object, has_ranges) = retrying(|| web.describe()).await?;
        web.has_ranges = has_ranges;
        Ok((web, object))
    }

    /// The file as it is now, and whether the server gives ranges of it.
    async fn describe(&self) -> Outcome<(Object, bool)> {
        let mut answer = match self.get(Some(0..1)).await {
            // An empty file has no first byte.
            Err(failure) if failure.kind == Kind::Changed => self.get(None).await?,
            answer => answer?,
        };
        let (url, modified) = (self.page.to_string(), time(&answer, LAST_MODIFIED));
        let name = url.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
        // A second write within the same second would keep the time, and a tag that is made from it.
        let age = modified.zip(time(&answer, DATE)).map(|(then, now)| now.duration_since(then));
        let is_fresh = age.is_some_and(|age| age < SignedDuration::from_secs(2));
        let mut object = Object {
            key: url[name..].to_owned(),
            size: 0,
            modified: modified.and_then(|time| time.as_nanosecond().try_into().ok()),
            tag: String::new(),
            is_tag_lasting: !is_fresh && !self.page.depends_on_query(),
        };
        let is_partial = answer.status() == StatusCode::PARTIAL_CONTENT;
        let is_pinned = strong_tag(&answer).is_some() || age.is_some_and(|_| !is_fresh);
        if let Some((size, tag)) = version(&answer).filter(|_| is_pinned) {
            return Ok((Object { size, tag, ..object }, is_partial));
        }
        if is_partial {
            answer = self.get(None).await?;
        }
        let spool = Spool::of(answer)?;
        (object.size, object.tag) = spool.whole().await?;
        _ = self.spool.set(spool);
        Ok((Object { is_tag_lasting: true, ..object }, false))
    }

    /// One try.
    pub async fn fetch(&self, object: &Object, range: Range<u64>) -> Outcome<Bytes> {
        let pinned = |answer: Response| {
            let is_same =
                version(&answer).is_some_and(|it| it == (object.size, object.tag.clone()));
            is_same.then_some(answer).ok_or_else(Failure::changed)
        };
        if self.has_ranges && !self.spool.initialized() {
            let answer = pinned(self.get(Some(range.clone())).await?)?;
            let asked = format!("bytes {}-{}/", range.start, range.end - 1);
            // A cache may give a range at one time, and all of the file at another.
            if header(&answer, CONTENT_RANGE).is_some_and(|given| given.starts_with(&asked)) {
                return body(answer, (range.end - range.start) as usize).await;
            }
        }
        let start = || async { Spool::of(pinned(self.get(None).await?)?) };
        self.spool.get_or_try_init(start).await?.read(range).await
    }

    async fn get(&self, range: Option<Range<u64>>) -> Outcome<Response> {
        let mut request = self.client.get(self.page.0.clone());
        if let Some(Range { start, end }) = range {
            request = request.header(RANGE, format!("bytes={start}-{}", end - 1));
        }
        let answer = request.send().await?;
        match answer.status() {
            StatusCode::OK => Ok(answer),
            StatusCode::PARTIAL_CONTENT if range.is_some() => Ok(answer),
            _ => Err(Failure::of_answer(answer).await),
        }
    }
}

/// `hosts` are the service's `allow.hosts`.
fn admit(page: &Page, hosts: Option<&[String]>) -> Outcome<()> {
    let (host, port) = page.server();
    let both = format!("{host}:{port}");
    let names = |entry: &String| [host, &both].iter().any(|it| entry.eq_ignore_ascii_case(it));
    hosts.is_none_or(|hosts| hosts.iter().any(names)).then_some(()).ok_or_else(|| {
        Failure::lasting(format!(
            "it leads to the server {both}, which the service does not let jobs use (`allow.hosts` \
             in its configuration)"
        ))
    })
}

async fn body(mut answer: Response, length: usize) -> Outcome<Bytes> {
    let mut bytes = Vec::with_capacity(length);
    while let Some(chunk) = answer.chunk().await?.filter(|_| bytes.len() <= length) {
        bytes.extend_from_slice(&chunk);
    }
    let wrong = || Failure::new(Kind::Passing, "an answer was not as long as it said");
    (bytes.len() == length).then(|| bytes.into()).ok_or_else(wrong)
}

/// The whole file's length, and its tag.
fn version(answer: &Response) -> Option<(u64, String)> {
    let size = match answer.status() {
        StatusCode::PARTIAL_CONTENT => {
            header(answer, CONTENT_RANGE)?.rsplit('/').next()?.parse().ok()
        }
        _ => answer.content_length(),
    };
    Some((size?, strong_tag(answer).or_else(|| header(answer, LAST_MODIFIED))?.to_owned()))
}

/// A weak one may stay the same though the bytes differ.
fn strong_tag(answer: &Response) -> Option<&str> {
    header(answer, ETAG).filter(|tag| !tag.is_empty() && !tag.starts_with("W/"))
}

fn time(answer: &Response, name: HeaderName) -> Option<Timestamp> {
    jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header(answer, name)?).ok()
}

fn header(answer: &Response, name: HeaderName) -> Option<&str> {
    answer.headers().get(name)?.to_str().ok()
}
