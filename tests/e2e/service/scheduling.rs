//! Who runs when.

use super::{SLOW, SLOW_RECORDS, await_queued, await_reading, numbered_site};
use crate::numbered;
use longshore_tests::{Backend, Site, on_each_database};

#[test]
fn no_more_than_max_jobs_run_at_once() {
    let site = Site::new(Backend::Postgres);
    numbered(&site, SLOW_RECORDS, "");
    site.configure("max_jobs = 2");
    let _daemon = site.serve();

    for job in ["a", "b", "c"] {
        site.db.exec(&format!("CREATE TABLE {job} (LIKE t)"));
        site.drop_job(job, &format!("{SLOW}\napply = [{{ table = '{job}' }}]"));
    }

    await_reading(&site, "a");
    await_reading(&site, "b");
    await_queued(&site, "c", "max_jobs");
    site.command(&["pause", "a"]).finish().exits(0);
    await_reading(&site, "c");
}

on_each_database!(jobs_on_one_table_run_in_the_order_of_arrival_across_a_restart);

fn jobs_on_one_table_run_in_the_order_of_arrival_across_a_restart(site: Site) {
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, note text)");
    site.write("in.csv", "id,note\n1,start\n");
    site.job("pause_after_acquisition = true");
    site.run().exits(12);
    let daemon = site.serve();

    for job in ["z", "m", "a", "q", "b"] {
        let set = format!("set.note = \"note || ' {job}'\"");
        site.drop_job(job, &format!("[[apply]]\nmode = 'update'\n{set}"));
    }
    await_queued(&site, "z", "is being loaded");
    await_queued(&site, "b", "an earlier job on its table");
    daemon.kill();
    let _daemon = site.serve();
    site.run().exits(0);

    site.done("b");
    assert_eq!(site.db.value("SELECT note FROM t"), "start z m a q b");
}

#[test]
fn a_second_submission_of_a_running_job_waits_behind_it() {
    let site = numbered_site(100);
    site.write("more.csv", "id,note\n101,note 101\n");
    let _daemon = site.serve();

    site.drop_job("job", SLOW);
    await_reading(&site, "job");
    site.drop_job("job", "source.path = '../more.csv'");

    assert_eq!(site.done("job").counts.inserted, 1);
    assert_eq!(site.shelved("done").len(), 2);
    crate::assert_numbered(&site, 101);
}

#[test]
fn a_queued_job_can_be_paused_and_then_lets_others_pass() {
    let site = numbered_site(SLOW_RECORDS);
    let _daemon = site.serve();
    site.drop_job("first", SLOW);
    await_reading(&site, "first");
    site.drop_job("second", "");
    site.drop_job("third", "apply = [{ when = ':id = 1' }]");
    await_queued(&site, "third", "an earlier job");

    site.command(&["pause", "second"]).finish().exits(0).says("paused");
    site.command(&["pause", "first"]).finish().exits(0);
    site.command(&["release", "first"]).finish().exits(0);

    site.done("third");
    assert_eq!(site.failed("second").counts.read, 0);
    site.command(&["resume", "second", "--wait"]).finish().exits(0);
}
