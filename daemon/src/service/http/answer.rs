//! Which request gets which answer.

use super::overview::Cache;
use super::{metrics, page};
use crate::service::lock::locked;
use crate::service::shared::{BEAT, Service};
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{Method, StatusCode};
use longshore_model::fault::Result;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tokio::sync::Mutex;

const HTML: &str = "text/html; charset=utf-8";
const METRICS: &str = "text/plain; version=0.0.4; charset=utf-8";
const TEXT: &str = "text/plain; charset=utf-8";
/// The main loop counts as stuck once it has missed this many beats.
const MISSED_BEATS: u32 = 3;

type Response = hyper::Response<String>;

pub struct Answers {
    service: Arc<Service>,
    stopping: Arc<AtomicBool>,
    on_loopback: bool,
    cache: Arc<Mutex<Cache>>,
}

impl Answers {
    pub fn new(service: &Arc<Service>, stopping: &Arc<AtomicBool>, address: SocketAddr) -> Self {
        Self {
            service: service.clone(),
            stopping: stopping.clone(),
            on_loopback: address.ip().to_canonical().is_loopback(),
            cache: Mutex::new(Cache::new(service.clone())).into(),
        }
    }

    pub async fn to(&self, request: Parts) -> Response {
        // Any web site can point its own name at loopback, and then read what is served there.
        if self.on_loopback && !request.headers.get_all(header::HOST).iter().all(is_local) {
            return plain(StatusCode::FORBIDDEN, "Ask for localhost, or for an IP address.");
        }
        if ![Method::GET, Method::HEAD].contains(&request.method) {
            let mut refusal = plain(StatusCode::METHOD_NOT_ALLOWED, "Only GET and HEAD work here.");
            refusal.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET, HEAD"));
            return refusal;
        }
        match request.uri.path() {
            "/healthz" => self.health(),
            "/metrics" => {
                self.reading(|cache| {
                    Ok(respond(StatusCode::OK, METRICS, metrics::text(cache.all()?)))
                })
                .await
            }
            "/" => {
                let view = page::View::of(request.uri.query().unwrap_or_default());
                self.reading(move |cache| status_page(cache, &view)).await
            }
            _ => plain(StatusCode::NOT_FOUND, "The paths are /, /metrics and /healthz."),
        }
    }

    fn health(&self) -> Response {
        if self.stopping.load(Ordering::SeqCst) {
            plain(StatusCode::SERVICE_UNAVAILABLE, "stopping")
        } else if locked(&self.service.beat).elapsed() > BEAT * MISSED_BEATS {
            plain(StatusCode::SERVICE_UNAVAILABLE, "the main loop is stuck")
        } else {
            plain(StatusCode::OK, "ok")
        }
    }

    /// Reads the journals on a thread that may block, for one request at a time. A request whose
    /// client has left gives up its turn.
    async fn reading(
        &self,
        read: impl FnOnce(&mut Cache) -> Result<Response> + Send + 'static,
    ) -> Response {
        let mut cache = self.cache.clone().lock_owned().await;
        let why = match tokio::task::spawn_blocking(move || read(&mut cache)).await {
            Ok(Ok(response)) => return response,
            Ok(Err(fault)) => format!("{fault}\n{}", fault.advice()),
            Err(_) => "Longshore met an internal error. The service's log has the details.".into(),
        };
        plain(StatusCode::INTERNAL_SERVER_ERROR, &why)
    }
}

fn status_page(cache: &mut Cache, view: &page::View) -> Result<Response> {
    let (status, page) = match &view.job {
        None => (StatusCode::OK, page::overview(view, cache.all()?)),
        Some(name) => match name.parse().ok().and_then(|name| cache.one(name)) {
            Some(job) => (StatusCode::OK, page::one_job(view, job)),
            None => (StatusCode::NOT_FOUND, page::unknown_job(view, name)),
        },
    };
    Ok(respond(status, HTML, page.into_string()))
}

fn is_local(host: &HeaderValue) -> bool {
    Authority::try_from(host.as_bytes()).is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok()
    })
}

fn plain(status: StatusCode, text: &str) -> Response {
    respond(status, TEXT, format!("{text}\n"))
}

fn respond(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, page::POLICY.as_str()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
