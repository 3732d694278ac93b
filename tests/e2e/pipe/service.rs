//! Pipes under the service, and under a stand-in for systemd's file descriptor store.

use super::{job, piped, records, send};
use crate::{assert_numbered, numbered_csv};
use longshore_tests::{Backend, DEADLINE, Site, wait_until};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use std::io::{IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixDatagram;

fn fifo_job(site: &Site, restart: &str) -> String {
    let source = format!("path = '{}', on_restart = '{restart}'", site.path("fifo").display());
    job(&source, "operator = 'stream'\ncheckpoint.seconds = 0.1")
}

/// The next message that holds `word`, and its descriptor.
fn hear(systemd: &UnixDatagram, word: &str) -> (String, Option<OwnedFd>) {
    loop {
        let (mut text, mut space) =
            ([0; 1000], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let into = &mut [IoSliceMut::new(&mut text)];
        let len = recvmsg(systemd, into, &mut control, RecvFlags::CMSG_CLOEXEC).unwrap().bytes;
        let text = String::from_utf8_lossy(&text[..len]).into_owned();
        let fd = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
            _ => None,
        });
        if text.contains(word) {
            return (text, fd);
        }
    }
}

#[test]
fn a_fifo_in_systemd_s_store_loses_nothing_that_is_written_while_the_service_is_down() {
    for restart in ["replay", "continue"] {
        let site = Site::new(Backend::Sqlite);
        piped(&site, "", "");
        let systemd = UnixDatagram::bind(site.path("notify")).unwrap();
        systemd.set_read_timeout(Some(DEADLINE)).unwrap();
        let daemon = site.daemon().env("NOTIFY_SOCKET", site.path("notify")).spawn();
        site.drop_job("job", &fifo_job(&site, restart));
        let (stored, fd) = hear(&systemd, "FDSTORE=1");
        assert!(stored.contains("FDPOLL=0"), "{stored}");
        let name = stored.lines().find_map(|line| line.strip_prefix("FDNAME=")).unwrap();
        let mut fifo = send(&site, &numbered_csv(3));
        wait_until("the records are applied", || site.db.count("t") == 3);

        daemon.kill();
        fifo.write_all(records(4..=6).as_bytes()).unwrap();
        drop(fifo);

        let script = "exec 3<&0 </dev/null; LISTEN_PID=$$ LISTEN_FDS=1 \
                      exec \"$0\" --state-dir state daemon --config longshore.toml";
        let again = site.shell(script).stdin(fd.unwrap()).env("LISTEN_FDNAMES", name);
        let _daemon = again.env("NOTIFY_SOCKET", site.path("notify")).spawn();
        hear(&systemd, "FDSTORE=1");
        assert!(hear(&systemd, "FDSTOREREMOVE=1").0.contains(name));
        drop(systemd);
        assert_eq!(site.done("job").resumed_from, 3);
        assert_numbered(&site, 6);
    }
}

#[test]
fn a_pause_holds_the_fifo_for_a_writer_that_goes_on_and_ends_one_that_starts_over() {
    for restart in ["continue", "replay"] {
        let site = Site::new(Backend::Sqlite);
        piped(&site, "", "");
        let _daemon = site.serve();
        site.drop_job("job", &fifo_job(&site, restart));
        let mut fifo = send(&site, &numbered_csv(3));
        wait_until("the records are applied", || site.db.count("t") == 3);
        site.command(&["checkpoint", "job"]).finish().exits(0);

        site.command(&["pause", "job"]).finish().exits(0);

        site.await_status("job", |report| report.state == "paused");
        assert_eq!(fifo.write_all(records(4..=6).as_bytes()).is_ok(), restart == "continue");
        drop(fifo);
        site.command(&["resume", "job"]).finish().exits(0);
        if restart == "replay" {
            send(&site, &numbered_csv(6));
        }
        site.await_status("job", |report| report.state == "finished");
        assert_numbered(&site, 6);
    }
}

#[test]
fn a_dropped_job_gets_no_command_standard_input_or_outside_fifo_without_leave() {
    let (site, outside) = (Site::new(Backend::Sqlite), Site::new(Backend::Sqlite));
    piped(&site, "", "");
    piped(&outside, "", "");
    let command = job("command = ['printf', 'id,note\\n1,note 1']", "");
    let daemon = site.serve();

    for (name, keys, words) in [
        ("command", command.clone(), "allow.commands"),
        ("stdin", job("", ""), "no standard input"),
        ("outside", fifo_job(&outside, "replay"), "outside the folders"),
    ] {
        site.drop_job(name, &keys);
        assert!(site.failed(name).error.unwrap().contains(words), "{name}");
    }

    daemon.terminate();
    site.configure("allow.commands = true");
    let _daemon = site.serve();
    site.drop_job("job", &command);
    site.done("job");
    assert_numbered(&site, 1);
}

#[test]
fn release_keeps_what_was_still_in_the_held_fifo() {
    let site = Site::new(Backend::Sqlite);
    piped(&site, "", "");
    let _daemon = site.serve();
    site.drop_job("job", &fifo_job(&site, "continue"));
    let mut fifo = send(&site, &numbered_csv(3));
    wait_until("the records are applied", || site.db.count("t") == 3);
    site.command(&["pause", "job"]).finish().exits(0);
    site.await_status("job", |report| report.state == "paused");
    fifo.write_all(records(4..=6).as_bytes()).unwrap();

    let notes = site.command(&["release", "job", "--json"]).finish().exits(0).report().notes;

    let kept = notes.iter().filter_map(|note| note.split_once("is kept in "));
    let kept: String = kept.map(|(_, file)| std::fs::read_to_string(file).unwrap()).collect();
    assert_eq!(kept, numbered_csv(6));
}
