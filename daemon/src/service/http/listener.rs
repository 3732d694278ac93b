//! The listening socket, its thread, and the limits on clients.

use super::answer::Answers;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, oneshot};

/// Others wait in the kernel's backlog, where they take no descriptor from the loads.
const MOST_CLIENTS: usize = 64;
const LONGEST_HEAD: usize = 32 << 10;
const TIME_TO_ASK: Duration = Duration::from_secs(5);
/// For the whole exchange, so that a client that does not read cannot keep its place.
const TIME_TO_END: Duration = Duration::from_secs(30);

pub struct Listener {
    pub asked: SocketAddr,
    /// Differs from `asked` when that leaves the port to the kernel.
    pub bound: SocketAddr,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl Listener {
    pub fn start(asked: SocketAddr, answers: Answers) -> io::Result<Self> {
        let socket = std::net::TcpListener::bind(asked)?;
        socket.set_nonblocking(true)?;
        let bound = socket.local_addr()?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(1)
            .thread_name("http-reader")
            .build()?;
        let socket = {
            let _inside = runtime.enter();
            TcpListener::from_std(socket)?
        };
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("http".into()).spawn(move || {
            runtime.block_on(async {
                tokio::select! {
                    () = accept(socket, answers.into()) => {}
                    _ = stopped => {}
                }
            });
            // The main loop waits for this thread, and must not wait for a read of the journals.
            runtime.shutdown_background();
        })?;
        Ok(Self { asked, bound, stop, thread })
    }

    /// Returns the address, once it is free.
    pub fn stop(self) -> SocketAddr {
        drop(self.stop);
        _ = self.thread.join();
        self.bound
    }
}

async fn accept(socket: TcpListener, answers: Arc<Answers>) {
    let places = Arc::new(Semaphore::new(MOST_CLIENTS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = socket.accept().await else {
            // Out of descriptors, most likely, which only waiting can mend.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let answers = answers.clone();
        tokio::spawn(async move {
            _ = tokio::time::timeout(TIME_TO_END, serve(stream, &answers)).await;
            drop(place);
        });
    }
}

/// Answers one request.
async fn serve(stream: TcpStream, answers: &Answers) -> hyper::Result<()> {
    let answer = service_fn(|request| async {
        Ok::<_, Infallible>(answers.to(request.into_parts().0).await)
    });
    http1::Builder::new()
        .keep_alive(false)
        .max_buf_size(LONGEST_HEAD)
        .timer(TokioTimer::new())
        .header_read_timeout(TIME_TO_ASK)
        .serve_connection(TokioIo::new(stream), answer)
        .await
}
