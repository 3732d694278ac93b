//! Who may join, and what.

use super::*;
use std::fs;

/// A folder of its own, with the site's job and its files as they are.
fn elsewhere(site: &Site) -> Invocation {
    site.shell("rm -rf away host2; mkdir away; cp -a in job.toml away/").finish().exits(0);
    loader(site, 2).current_dir(site.path("away"))
}

#[test]
fn a_loader_with_other_rules_variables_or_files_is_refused() {
    let site = postgres();
    let keys =
        "variables.MORE = '0'\napply = [{ mode = 'upsert', set.amount = 'amount + ${MORE}' }]";
    set_up(&site, KEYED, keys);
    let edit = |name: &str, old: &str, new: &str| {
        let text = fs::read_to_string(site.path(name)).unwrap();
        assert!(text.contains(old));
        site.write(name, text.replace(old, new));
    };
    let refusals = || {
        let other = elsewhere(&site);
        edit("away/job.toml", "amount + ", "amount - ");
        other.finish().exits(8).says("cannot join").says("other rules");
        elsewhere(&site).args(&["-u", "MORE=1"]).finish().exits(8).says("other variables");
        let other = elsewhere(&site);
        fs::remove_file(site.path("away/in/0004.csv")).unwrap();
        other.finish().exits(8).says("does not see 0004.csv");
        let other = elsewhere(&site);
        edit("away/in/0003.csv", ",31", ",99");
        other.finish().exits(8).says("another length or time for 0003.csv");
    };
    let lead = loader(&site, 1).stop_at("after:acquisition:commit:lease#2");

    refusals();
    lead.kill();
    refusals();

    assert_eq!(standing(&site)["read"], 10);
    elsewhere(&site).finish().exits(4);
    let expected = Loaded::alone(&site, |it| set_up(it, KEYED, keys));
    assert_eq!(Loaded::at(&site), expected);
}

#[test]
fn what_cannot_be_shared_is_refused_before_any_change() {
    let sqlite = Site::new(Backend::Sqlite);
    set_up(&sqlite, KEYED, "");
    loader(&sqlite, 1).finish().exits(8).says("SQLite is a file that takes one writer");
    assert_eq!(sqlite.db.tables(), ["t"]);

    let site = postgres();
    set_up(&site, KEYED, "");
    for flag in ["--again", "--from-start", "--dry-run"] {
        loader(&site, 1).arg(flag).finish().exits(8).says(&format!("cannot be used with {flag}"));
    }
    site.job("source = { module = 'pipe', path = '-' }");
    loader(&site, 1).finish().exits(8).says("files or objects");
    assert_eq!(site.db.tables(), ["t"]);
}

#[test]
fn a_run_that_was_begun_without_the_flag_lets_others_in_on_any_route() {
    let cases = [
        (KEYED, format!("route = 'staged'\n{FOLDING}")),
        (KEYED, format!("route = 'overlapped'\n{FOLDING}")),
        (KEYED, "route = 'swap'".to_owned()),
        (UNKEYED, "operator = 'stream'".to_owned()),
        (UNKEYED, "operator = 'stream'\nconnections = 2".to_owned()),
    ];
    for (table, keys) in cases {
        println!("{keys}");
        let (site, keys) = (postgres(), format!("checkpoint.rows = 4\n{keys}"));
        set_up(&site, table, &keys);
        let mut first = site.attempt().stop_at("after:setup:commit:setup");
        let second = following(&site, 2);
        let locks = "SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database \
            WHERE locktype = 'advisory' AND datname = current_database()";
        // The job's lock, the berth's three names, and the knock.
        wait_until("it asks to be let in", || site.db.value(locks) == "5");

        first.wake();

        let outcome = first.wait().exits(4);
        second.wait().exits(4);
        assert!(shares(&outcome.json()).iter().sum::<u64>() >= 40, "{outcome}");
        let (mut loaded, mut expected) =
            (Loaded::at(&site), Loaded::alone(&site, |it| set_up(it, table, &keys)));
        // A stream's own lanes keep their places, so the files that are dealt later are numbered after them.
        for it in [&mut loaded, &mut expected].into_iter().filter(|_| keys.contains("connections"))
        {
            it.rejects = it.rejects.iter().map(|it| it.split_once('|').unwrap().1.into()).collect();
            it.rejects.sort();
        }
        assert_eq!(loaded, expected);
    }
}

#[test]
fn where_the_order_matters_one_streams_and_the_other_stands_by() {
    let (site, keys) = (postgres(), format!("operator = 'stream'\nstream.pack = 5\n{FOLDING}"));
    set_up(&site, KEYED, &keys);
    let mut frozen = leasing_for(&site, 1, "1").stop_at("before:acquisition:commit:pack#4");

    let outcome = leasing_for(&site, 2, "1").finish().exits(4);

    outcome.says("stand by, since the order of the records matters");
    frozen.wake();
    frozen.wait().exits(4);
    assert_eq!(Loaded::at(&site), Loaded::alone(&site, |it| set_up(it, KEYED, &keys)));
}
