//! A stream whose first files give nothing but rejects. Such a run starts over, so those files must
//! not count as loaded meanwhile.

use longshore_tests::{Site, on_each_database, wait_until};

on_each_database!(
    files_in_a_wrong_format_all_load_once_the_format_is_right,
    the_rejects_of_a_first_file_outlast_a_kill,
    a_followed_folder_keeps_the_rejects_of_its_first_file,
);

fn set_up(site: &Site, days: [&str; 3]) {
    site.db.exec("CREATE TABLE t (day date)");
    for (name, day) in ["a", "b", "c"].into_iter().zip(days).filter(|(_, day)| !day.is_empty()) {
        site.write(&format!("in-{name}.csv"), format!("day\n{day}\n"));
    }
}

fn job(site: &Site, keys: &str) {
    let stream = "operator = 'stream'\nstream.pack = 1\nformat.delimiter = ','";
    site.job(&format!("{stream}\nsource.path = 'in-*.csv'\n{keys}"));
}

fn files_in_a_wrong_format_all_load_once_the_format_is_right(like: Site) {
    for keys in ["", "source.archive_dir = 'done'"] {
        let site = like.another();
        set_up(&site, ["1|2|2026", "2|2|2026", "3|2|2026"]);
        job(&site, keys);
        site.run().exits(12).says("wrong format");

        job(&site, &format!("{keys}\nformat.date_format = '%d|%m|%Y'"));

        assert_eq!(site.run().exits(0).counts().inserted, 3);
    }
}

fn the_rejects_of_a_first_file_outlast_a_kill(like: Site) {
    // The first commit has the first reject, the second also its file's end, and the third a row.
    for (keys, pack) in [("", 2), ("", 3), ("checkpoint.rows = 2\nstream.robust = false", 2)] {
        let site = like.another();
        set_up(&site, ["never", "soon", "2026-02-03\n2026-02-04"]);
        job(&site, keys);
        site.attempt().crash_at(&format!("after:acquisition:commit:pack#{pack}"));

        assert_eq!(site.run().exits(4).counts().read, 4);

        assert_eq!(site.db.rows("SELECT record FROM t_ET ORDER BY record_no"), ["never", "soon"]);
        assert_eq!(site.db.count("t"), 2);
        assert!(site.run().exits(0).report().already_loaded);
    }
}

fn a_followed_folder_keeps_the_rejects_of_its_first_file(site: Site) {
    set_up(&site, ["never", "", ""]);
    job(&site, "source.follow = true");
    site.attempt().crash_at("after:acquisition:commit:checkpoint");
    site.write("in-b.csv", "day\n2026-02-03\n");

    let _process = site.attempt().spawn();

    wait_until("the next file is loaded", || site.db.count("t") == 1);
    assert_eq!(site.db.rows("SELECT record FROM t_ET"), ["never"]);
}
