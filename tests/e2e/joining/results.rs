//! Two loaders give what one gives, under every operator and mode.

use super::*;

on_servers!(each_operator_and_mode_gives_what_one_process_gives);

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
