//! A file at an HTTPS URL, from servers of each manner.

use super::{LARGE, assert_hidden, assert_large, csv, job, large, site};
use crate::{after_checkpoint, assert_numbered};
use longshore_tests::{Invocation, Manner, Site, WebServer, wait_until};

const MANNERS: [Manner; 3] = [Manner::Ranges, Manner::Whole, Manner::Generated];

fn attempt(site: &Site, server: &WebServer) -> Invocation {
    WebServer::trusted_by(&[server], site.attempt())
}

#[test]
fn a_file_is_resumed_and_loaded_once_whatever_its_server_offers() {
    for manner in MANNERS {
        let (site, server) = (site(), WebServer::new(manner, csv(1..=30_000)));
        job(&site, &server.url("in/a.csv"), "checkpoint.rows = 10000");
        let run = || attempt(&site, &server).finish().exits(0).report();
        attempt(&site, &server).crash_at(&after_checkpoint(2));

        assert_eq!(run().resumed_from, 20_000);
        assert!(run().already_loaded);
        server.replace(csv(1..=30_002));
        assert_eq!(run().counts.inserted, 2);

        assert_numbered(&site, 30_002);
    }
}

#[test]
fn a_change_between_attempts_is_caught_whatever_the_server_offers() {
    for manner in MANNERS {
        let (site, server) = (site(), WebServer::new(manner, csv(1..=30_000)));
        job(&site, &server.url("a.csv"), "checkpoint.rows = 10000");
        attempt(&site, &server).crash_at(&after_checkpoint(2));

        server.replace(csv(1..=30_000).replace("\n2,", "\n3,"));

        attempt(&site, &server).finish().exits(8).says("a.csv has changed");
        assert_eq!(site.db.count("t"), 0);
    }
}

#[test]
fn a_file_that_is_replaced_under_a_run_is_never_mixed() {
    let (site, server) = (site(), WebServer::new(Manner::Ranges, large()));
    job(&site, &server.url("a.csv"), "checkpoint.rows = 100");
    let mut attempt = attempt(&site, &server).stop_at(&after_checkpoint(1));

    server.replace(large().replace("nn", "oo"));
    attempt.wake();

    attempt.wait().exits(8).says("replaced or removed while it was read");
    assert_eq!(site.db.count("t"), 0);
}

#[test]
fn a_signature_is_a_secret_and_a_new_one_resumes_the_run() {
    let (site, server) = (site(), WebServer::new(Manner::Ranges, large()));
    let import = |signature: &str, flag: &str| {
        let url = server.url(&format!("a.csv?X-Amz-Expires=60&X-Amz-Signature={signature}"));
        let command =
            site.command(&["import", &url, "--into", &site.db.url(), "--table", "t", flag]);
        WebServer::trusted_by(&[&server], command.args(&["--set", "checkpoint.rows=1000"]))
    };
    let mut outcomes = vec![import("hush-hush-1", "--print-job").finish().exits(0).says("${env:")];
    let stopped = import("hush-hush-1", "--json").stop_at(&after_checkpoint(9));
    let arguments = std::fs::read_to_string(format!("/proc/{}/cmdline", stopped.id())).unwrap();
    assert!(arguments.contains("a.csv") && !arguments.contains("hush"));
    outcomes.push(stopped.kill());
    server.behave(Manner::Status(403));
    outcomes.push(import("hush-hush-1", "--json").finish().exits(12).says("403 Forbidden"));
    server.behave(Manner::Ranges);
    server.take_sent();

    outcomes.push(import("hush-hush-2", "--json").finish().exits(0));

    assert_eq!(outcomes[3].report().resumed_from, LARGE * 9 / 10);
    assert!(server.take_sent() < large().len() * 15 / 100);
    assert!(server.requests().last().unwrap().contains("X-Amz-Signature=hush-hush-2"));
    // The server gives no time, and the time of the run must not stand in for one.
    let ended = jiff::Timestamp::now().as_second();
    wait_until("the next second", || jiff::Timestamp::now().as_second() > ended);
    assert!(import("hush-hush-3", "--json").finish().exits(0).report().already_loaded);
    assert!(server.take_sent() < 10);
    assert_large(&site);
    outcomes
        .push(site.command(&["loads", "t", "--json"]).finish().exits(0).says(&server.url("a.csv")));
    server.behave(Manner::Status(404));
    for url in [
        server.url("a.csv"),
        "${AT}/a.csv".into(),
        "http://127.0.0.1:1/a".into(),
        "az://c/a".into(),
    ] {
        job(
            &site,
            &format!("{url}?sig=hush-hush"),
            &format!("variables.AT = '{}'", server.url("in")),
        );
        outcomes.push(attempt(&site, &server).finish().exits(8));
    }
    assert_hidden("hush-hush", &site, &outcomes, &["job.toml"]);
}

#[test]
fn a_query_that_is_no_signature_may_name_another_file() {
    // Both answers have one length and one time.
    let (site, first) = (site(), WebServer::new(Manner::Ranges, csv(1..=2)));
    let server = WebServer::new(Manner::RedirectTo(first.url("a")), "");
    let second = WebServer::new(Manner::Ranges, csv(3..=4));
    let attempt = |day: u8| {
        job(&site, &server.url(&format!("export?day={day}")), "checkpoint.rows = 1");
        WebServer::trusted_by(&[&server, &first, &second], site.attempt())
    };
    attempt(1).crash_at(&after_checkpoint(1));
    attempt(2).finish().exits(8).says("source.path");
    attempt(1).finish().exits(0);

    server.behave(Manner::RedirectTo(second.url("a")));
    attempt(2).finish().exits(0);

    assert_numbered(&site, 4);
    assert!(!second.requests().concat().contains("day="));
}

#[test]
fn an_answer_that_is_no_whole_file_loads_nothing() {
    let (site, server) = (site(), WebServer::new(Manner::Ranges, csv(1..=3)));
    job(&site, &server.url("a.csv"), "");
    let stranger = WebServer::new(Manner::Ranges, "");
    attempt(&site, &stranger).finish().exits(8).says("certificate");
    for (manner, words) in [
        (Manner::Status(404), "404 Not Found"),
        (Manner::Status(204), "204 No Content"),
        (Manner::RedirectTo(format!("http://{}/", server.address())), "not https://"),
        (Manner::RedirectTo(server.url("a.csv")), "redirects without end"),
    ] {
        server.behave(manner);
        attempt(&site, &server).finish().exits(8).says(words);
    }
    server.behave(Manner::Ranges);
    server.replace("");
    attempt(&site, &server).finish().exits(8).says("is empty");
    assert_eq!(site.db.count("t"), 0);
}

#[test]
fn a_server_that_fails_for_a_while_is_tried_again() {
    for manner in [Manner::Status(503), Manner::CutOff] {
        let (site, server) = (site(), WebServer::new(manner, csv(1..=2)));
        job(&site, &server.url("a.csv"), "");
        let attempt = attempt(&site, &server).spawn();

        wait_until("it is asked again", || server.requests().len() > 1);
        server.replace(csv(1..=3));
        server.behave(Manner::Ranges);

        attempt.wait().exits(0);
        assert_numbered(&site, 3);
    }
}
