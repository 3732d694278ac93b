//! The socket to one server, with or without TLS.
//!
//! The driver would make this itself, but with one set of TLS settings for all hosts, and with no
//! way to see who is behind a Unix socket or what the server asks for.

use super::challenges::Watch;
use super::failure::Failure;
use super::params::{Host, Params};
use super::tls::{Io, Tls};
use socket2::{SockRef, TcpKeepalive};
use std::convert::Infallible;
use std::future::{Ready, ready};
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::{TcpStream, UnixStream};
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};

/// The message that asks a server whether it has TLS.
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];

#[derive(Clone)]
pub(super) enum Endpoint {
    Tcp(SocketAddr),
    /// A socket's path, or its abstract name after a zero byte.
    Unix(String),
}

impl Endpoint {
    pub async fn all_of(host: &Host<'_>) -> io::Result<Vec<Self>> {
        let (destination, port) = (host.destination(), host.port_number().unwrap_or_default());
        if !host.is_socket() {
            return Ok(tokio::net::lookup_host((destination, port))
                .await?
                .map(Self::Tcp)
                .collect());
        }
        let folder =
            destination.strip_prefix('@').map_or(destination.into(), |it| format!("\0{it}"));
        Ok(vec![Self::Unix(format!("{folder}/.s.PGSQL.{port}"))])
    }

    pub async fn open(&self, params: &Params) -> Result<Channel, Failure> {
        let io: Box<dyn Io> = match self {
            Self::Tcp(address) => {
                let socket = TcpStream::connect(address).await.map_err(Failure::unreachable)?;
                tune(&socket, params).map_err(|error| {
                    Failure::refused(format!("cannot set keepalives or tcp_user_timeout: {error}"))
                })?;
                Box::new(socket)
            }
            Self::Unix(path) => {
                let socket = UnixStream::connect(path).await.map_err(Failure::unreachable)?;
                params.get("requirepeer").map_or(Ok(()), |user| check_peer(&socket, user))?;
                Box::new(socket)
            }
        };
        Ok(Channel { io, binding: None, is_secure: false, watch: None })
    }
}

/// By default, a dead server is noticed within a minute. Zero leaves a setting to the system.
fn tune(socket: &TcpStream, params: &Params) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let socket = SockRef::from(socket);
    let setting = |key, usual| Some(params.number(key).unwrap_or(usual)).filter(|it| *it > 0);
    if let Some(milliseconds) = setting("tcp_user_timeout", 0) {
        socket.set_tcp_user_timeout(Some(Duration::from_millis(milliseconds.into())))?;
    }
    if setting("keepalives", 1).is_none() {
        return Ok(());
    }
    let mut keepalive = TcpKeepalive::new();
    if let Some(seconds) = setting("keepalives_idle", 20) {
        keepalive = keepalive.with_time(Duration::from_secs(seconds.into()));
    }
    if let Some(seconds) = setting("keepalives_interval", 10) {
        keepalive = keepalive.with_interval(Duration::from_secs(seconds.into()));
    }
    if let Some(count) = setting("keepalives_count", 3) {
        keepalive = keepalive.with_retries(count);
    }
    socket.set_tcp_keepalive(&keepalive)
}

fn check_peer(socket: &UnixStream, wanted: &str) -> Result<(), Failure> {
    let id = socket.peer_cred().map_err(Failure::unreachable)?.uid();
    let name = uzers::get_user_by_uid(id).map(|user| user.name().to_string_lossy().into_owned());
    if name.as_deref() == Some(wanted) {
        return Ok(());
    }
    let name = name.unwrap_or_else(|| format!("user {id}"));
    Err(Failure::refused(format!("requirepeer is {wanted}, but the server runs as {name}")))
}

pub struct Channel {
    io: Box<dyn Io>,
    /// The hash of the server's certificate, which SCRAM binds the logon to.
    binding: Option<Vec<u8>>,
    pub(super) is_secure: bool,
    pub(super) watch: Option<Watch>,
}

impl Channel {
    /// Whether the server will start TLS. Exactly one byte is read, so that nothing sent in clear
    /// can pass for part of the secured session.
    pub(super) async fn offers_tls(&mut self) -> Result<bool, Failure> {
        self.io.write_all(&SSL_REQUEST).await.map_err(Failure::unreachable)?;
        match self.io.read_u8().await.map_err(Failure::unreachable)? {
            b'S' => Ok(true),
            b'N' => Ok(false),
            // Its text is not shown, since anyone on the way may have written it.
            b'E' => {
                Err(Failure::unreachable("the server answered the request for TLS with an error"))
            }
            _ => Err(Failure::refused("the server's answer is not PostgreSQL's")),
        }
    }

    pub(super) async fn secure(self, tls: &Tls) -> Result<Self, Failure> {
        let (io, binding) = tls.shake_hands(self.io).await?;
        Ok(Self { io, binding, is_secure: true, watch: None })
    }
}

impl AsyncRead for Channel {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        std::task::ready!(Pin::new(&mut self.io).poll_read(context, buffer))?;
        if let Some(Err(why)) = self.watch.as_mut().map(|it| it.see(&buffer.filled()[start..])) {
            buffer.set_filled(start);
            return Poll::Ready(Err(io::Error::new(io::ErrorKind::InvalidData, why)));
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Channel {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}

impl TlsStream for Channel {
    fn channel_binding(&self) -> ChannelBinding {
        self.binding.clone().map_or_else(ChannelBinding::none, ChannelBinding::tls_server_end_point)
    }
}

/// Hands the driver a finished channel as the outcome of a direct TLS handshake. That is the only
/// way to give it the channel binding.
pub(super) struct AsItIs;

impl TlsConnect<Channel> for AsItIs {
    type Stream = Channel;
    type Error = Infallible;
    type Future = Ready<Result<Channel, Infallible>>;

    fn connect(self, channel: Channel) -> Self::Future {
        ready(Ok(channel))
    }
}
