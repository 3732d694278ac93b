//! Files as people have them, into new tables and into ones that exist.

mod first_lines;
mod hints;
mod matching;
mod names;
mod new_dates;
mod new_numbers;
mod second_night;
mod two_readings;
mod values;

use longshore_tests::{Invocation, Outcome, Site};

/// `import` into `t`, with `flags` as they would be typed in a shell.
fn import_of(site: &Site, source: &str, flags: &str) -> Invocation {
    let (state, url) = (site.state_dir(), site.db.url());
    let state = state.display();
    site.shell(&format!(
        "exec \"$0\" --state-dir '{state}' import {source} --into '{url}' --table t {flags}"
    ))
}

/// Writes `in.csv`, and imports it.
fn import(site: &Site, file: &str, flags: &str) -> Outcome {
    site.write("in.csv", file);
    import_of(site, "in.csv", flags).finish()
}

/// A new site like `like`, whose `t` is created from `file`, and the summary.
#[track_caller]
fn created(like: &Site, file: &str, flags: &str) -> (Site, Outcome) {
    let site = like.another();
    let outcome = import(&site, file, &format!("--create {flags}")).exits(0);
    (site, outcome)
}

/// Asserts that `--create` refuses the file, and names the flags of each reading. Under each, `t` gets
/// these rows.
#[track_caller]
fn assert_readings(like: &Site, file: &str, readings: &[(&str, &[&str])]) {
    let mut refusal = import(like, file, "--create").exits(8);
    assert!(!like.db.has_table("t"), "{file}");
    for (flags, expected) in readings {
        refusal = refusal.says(flags);
        assert_eq!(rows(&created(like, file, flags).0), *expected, "{flags}");
    }
}

/// In order, and with no zeros at the end of a fraction, which some databases keep.
fn rows(site: &Site) -> Vec<String> {
    let mut rows: Vec<_> = site
        .db
        .rows("SELECT * FROM t")
        .iter()
        .map(|row| {
            let cells = row.split('|').map(|cell| match cell.parse::<f64>() {
                Ok(_) if cell.contains('.') && !cell.contains('e') => {
                    cell.trim_end_matches('0').trim_end_matches('.')
                }
                _ => cell,
            });
            cells.collect::<Vec<_>>().join("|")
        })
        .collect();
    rows.sort();
    rows
}

/// The columns that a summary says were created, with the same words for each database's types.
#[track_caller]
fn columns(outcome: &Outcome) -> String {
    let line = outcome.stdout.lines().find(|line| line.starts_with("  created ")).expect("a table");
    let list = &line[line.find('(').unwrap() + 1..line.len() - 1];
    let column = |column: &str| {
        let column = column.replace("double precision", "float").replace(" without time zone", "");
        let (name, ty) = column.rsplit_once(' ').unwrap();
        let ty = match ty.split('(').next().unwrap() {
            "nvarchar" => "text",
            "decimal" => "numeric",
            "real" => "float",
            "datetime2" => "timestamp",
            ty => ty,
        };
        format!("{} {ty}", name.to_lowercase())
    };
    list.split(", ").map(column).collect::<Vec<_>>().join(", ")
}

/// The code and the message of each record that did not convert.
fn rejects(site: &Site) -> Vec<String> {
    site.db.rows("SELECT code, message FROM t_ET ORDER BY record_no")
}
