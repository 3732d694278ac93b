//! Telling a statement that waits for a lock from one that is only slow. It takes a second connection.

use longshore_connect::postgres::{Access, Params, connect};
use longshore_model::control::Control;
use std::convert::Infallible;
use std::time::Duration;
use tokio::time::sleep;
use tokio_postgres::types::Type;

const EVERY: Duration = Duration::from_secs(1);

pub const HOLDERS: &str =
    "SELECT string_agg(DISTINCT pid::text, ', ') FROM unnest(pg_blocking_pids($1::int)) AS pid";

pub struct LockWatch {
    pub params: Params,
    /// The server's process for the connection that is watched.
    pub pid: u64,
    /// Lists the processes that the process `$1` waits for.
    pub holders: &'static str,
}

impl LockWatch {
    /// Runs beside a statement until that has its answer. Without a connection it says nothing.
    pub async fn run(&self, control: &Control) -> Infallible {
        sleep(EVERY).await;
        if let Ok((client, connection, _)) =
            Box::pin(connect(&self.params, "longshore lock watch", Access::Write)).await
        {
            let ask = async {
                let pid = self.pid.cast_signed();
                while let Ok(rows) = client.query_typed(self.holders, &[(&pid, Type::INT8)]).await {
                    match rows.first().and_then(|row| row.try_get::<_, String>(0).ok()) {
                        Some(pids) => control.hold_up(format!(
                            "server process {pids} holds a lock that the load needs"
                        )),
                        None => control.go_on(),
                    }
                    sleep(EVERY).await;
                }
            };
            tokio::select! { () = ask => {}, _ = connection => {} }
        }
        std::future::pending().await
    }
}
