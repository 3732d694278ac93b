//! `skip_last_rows`.

use super::{csv, import};
use crate::{after_checkpoint, assert_numbered};
use longshore_tests::files::workbook::{Sheet, xlsx};
use longshore_tests::files::zip;
use longshore_tests::{Backend, Site};

fn site() -> Site {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (id integer, note text)");
    site
}

#[test]
fn each_file_loses_its_last_rows_and_blank_lines_do_not_count() {
    let site = site();
    let footed = |ids| [&csv(ids)[..], b"\nTotal,\"two\nlines\"\n,\nPrinted today\n\n"].concat();
    site.write("in/a", footed(1..=2));
    site.write("in/b", zip(&[("1.csv", &footed(3..=3)), ("2.csv", &footed(4..=4))]));
    site.write(
        "in/c",
        xlsx(&[Sheet::new("S", ["id|note", "5|note 5", "", "Total|=A2:5", "Printed today"])]),
    );
    site.write("in/d", "id,note\nTotal,0");

    import(&site, "in/*", &["--skip-last-rows", "2"]).exits(0);

    assert_numbered(&site, 5);
}

#[test]
fn a_total_whose_label_would_convert_is_rejected_until_the_job_says_what_it_is() {
    for (flags, status, rows) in
        [(&[][..], 4, 2), (&["--skip-last-rows", "1"], 0, 2), (&["--skip-last-rows", "0"], 0, 4)]
    {
        let site = site();
        site.write("in/a", "note,id\nnote 1,1\nTotal,1\n");
        site.write("in/b", xlsx(&[Sheet::new("S", ["note|id", "note 2|2", "", "Total|=B2:2"])]));

        import(&site, "in/*", flags).exits(status);

        assert_eq!(site.db.count("t"), rows);
    }
}

#[test]
fn a_run_is_resumed_just_before_them() {
    let site = site();
    site.write("in.csv", [&csv(1..=40_000)[..], b"0,total"].concat());
    site.job("format.skip_last_rows = 1\ncheckpoint.rows = 10000");
    site.attempt().crash_at(&after_checkpoint(1));
    site.attempt().env("LONGSHORE_CONVERTERS", "2").crash_at(&after_checkpoint(3));

    site.run().exits(0);

    assert_numbered(&site, 40_000);
}

#[test]
fn an_export_of_rejects_loses_none_to_it() {
    let site = site();
    site.write("in.csv", "id,note\n1,note 1\nx,note 2\nTotal,2\n");
    site.job("format.skip_last_rows = 1");
    site.run().exits(4);
    site.command(&["rejects", "job", "--export", "bad.csv"]).finish().exits(0);
    site.write(
        "bad.csv",
        std::fs::read_to_string(site.path("bad.csv")).unwrap().replace("x,", "2,"),
    );

    site.attempt().args(&["--source", "bad.csv"]).finish().exits(0);

    assert_numbered(&site, 2);
}
