//! `--dry-run` gives what the real run will, and leaves nothing.

use super::together::{TOGETHER, two_tables};
use super::{job_of_steps, load, outcomes, steps_of};
use longshore_tests::{Backend, Outcome, Site, on_each_database};

on_each_database!(
    it_gives_the_counts_and_rejects_of_the_real_run_and_leaves_nothing,
    a_later_step_sees_the_rows_of_an_earlier_one,
    it_pauses_where_the_real_run_would_and_leaves_no_lock,
    it_shows_what_resuming_would_do_and_leaves_the_open_run_alone,
    an_import_from_standard_input_creates_no_table,
);

fn dry(site: &Site) -> Outcome {
    site.attempt().arg("--dry-run").finish()
}

fn names(site: &Site) -> Vec<std::path::PathBuf> {
    site.files().into_keys().collect()
}

fn it_gives_the_counts_and_rejects_of_the_real_run_and_leaves_nothing(site: Site) {
    let ways = [
        "",
        "route = 'swap'",
        "route = 'overlapped'",
        "operator = 'stream'\nstream.pack = 2",
        "commit = 'checkpointed'\ncheckpoint.rows = 2",
    ];
    for keys in ways {
        let site = site.another();
        site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, n integer CHECK (n > 0))");
        site.write("in.csv", "id,n\n1,1\n2,x\n1,1\n3,0\n4,4\n");
        site.job(&format!(
            "{keys}\nsource = {{ path = 'in.csv', archive_dir = 'done' }}
            database = {{ before = ['CREATE TABLE early (n integer)'], after = ['CREATE TABLE late (n integer)'] }}"
        ));
        let files = names(&site);

        let tried = dry(&site).exits(4);

        assert_eq!(
            (site.db.tables(), site.db.count("t"), names(&site)),
            (vec!["t".into()], 0, files),
            "{keys}"
        );
        assert_eq!(outcomes(&tried), outcomes(&site.run().exits(4)));
        let real = site.command(&["rejects", "job", "--json"]).finish().json();
        assert_eq!(
            (&tried.json()["dry_run"]["rejects"], real["rejected"].as_u64()),
            (&real["rejects"], Some(3))
        );
    }
}

fn a_later_step_sees_the_rows_of_an_earlier_one(site: Site) {
    two_tables(&site);
    site.db.exec("DROP TABLE b; CREATE TABLE b (id integer REFERENCES a (id), n integer)");
    for keys in ["", TOGETHER] {
        job_of_steps(&site, keys, &(load("a", "") + &load("b", "")));

        let tried = dry(&site).exits(4);

        assert_eq!((outcomes(&tried), steps_of(&tried).len()), ([4, 0, 0, 0, 1], 2));
        assert_eq!((site.db.tables().len(), site.db.count("a")), (2, 0));
        let summary = site.command(&["run", "job.toml", "--dry-run"]).finish();
        summary
            .says("job: finished (a dry run, rolled back)")
            .says("1 foreign_key")
            .says("b.csv, line 4");
    }
}

#[test]
fn deferred_constraints_wait_in_each_step_as_they_would() {
    for backend in [Backend::Sqlite, Backend::Postgres] {
        let site = Site::new(backend);
        for table in ["a", "b"] {
            site.db.exec(&format!("CREATE TABLE {table} (id integer PRIMARY KEY, boss integer REFERENCES {table} DEFERRABLE INITIALLY DEFERRED)"));
        }
        site.write("a.csv", "id,boss\n1,9\n2,3\n3,\n");
        site.write("b.csv", "id,boss\n1,2\n2,\n3,9\n");
        job_of_steps(&site, "", &(load("a", "") + &load("b", "")));

        assert_eq!(outcomes(&dry(&site).exits(4)), [4, 0, 0, 0, 2]);
    }
}

fn it_pauses_where_the_real_run_would_and_leaves_no_lock(site: Site) {
    crate::numbered(&site, 3, "check = [{ name = 'few', sql = 'SELECT id FROM t WHERE id > 2' }]");

    dry(&site).exits(12).says("few").says("no run is open");

    assert_eq!(site.db.tables(), ["t"]);
    site.command(&["status", "job"]).finish().exits(8);
}

fn it_shows_what_resuming_would_do_and_leaves_the_open_run_alone(site: Site) {
    crate::numbered(&site, 30, "checkpoint.rows = 10");
    site.attempt().crash_at(&crate::after_checkpoint(2));
    let ledger = || site.db.rows("SELECT * FROM longshore_loads");
    let before = ledger();

    let tried = dry(&site).exits(0).report();

    assert_eq!((tried.resumed_from, tried.counts.inserted), (20, 30));
    assert_eq!((ledger(), site.db.count("t_WT")), (before, 20));
    site.run().exits(0);
    assert!(dry(&site).exits(0).report().already_loaded);
}

fn an_import_from_standard_input_creates_no_table(site: Site) {
    let url = site.db.url();
    site.db.exec("CREATE TABLE other (id integer)");

    let import =
        format!("printf 'id\\n1\\n2\\n' | $0 import - --into '{url}' --table t --create --dry-run");
    site.shell(&import).finish().exits(0).says("inserted 2").says("created t");

    assert_eq!(site.db.tables(), ["other"]);
}

#[test]
fn it_makes_no_database_file_and_leaves_a_fifo_unread() {
    let site = Site::new(Backend::Sqlite);
    site.write("in.csv", "id\n1\n");
    let import = |file| {
        site.command(&[
            "import",
            file,
            "--into",
            "sqlite:new.db",
            "--table",
            "t",
            "--create",
            "--dry-run",
        ])
        .finish()
    };
    let files = names(&site);

    import("in.csv").exits(0).says("inserted 1");

    assert_eq!(names(&site), files);
    site.shell("mkfifo fifo").finish().exits(0);
    import("fifo").exits(8).says("would use up");
}

#[test]
fn it_says_what_no_rollback_undoes_and_sets_no_sequence() {
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE TABLE t (id serial, no serial); CREATE SEQUENCE own");
    site.write("in.csv", "id\n500\n");
    site.job("database.after = [\"SELECT setval('own', 99)\"]");

    dry(&site).exits(0).says("numbers that were drawn for t.no").says("`after` was not tried");

    assert_eq!(site.db.rows("SELECT nextval('t_id_seq'), nextval('own')"), ["1|1"]);
}
