//! Trying the hosts in libpq's order, each with its own password and its own choice of TLS.

use super::challenges::{Methods, Watch};
use super::channel::{AsItIs, Channel, Endpoint};
use super::errors::{is_lost, message};
use super::failure::Failure;
use super::params::{Host, Params};
use super::pgpass::password_for;
use super::tls::Tls;
use crate::{Error, Result};
use std::error::Error as _;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use tokio_postgres::config::{ChannelBinding, SslMode, SslNegotiation};
use tokio_postgres::error::SqlState;
use tokio_postgres::{CancelToken, Client, Config, SimpleQueryMessage};

/// The future that does a client's I/O. The caller spawns it.
pub type Connection = tokio_postgres::Connection<Channel, Channel>;

type Session = (Client, Connection, Canceller);

/// What a session is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// Of several servers, one that takes writes is preferred.
    Write,
}

/// Cancels a session's statement, over a second connection that is made as the first was.
pub struct Canceller {
    token: CancelToken,
    params: Params,
    endpoint: Endpoint,
    tls: Option<Tls>,
}

impl Canceller {
    /// The server never says whether it worked.
    pub async fn cancel(&self) {
        let Ok(mut channel) = self.endpoint.open(&self.params).await else { return };
        if let Some(tls) = &self.tls {
            if !self.params.is_direct() && !matches!(channel.offers_tls().await, Ok(true)) {
                return;
            }
            let Ok(secured) = channel.secure(tls).await else { return };
            channel = secured;
        }
        _ = self.token.cancel_query_raw(channel, AsItIs).await;
    }
}

pub async fn connect(params: &Params, application: &str, access: Access) -> Result<Session> {
    let session = Logon { params, application, access }.search().await;
    session.map_err(|error| error.connecting(&params.public(), params.password_file.as_deref()))
}

struct Logon<'a> {
    params: &'a Params,
    application: &'a str,
    access: Access,
}

/// How a server suits `target_session_attrs`.
enum Fit {
    Good,
    IfNoBetter,
    Bad,
}

impl Logon<'_> {
    async fn search(&self) -> Result<Session> {
        let hosts = self.ordered(self.params.hosts());
        let (mut second_best, mut reasons) = (None, Vec::new());
        for host in &hosts {
            let mut note = |why: &str| match hosts.len() {
                1 => reasons.push(why.to_owned()),
                _ => reasons.push(format!("{}:{}: {why}", host.destination(), host.port)),
            };
            let lookup = async { Endpoint::all_of(host).await.map_err(Failure::unreachable) };
            let endpoints = self.in_time(lookup).await.unwrap_or_else(|failure| {
                note(&failure.error.message);
                Vec::new()
            });
            let has_choice = hosts.len() > 1 || endpoints.len() > 1;
            for endpoint in self.ordered(endpoints) {
                let visit = async {
                    let mut session = self.negotiate(host, &endpoint).await?;
                    Ok((self.fit(&mut session, has_choice).await?, session))
                };
                match self.in_time(visit).await {
                    Ok((Fit::Good, session)) => return Ok(session),
                    Ok((Fit::IfNoBetter, session)) => second_best = second_best.or(Some(session)),
                    Ok((Fit::Bad, _)) => {
                        note("the server is not what target_session_attrs asks for")
                    }
                    Err(Failure { error, may_move_on, .. }) => {
                        note(&error.message);
                        if !may_move_on {
                            return Err(Error { message: reasons.join("; "), ..error });
                        }
                    }
                }
            }
        }
        reasons.dedup();
        second_best.ok_or_else(|| Error::new(true, reasons.join("; ")))
    }

    fn ordered<T>(&self, mut choices: Vec<T>) -> Vec<T> {
        if self.params.get("load_balance_hosts") == Some("random") {
            fastrand::shuffle(&mut choices);
        }
        choices
    }

    async fn in_time<T>(
        &self,
        step: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let patience = match self.params.number("connect_timeout").unwrap_or(20) {
            0 => Duration::MAX,
            seconds => Duration::from_secs(seconds.into()),
        };
        let outcome = tokio::time::timeout(patience, step).await;
        outcome.unwrap_or_else(|_| Err(Failure::unreachable(Error::unanswered())))
    }

    /// `prefer` tries TLS first and `allow` tries it second. A Unix socket never has it.
    async fn negotiate(&self, host: &Host<'_>, endpoint: &Endpoint) -> Result<Session, Failure> {
        let mode = if host.is_socket() { "disable" } else { self.params.ssl_mode() };
        let wants_tls = !matches!(mode, "disable" | "allow");
        let first = match self.log_on(host, endpoint, wants_tls).await {
            Err(failure) if failure.may_switch && matches!(mode, "allow" | "prefer") => failure,
            outcome => return outcome,
        };
        self.log_on(host, endpoint, !wants_tls).await.map_err(|mut second| {
            if second.error.message != first.error.message {
                let how = if wants_tls { "without" } else { "with" };
                let (one, other) = (first.error.message, second.error.message);
                second.error.message = format!("{one}; then {how} TLS: {other}");
            }
            second
        })
    }

    async fn log_on(
        &self,
        host: &Host<'_>,
        endpoint: &Endpoint,
        wants_tls: bool,
    ) -> Result<Session, Failure> {
        let params = self.params;
        let (mut channel, mut tls) = (endpoint.open(params).await?, None);
        if wants_tls && (params.is_direct() || channel.offers_tls().await?) {
            channel = channel.secure(tls.insert(Tls::new(params, host)?)).await?;
        } else if wants_tls && !matches!(params.ssl_mode(), "allow" | "prefer") {
            return Err(Failure::refused(
                "the server does not support TLS, which sslmode requires",
            ));
        }
        let allowed = params.get("require_auth").map_or(Ok(Methods::all()), Methods::parse);
        let lacks_certificate = params.get("sslcertmode") == Some("require")
            && !tls.as_ref().is_some_and(Tls::has_sent_certificate);
        let watch = Watch::new(allowed.map_err(Failure::refused)?, lacks_certificate);
        let (accepted, is_as_wanted) = (watch.accepted.clone(), channel.is_secure == wants_tls);
        channel.watch = Some(watch);

        let user = self.user()?;
        let mut config = self.config(&user);
        // The server may need no password, so one that cannot be read matters only if it refuses.
        let password = password_for(params, host, &user);
        if let Ok(Some(password)) = &password {
            config.password(password);
        }
        match config.connect_raw(channel, AsItIs).await {
            Ok((client, connection)) => {
                let (token, endpoint) = (client.cancel_token(), endpoint.clone());
                Ok((client, connection, Canceller { token, params: params.clone(), endpoint, tls }))
            }
            Err(error) => {
                let mut failure = failure_of(&error);
                failure.may_switch &= is_as_wanted && !accepted.load(Relaxed);
                if let (false, Err(unread)) = (failure.error.transient, password) {
                    let advice = unread.advice.as_deref().unwrap_or_default();
                    failure.error.advice = Some(format!("{unread}. {advice}"));
                }
                Err(failure)
            }
        }
    }

    fn user(&self) -> Result<String, Failure> {
        let own = || uzers::get_effective_username()?.into_string().ok();
        let user = self.params.get("user").map(String::from).or_else(own);
        user.ok_or_else(|| Failure::refused("this process's user has no name; give one in the URL"))
    }

    fn config(&self, user: &str) -> Config {
        let (params, mut config) = (self.params, Config::new());
        config.user(user).dbname(params.get("dbname").unwrap_or(user));
        config.application_name(self.application);
        config.ssl_mode(SslMode::Require).ssl_negotiation(SslNegotiation::Direct);
        config.channel_binding(match params.get("channel_binding") {
            Some("require") => ChannelBinding::Require,
            Some("disable") => ChannelBinding::Disable,
            _ => ChannelBinding::Prefer,
        });
        let settings = params.session.iter().map(|(name, value)| {
            let escape = |c: char| (c == '\\' || c.is_ascii_whitespace()).then_some('\\');
            let value = value.chars().flat_map(|c| escape(c).into_iter().chain([c]));
            format!("-c{name}={}", value.collect::<String>())
        });
        let options: Vec<_> =
            params.get("options").map(String::from).into_iter().chain(settings).collect();
        if !options.is_empty() {
            config.options(options.join(" "));
        }
        config
    }

    async fn fit(&self, session: &mut Session, has_choice: bool) -> Result<Fit, Failure> {
        const IN_RECOVERY: &str = "SELECT pg_catalog.pg_is_in_recovery()";
        const READ_ONLY: &str = "SHOW transaction_read_only";
        let (question, wanted, otherwise) = match self.params.get("target_session_attrs") {
            Some("read-write") => (READ_ONLY, "off", Fit::Bad),
            Some("read-only") => (READ_ONLY, "on", Fit::Bad),
            Some("primary") => (IN_RECOVERY, "f", Fit::Bad),
            Some("standby") => (IN_RECOVERY, "t", Fit::Bad),
            Some("prefer-standby") => (IN_RECOVERY, "t", Fit::IfNoBetter),
            _ if self.access == Access::Write && has_choice => (READ_ONLY, "off", Fit::IfNoBetter),
            _ => return Ok(Fit::Good),
        };
        let (client, connection, _) = session;
        let answer = tokio::select! {
            answer = client.simple_query(question) => answer.map_err(|error| message(&error)),
            _ = connection => Err("the server closed the connection".to_owned()),
        };
        let is_wanted = |message: &SimpleQueryMessage| matches!(message, SimpleQueryMessage::Row(row) if row.try_get(0).ok() == Some(Some(wanted)));
        let suits = answer.map_err(Failure::unreachable)?.iter().any(is_wanted);
        Ok(if suits { Fit::Good } else { otherwise })
    }
}

/// Once a server has refused the logon, no other host is tried, unless it is starting or stopping.
fn failure_of(error: &tokio_postgres::Error) -> Failure {
    let own_words = error.source().filter(|source| source.is::<std::io::Error>());
    let text = own_words.map_or_else(|| message(error), ToString::to_string);
    match error.code() {
        Some(code) if *code == SqlState::CANNOT_CONNECT_NOW => Failure::unreachable(text),
        Some(_) => Failure { may_switch: true, ..Error::new(is_lost(error), text).into() },
        None if is_lost(error) => Failure::unreachable(text),
        None => Failure::refused(text),
    }
}
