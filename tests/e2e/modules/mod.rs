//! Third parties' modules: the examples, the conformance suite, and modules that go wrong.

mod acknowledging;
mod arrow;
mod conformance;
mod declarations;
mod examples;
mod isolation;
mod options;
mod released;
mod state;

use longshore_tests::{Backend, Invocation, Site};

/// A site with a job that loads from the module `faulty`, which has that fault.
fn faulty(fault: &str, keys: &str) -> Site {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (id integer, note text)");
    build_faulty(&site, fault);
    site.job(&format!("source.module = 'faulty'\n{keys}"));
    site
}

/// A site with a job that loads from the module `queue`, built with these flags.
fn queue(flags: &[&str], keys: &str) -> Site {
    let site = Site::new(Backend::Sqlite);
    crate::numbered(&site, 0, &format!("source.module = 'queue'\n{keys}"));
    site.build_module("queue", "tests/modules/queue.c", flags);
    site
}

fn build_faulty(site: &Site, fault: &str) {
    site.build_module("faulty", "tests/modules/faulty.c", &[&format!("-DFAULT=\"{fault}\"")]);
}

fn build_squares(site: &Site) {
    site.build_module("squares", "plugins/examples/squares/squares.c", &["-pedantic"]);
}

/// The Rust example is built beside the binary.
fn with_plugins(command: Invocation) -> Invocation {
    let built = longshore_tests::binary().parent().unwrap().to_owned();
    command.args(&["--plugin-dir", "plugins", "--plugin-dir"]).arg(built)
}

fn fill_folder(site: &Site, files: usize) {
    (0..files).for_each(|n| site.write(&format!("folder/{n:04} \"a\",\nb"), "x".repeat(n)));
}
