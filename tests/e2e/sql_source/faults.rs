//! Servers that crash, connections that break and queries that never end, under one process.

use super::*;
use crate::assert_numbered;
use longshore_tests::{Cluster, wait_until};
use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

from_each_source!(a_crash_of_the_target_scrolls_back_in_the_same_process);

fn a_crash_of_the_target_scrolls_back_in_the_same_process(origin: Origin) {
    origin.numbered(ROWS);
    let cluster = Cluster::private();
    for way in WAYS {
        let site = target_at(Site::on(&cluster), &origin.source(way));
        let mut process = site.attempt().stop_at("before:acquisition:commit:checkpoint#5");

        cluster.crash();
        cluster.start();
        process.wake();

        let report = process.wait().exits(0).report();
        assert!(report.counts.read == ROWS && report.retrieved > ROWS, "{way}: {report:?}");
        assert_numbered(&site, ROWS);
    }
}

mod a_lost_source_connection_is_made_again {
    use super::Origin;

    #[test]
    fn postgres() {
        super::lose_connection(Origin::postgres());
    }

    #[test]
    #[ignore = "needs LONGSHORE_TEST_MSSQL_URL"]
    fn mssql() {
        super::lose_connection(Origin::mssql());
    }
}

fn lose_connection(origin: Origin) {
    origin.numbered(ROWS);
    for way in WAYS {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (server, relay) = (origin.server(), listener.local_addr().unwrap().to_string());
        let mut url = origin.url().replace(&server, &relay);
        if origin.backend().is_none() && !url.contains("host_name_in_certificate") {
            let (host, mark) =
                (server.rsplit_once(':').unwrap().0, if url.contains('?') { '&' } else { '?' });
            url += &format!("{mark}host_name_in_certificate={host}");
        }
        let site = target(&origin.source(&format!("url = '{url}'\n{way}")));
        // The first connection ends amid the rows.
        let relaying = thread::spawn(move || {
            [120_000, u64::MAX].map(|limit| relay_one(&listener, &server, limit))
        });

        assert_eq!(site.run().exits(0).counts().read, ROWS);

        assert_numbered(&site, ROWS);
        wait_until("both connections have ended", || relaying.is_finished());
        assert_eq!(relaying.join().unwrap()[0], 120_000);
    }
}

/// Passes on one connection, and at most `limit` bytes from the server. Returns how many it did.
fn relay_one(listener: &TcpListener, server: &str, limit: u64) -> u64 {
    let (client, server) = (listener.accept().unwrap().0, TcpStream::connect(server).unwrap());
    thread::scope(|scope| {
        scope.spawn(|| {
            _ = io::copy(&mut &client, &mut &server);
            _ = server.shutdown(Shutdown::Both);
        });
        let passed = io::copy(&mut (&server).take(limit), &mut &client).unwrap_or_default();
        _ = client.shutdown(Shutdown::Both);
        passed
    })
}

#[test]
fn a_job_stops_amid_a_query_that_never_ends_and_cancels_it() {
    let origin = Origin::postgres();
    let site = target(&origin.source("query = 'SELECT 1 AS id FROM pg_sleep(100000)'"));
    let sleeping = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    let mut process = site.attempt().spawn();
    wait_until("the query runs", || origin.site().db.count(sleeping) == 1);

    process.signal(libc::SIGTERM);

    assert_eq!(process.wait().report().state, "interrupted");
    wait_until("the query is cancelled", || origin.site().db.count(sleeping) == 0);
}

#[test]
fn memory_does_not_grow_with_the_source() {
    let origin = Origin::postgres();
    let query = "SELECT id, repeat('x', 10000) AS note FROM generate_series(1, 30000) AS id";
    let site = target("");
    site.job(&format!(
        "format.ignore_fields = ['note']\n{}",
        origin.source(&format!("query = \"{query}\""))
    ));

    let mut process = site.attempt().stop_at("before:application:commit:applied");

    assert!(process.peak_memory() < 150 << 20, "{} bytes for 300 MB", process.peak_memory());
    process.wake();
    assert_eq!(process.wait().exits(0).counts().inserted, 30_000);
}
