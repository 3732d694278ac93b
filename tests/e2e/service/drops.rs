//! Drop directories.

use crate::{assert_numbered, numbered};
use longshore_tests::{Site, on_each_database};

on_each_database!(a_dropped_job_is_loaded_and_filed_beside_its_result);

fn a_dropped_job_is_loaded_and_filed_beside_its_result(site: Site) {
    numbered(&site, 3, "");
    let daemon = site.serve();

    site.drop_job("job", "");

    let result = site.done("job");
    assert_eq!((&*result.state, result.counts.inserted), ("finished", 3));
    assert_numbered(&site, 3);
    assert_eq!(site.status().run, result.run);
    daemon.terminate().says("job: finished");
}
