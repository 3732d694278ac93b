//! Two loaders give what one gives, under every operator and mode.

use super::*;

on_servers!(
    each_operator_and_mode_gives_what_one_process_gives,
    one_large_file_is_shared_in_ranges
);

fn each_operator_and_mode_gives_what_one_process_gives(like: Site) {
    let filled = format!("{KEYED}; INSERT INTO t VALUES (1, 7), (900, 7)");
    let cases = [
        (KEYED, FOLDING.to_owned()),
        (KEYED, String::new()),
        (UNKEYED, "operator = 'stream'".into()),
        (KEYED, "operator = 'load'".into()),
        (KEYED, format!("commit = 'checkpointed'\ncheckpoint.rows = 7\n{FOLDING}")),
        (&filled, "error_limit = 99\napply = [{ mode = 'replace' }]".into()),
        (&filled, "error_limit = 99\napply = [{ mode = 'sync' }]".into()),
        (KEYED, format!("guard = true\ntables.work = ['kept']\n{FOLDING}")),
    ];
    for (table, keys) in cases {
        println!("{keys}");
        let site = like.another();
        set_up(&site, table, &keys);

        let outcomes = run_on_two(&site).map(|outcome| outcome.exits(4));

        let expected = Loaded::alone(&like, |site| set_up(site, table, &keys));
        assert_eq!(Loaded::at(&site), expected);
        for outcome in outcomes {
            assert_eq!(outcome.counts(), expected.counts);
            assert_eq!(shares(&outcome.json()).iter().sum::<u64>(), 60, "{outcome}");
        }
        if site.db.has_table("kept") {
            assert_eq!(site.db.value("SELECT max(longshore_record) FROM kept"), "60");
        }
    }
}

/// Each record has line feeds within quotes, and some lines are empty.
fn write_large_file(site: &Site) {
    let line = |number| {
        let (id, amount) = record(number, 700);
        let blank = if number % 50 == 0 { "\n" } else { "" };
        format!("{id},{amount},\"1,2,\n3,4,{}\n\"\n{blank}", "-".repeat(400))
    };
    site.write(
        "in/large.csv",
        "id,amount,note\n".to_owned() + &(0..3000).map(line).collect::<String>(),
    );
}

fn set_up_large(site: &Site) {
    site.db.exec(KEYED);
    write_large_file(site);
    site.job(&format!("{GLOB}\nformat.ignore_fields = ['note']\ncheckpoint.rows = 250\n{FOLDING}"));
}

fn one_large_file_is_shared_in_ranges(site: Site) {
    set_up_large(&site);
    loader(&site, 3).crash_at("after:acquisition:commit:checkpoint#3");
    let mut lead = loader(&site, 1).stop_at("after:acquisition:commit:range");
    let other = loader(&site, 2).spawn();
    wait_until("the other has read", || {
        shares(&standing(&site)).get(1).is_some_and(|read| *read > 0)
    });

    lead.wake();

    lead.wait().exits(4);
    other.wait().exits(4);
    assert_eq!(Loaded::at(&site), Loaded::alone(&site, set_up_large));
    // The next night knows the file as one delivery, even under another name.
    std::fs::rename(site.path("in/large.csv"), site.path("in/moved.csv")).unwrap();
    assert!(loader(&site, 2).finish().exits(0).report().already_loaded);
}

#[test]
fn a_file_that_changes_after_it_is_cut_is_not_loaded_in_two_versions() {
    let site = postgres();
    set_up_large(&site);
    loader(&site, 1).crash_at("after:acquisition:commit:range");
    let text = std::fs::read_to_string(site.path("in/large.csv")).unwrap();
    site.write("in/large.csv", text.replacen("\n1,1,", "\n1,2,", 1));

    let outcome = site.run();

    assert!(outcome.mentions("has changed") && !outcome.status.success(), "{outcome}");
    assert_eq!(site.db.count("t"), 0);
    site.attempt().arg("--from-start").finish().exits(4);
    assert_eq!(site.db.count("t"), 700);
}

#[test]
fn a_compressed_file_is_read_by_one_loader() {
    let site = postgres();
    site.db.exec(UNKEYED);
    let mut random = fastrand::Rng::with_seed(1);
    let line =
        |id| format!("{id},1,{}\n", String::from_iter((0..999).map(|_| random.alphabetic())));
    site.write("in.csv", "id,amount,note\n".to_owned() + &(0..1500).map(line).collect::<String>());
    site.shell("gzip in.csv").finish().exits(0);
    site.job("source.path = 'in.csv.gz'\nformat.ignore_fields = ['note']");

    let report = loader(&site, 1).finish().exits(0).json();

    assert_eq!(report["loaders"][0]["lanes"], 1);
    assert_eq!(site.db.value("SELECT count(*), count(DISTINCT id) FROM t"), "1500|1500");
}

#[test]
fn rejects_are_exported_with_their_own_files_headers() {
    let (site, alone) = (postgres(), postgres());
    [&site, &alone].into_iter().for_each(|site| set_up(site, KEYED, ""));
    run_on_two(&site);
    alone.run().exits(4);

    on_host(&site, 2, &["rejects", "job", "--export", "out.csv"]).finish().exits(0);

    alone.command(&["rejects", "job", "--export", "out.csv"]).finish().exits(0);
    let exported = |site: &Site| {
        let files = site.files().into_iter();
        files.filter(|(name, _)| name.to_string_lossy().starts_with("out")).collect::<Vec<_>>()
    };
    assert!(!exported(&alone).is_empty());
    assert_eq!(exported(&site), exported(&alone));
}
