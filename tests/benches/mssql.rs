//! Times Longshore beside FreeTDS's `freebcp`, on the server that `LONGSHORE_TEST_MSSQL_URL` names.
//!
//! `cargo bench -p longshore-tests --bench mssql -- [ROWS [TURNS]]`; the defaults are 1,000,000 and 3.

use longshore_tests::bench::{self, Input, Shape, Store, measure};
use longshore_tests::{Backend, Site, mssql};
use std::process::Command;

const LOADERS: [&str; 4] = ["freebcp", "update", "load", "stream"];

fn main() {
    let Some([rows, turns]) = bench::start([1_000_000, 3]) else { return };
    if std::env::var_os("LONGSHORE_TEST_MSSQL_URL").is_none() {
        return println!("SKIPPED: LONGSHORE_TEST_MSSQL_URL is not set.");
    }
    let store = Store::open();
    let input = store.input(Shape::Ordered, 1..=rows);
    // Babelfish misreads the shorter decimals that freebcp sends for a lower precision.
    let table = input.table().replace("note text", "note varchar(60)").replace("(12,2)", "(38,2)");
    let mut times = LOADERS.map(|_| Vec::new());
    for _ in 0..turns {
        for (loader, times) in LOADERS.iter().zip(&mut times) {
            let site = Site::new(Backend::Mssql);
            site.db.exec(&table);
            times.push(measure(command(loader, &site, &input), 0).time.as_secs_f64());
            input.check(&site.db, 0..0, loader);
        }
    }
    let medians = times.map(|times| bench::median(times.into_iter()));
    println!("{rows} rows; the median of {turns} turns");
    for (loader, seconds) in LOADERS.iter().zip(medians) {
        println!("{loader:<9}{seconds:>8.2} s{:>7.2}", seconds / medians[0]);
    }
}

fn command(loader: &str, site: &Site, input: &Input) -> Command {
    if loader != "freebcp" {
        site.job(&format!("operator = '{loader}'\nsource.path = {:?}", input.path()));
        return site.attempt().into_command();
    }
    let [user, password, server] = mssql::login();
    let mut freebcp = Command::new("freebcp");
    freebcp.env("TDSVER", "7.4").args(["t", "in"]).arg(input.path());
    freebcp.args(["-S", &server, "-U", &user, "-P", &password, "-D", site.db.name()]);
    freebcp.args(["-c", "-t", ",", "-F", "2", "-b", "100000"]);
    freebcp
}
