//! What counts as the end of the data, and what is refused.

use super::{fed, holder, job, piped, records, send, writer};
use crate::{assert_numbered, numbered_csv};
use longshore_tests::{Backend, Site, is_alive, wait_until};
use std::io::Write;
use std::process::Stdio;

fn site(source: &str, keys: &str) -> Site {
    let site = Site::new(Backend::Sqlite);
    piped(&site, source, keys);
    site.write("in.csv", numbered_csv(5));
    site
}

#[test]
fn a_command_that_fails_is_not_the_end_and_its_last_record_is_not_taken() {
    for (script, words) in [
        (
            "echo 'no route' >&2; exit 3",
            "(exit status: 3), so its data is incomplete; it said: no route",
        ),
        ("kill -9 $$", "SIGKILL"),
        ("exec >&-; sleep 0.2; exit 1", "exit status: 1"),
        ("echo postgres://me:hunter2@db/x >&2; exit 1", "postgres://me:***@db/x"),
    ] {
        let site = site("command = 'sh writer.sh | cat'", "operator = 'stream'");
        site.write("writer.sh", format!("head -c -3 in.csv; {script}").replace("$$", "$PPID"));

        site.run().exits(12).says(words);

        assert_numbered(&site, 4);
        site.write("writer.sh", "cat in.csv");
        site.run().exits(0);
        assert_numbered(&site, 5);
    }
}

#[test]
fn a_command_that_fails_at_once_replaces_nothing() {
    let site = site("", "");
    site.db.exec("INSERT INTO t VALUES (1, 'note 1')");
    site.job(&job("command = ['false']", "apply = [{ mode = 'replace', allow_empty = true }]"));

    site.run().exits(8).says("the command failed");

    assert_numbered(&site, 1);
}

#[test]
fn a_list_of_arguments_goes_through_no_shell() {
    let site = site("command = ['printf', 'id,note\\n1,%s', '${NOTE}']", "");
    site.attempt().args(&["-u", "NOTE=$(touch x); `y` *"]).finish().exits(0);
    assert_eq!(site.db.value("SELECT note FROM t"), "$(touch x); `y` *");
}

#[test]
fn a_missing_end_marker_pauses_the_run_until_a_writer_sends_everything() {
    let site = site("path = 'fifo', end_marker = 'END'", "");
    let _writer = writer(&site, "in.csv");

    site.run().exits(12).says("without sending the end_marker");

    assert_eq!(site.db.count("t"), 0);
    for ending in ["END\r\n\n", "END"] {
        site.write("in.csv", numbered_csv(6) + ending);
        let _writer = writer(&site, "in.csv");
        site.run().exits(0);
        assert_numbered(&site, 6);
        site.db.exec("DELETE FROM t");
    }
}

#[test]
fn neither_data_after_the_marker_nor_a_failure_after_it_passes() {
    let run = |command| site(&format!("command = '{command}', end_marker = 'END'"), "").run();
    run("cat in.csv; echo END; echo 6,x").exits(12).says("goes on after the end_marker");
    run("cat in.csv; echo END; false").exits(12).says("the command failed");
}

#[test]
fn an_idle_pipe_checkpoints_and_stops_and_takes_its_command_with_it() {
    let site = site(
        "command = 'cat in.csv; sleep 1000 & echo $! > pid; wait'",
        "checkpoint.seconds = 0.1",
    );
    let mut process = site.attempt().spawn();
    site.await_status("job", |report| report.counts.read == 5);
    let pid = || std::fs::read_to_string(site.path("pid")).ok()?.trim().parse().ok();
    wait_until("the command has started its child", || pid().is_some());

    process.signal(libc::SIGTERM);

    assert_eq!(process.wait().exits(12).report().state, "interrupted");
    wait_until("the command's child is gone", || !is_alive(pid().unwrap()));
}

#[test]
fn a_run_that_waits_for_its_writer_to_start_over_stops_when_told() {
    let site = site("path = 'fifo'", "checkpoint.rows = 2");
    let process = site.attempt().spawn();
    let fifo = send(&site, &numbered_csv(2));
    site.await_status("job", |report| report.counts.read == 2);
    process.kill();
    drop(fifo);
    let mut process = site.attempt().spawn();
    site.await_status("job", |report| report.attempt == 2);

    process.signal(libc::SIGTERM);

    assert_eq!(process.wait().exits(12).report().state, "interrupted");
}

#[test]
fn records_that_trickle_in_are_applied_as_they_come() {
    let site = site("path = 'fifo'", "operator = 'stream'\nstream.latency_ms = 100");
    let process = site.attempt().spawn();
    let (mut fifo, mut sent) = (send(&site, "id,note\n"), 0);

    wait_until("a record is applied while more keep coming", || {
        sent += 1;
        fifo.write_all(records(sent..=sent).as_bytes()).unwrap();
        site.db.count("t") > 0
    });

    drop(fifo);
    process.wait().exits(0);
    assert_numbered(&site, sent);
}

#[test]
fn check_samples_a_command_and_leaves_a_fifo_alone() {
    let site = site("command = 'cat in.csv'", "");
    let check = || site.command(&["check", "job.toml"]).finish().exits(0);
    check().says("note 5");
    site.job(&job("path = 'fifo', end_marker = 'END'", ""));
    let (_holder, _writer) = (holder(&site), send(&site, &(numbered_csv(5) + "END\n")));

    check().says("its fields are not checked");

    assert!(!site.state_dir().exists());
    site.run().exits(0);
    assert_numbered(&site, 5);
}

#[test]
fn a_pipe_is_loaded_again_however_often_it_sends_the_same() {
    let site = site("", "");
    fed(&site, "in.csv", "").finish().exits(0);
    site.attempt().stdin(std::fs::File::open(site.path("in.csv")).unwrap()).finish().exits(0);
    assert_eq!(site.db.count("t"), 10);
}

#[test]
fn options_that_cannot_work_are_refused_with_the_remedy() {
    for (source, words) in [
        ("", "nothing is piped into standard input"),
        ("path = 'in.csv'", "module = \\\"file\\\""),
        ("path = 'absent'", "mkfifo"),
        ("path = 'fifo', command = 'true'", "give one"),
        ("command = 'true', on_restart = 'continue'", "fill a FIFO"),
        ("command = ['no-such-program']", "cannot start no-such-program"),
        ("command = []", "is empty"),
        ("command = 7", "a list of arguments"),
        ("path = 'fifo', end_marker = ''", "one line"),
        ("path = 'fifo', max_fallback_size = 10", "at least"),
        ("path = 'fifo', on_restart = 'resume'", "replay"),
        ("path = 'fifo', isolate = 'yes'", "true or false"),
    ] {
        site(source, "").run().exits(8).says(words);
    }
}

#[test]
fn a_ctrl_c_that_ends_the_writer_too_is_not_the_end_of_the_data() {
    for operator in ["stream", "update"] {
        let site = site("", &format!("operator = '{operator}'\ncheckpoint.seconds = 0.1"));
        let mut process = site.attempt().stdin(Stdio::piped()).spawn();
        let mut input = process.take_stdin();
        input.write_all((numbered_csv(4) + "5,no").as_bytes()).unwrap();
        site.await_status("job", |report| report.counts.read == 4);

        process.signal(libc::SIGINT);
        drop(input);

        let report = process.wait().exits(12).report();
        assert_eq!((&*report.phase, report.counts.read), ("acquisition", 4));
        fed(&site, "in.csv", "").finish().exits(0);
        assert_numbered(&site, 5);
    }
}
