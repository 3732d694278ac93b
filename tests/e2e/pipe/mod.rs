//! The `pipe` module.

mod endings;
mod fallback;
mod restarts;
mod service;

use longshore_tests::{Invocation, Process, Site};
use rustix::fs::{CWD, FileType, Mode, OFlags};
use std::fs::File;
use std::io::Write;

/// The table of [`crate::numbered`], a FIFO `fifo`, and a job with these keys for the module.
fn piped(site: &Site, source: &str, keys: &str) {
    site.db.exec("CREATE TABLE t (id integer, note text)");
    make_fifo(site);
    site.job(&job(source, keys));
}

fn job(source: &str, keys: &str) -> String {
    format!("{keys}\nsource = {{ module = 'pipe', {source} }}")
}

fn make_fifo(site: &Site) {
    rustix::fs::mknodat(CWD, site.path("fifo"), FileType::Fifo, Mode::RUSR | Mode::WUSR, 0)
        .unwrap();
}

/// Writes a file to the FIFO, and dies if the reader goes.
fn writer(site: &Site, file: &str) -> Process {
    site.shell(&format!("exec cat {file} > fifo")).spawn()
}

/// Keeps the FIFO's buffer alive, and reads nothing.
fn holder(site: &Site) -> File {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    rustix::fs::open(site.path("fifo"), flags, Mode::empty()).unwrap().into()
}

/// Waits for a reader, sends `text`, and leaves the FIFO open.
fn send(site: &Site, text: &str) -> File {
    let mut fifo = File::options().write(true).open(site.path("fifo")).unwrap();
    fifo.write_all(text.as_bytes()).unwrap();
    fifo
}

/// `run job.toml --json`, with a file piped into it.
fn fed(site: &Site, file: &str, flags: &str) -> Invocation {
    site.shell(&format!("cat {file} | \"$0\" --state-dir state run job.toml --json {flags}"))
}

fn records(ids: std::ops::RangeInclusive<u64>) -> String {
    ids.map(|id| format!("{id},note {id}\n")).collect()
}

/// The bytes in the job's fallback files.
fn fallback_size(site: &Site) -> u64 {
    let entries = site.state_dir().join("sources/job").read_dir().into_iter().flatten().flatten();
    let files = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("fallback"));
    files.flat_map(|entry| entry.metadata()).map(|metadata| metadata.len()).sum()
}
