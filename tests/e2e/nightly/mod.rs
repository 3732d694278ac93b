//! Running a job again and again, while its files grow, move, get corrected and come twice.

mod corrections;
mod doubts;
mod growing;
mod history;
mod only_rejects;
mod own_sql;
mod recognising;
mod replacing;
mod same_work;
mod staging;
mod whole_files;

use flate2::write::GzEncoder;
use longshore_tests::{Counts, Invocation, Outcome, Site, assert_same_rows};
use std::fs;
use std::io::Write;
use std::ops::RangeInclusive;

const GLOB: &str = "source.path = 'in/*.csv'";
const ARCHIVING: &str = "source = { path = 'in/*.csv', archive_dir = 'old' }";
const OPERATORS: [&str; 2] = ["operator = 'update'", "operator = 'stream'"];
const BEFORE_APPLYING: &str = "before:application:commit:applied";

/// A job that adds. Its table has no key, so a record loaded twice shows.
fn adding(site: &Site, keys: &str) {
    site.db.exec("CREATE TABLE t (id integer, note text)");
    site.job(keys);
}

/// A job that sets: a plain upsert.
fn setting(site: &Site, keys: &str) {
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, note text)");
    site.job(&format!("{keys}\napply = [{{ mode = 'upsert' }}]"));
}

fn records(ids: RangeInclusive<u64>) -> String {
    ids.map(|id| format!("{id},note {id}\n")).collect()
}

fn csv(ids: RangeInclusive<u64>) -> String {
    "id,note\n".to_owned() + &records(ids)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn rename(site: &Site, from: &str, to: &str) {
    fs::rename(site.path(from), site.path(to)).unwrap();
}

fn files_in(site: &Site, folder: &str) -> usize {
    site.path(folder).read_dir().map_or(0, Iterator::count)
}

#[track_caller]
fn run_with(site: &Site, flags: &[&str]) -> Outcome {
    site.attempt().args(flags).finish()
}

fn import(site: &Site, source: &str) -> Invocation {
    site.command(&["import", source, "--into", &site.db.url(), "--table", "t", "--json"])
}

/// Gives a command a pipe for its standard input. The text must fit the pipe's buffer.
fn fed(command: Invocation, text: &str) -> Invocation {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(text.as_bytes()).unwrap();
    command.stdin(reader)
}

/// Has another job take `t` and pause, so that jobs wait until it is released.
fn occupy(site: &Site) {
    site.write("occupier.csv", csv(0..=0));
    site.named_job("occupier", "source.path = 'occupier.csv'\npause_after_acquisition = true");
    site.command(&["run", "occupier.toml"]).finish().exits(12);
}

#[track_caller]
fn assert_ids(site: &Site, expected: impl IntoIterator<Item = u64>) {
    let expected: Vec<_> = expected.into_iter().map(|id| id.to_string()).collect();
    assert_same_rows(&site.db.rows("SELECT id FROM t ORDER BY id"), &expected, "t");
}

#[track_caller]
fn assert_nothing_new(outcome: Outcome) -> Outcome {
    let report = outcome.report();
    assert!(report.already_loaded && report.counts == Counts::ZERO, "something ran\n{outcome}");
    outcome.exits(0)
}

/// Runs a command that must be refused for a doubt about these files, and leave `t` as it is.
#[track_caller]
fn assert_doubted(site: &Site, command: Invocation, files: &[&str]) -> String {
    let rows = || site.db.rows("SELECT id, note FROM t ORDER BY id, note");
    let before = rows();
    let report = command.finish().exits(8).report();
    let (error, advice) = (report.error.unwrap(), report.advice.unwrap());
    assert_eq!(report.state, "refused");
    assert!(files.iter().all(|file| error.contains(file)), "{files:?} are not all in: {error}");
    assert!(advice.contains("--again") && advice.contains("--skip-repeats"), "{advice}");
    assert_same_rows(&rows(), &before, "t, after a refusal");
    error
}
