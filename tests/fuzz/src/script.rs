//! The reader of TPT scripts, as far as the plan.

use longshore_connect::Address;
use longshore_job::{Allow, JobText, Permit, Surroundings};
use longshore_plugin_api::Roots;
use std::path::Path;

pub fn tpt(input: &[u8]) {
    let folder = Path::new("/");
    let mut around = Surroundings {
        database: Address::parse("sqlite:never-opened.db", folder).ok(),
        // With no roots, INCLUDE opens nothing.
        permit: Some(Permit { roots: Roots::only(Vec::new()), allow: Allow::default() }),
        ..Surroundings::default()
    };
    around
        .script_variable_flags
        .push("Operator='UPDATE', Instances=1, TargetTable='orders', FileName='x'".into());
    _ = longshore_tpt::parse_job(
        JobText::new(Path::new("job.tpt"), &String::from_utf8_lossy(input)),
        folder,
        &around,
    );
}
