//! What the package installs.

use super::numbered_site;
use longshore_tests::{Site, binary};

const UNIT: &str = include_str!("../../../systemd/longshore.service");
const SAMPLE: &str = include_str!("../../../systemd/longshore.toml");

fn site_with_unit() -> Site {
    let site = numbered_site(1);
    site.write("longshore.service", UNIT.replace("/usr/bin/longshore", binary().to_str().unwrap()));
    site
}

#[test]
#[ignore = "needs systemd-analyze"]
fn by_systemd_analyze_the_unit_is_valid() {
    let verify = "systemd-analyze verify --man=no ./longshore.service";

    let outcome = site_with_unit().shell(verify).finish().exits(0);

    assert!(!outcome.mentions("longshore.service"), "{outcome}");
}

#[test]
#[ignore = "needs systemd-analyze"]
fn by_systemd_analyze_its_exposure_is_at_most_two() {
    let score = "systemd-analyze security --offline=true --threshold=20 ./longshore.service";

    site_with_unit().shell(score).finish().exits(0).says("Overall exposure level");
}

#[test]
fn every_setting_in_the_sample_configuration_is_accepted() {
    let site = numbered_site(1);
    let lines = SAMPLE.lines().map(|line| line.strip_prefix("# ").unwrap_or(line));
    let sample = lines.collect::<Vec<_>>().join("\n").replace("9471", "0");
    site.configure("");
    site.write("longshore.toml", sample.replace("/var/spool/longshore", "drop"));

    site.serve().terminate().says("the status page is at");
}

#[test]
fn the_manual_and_the_completions_cover_the_commands() {
    let site = numbered_site(1);

    site.command(&["man", "."]).finish().exits(0);

    let page = std::fs::read_to_string(site.path("longshore-submit.1")).unwrap();
    assert!(page.contains(r"\-\-wait"), "{page}");
    for shell in ["bash", "zsh", "fish"] {
        site.command(&["completions", shell]).finish().exits(0).says("from-start");
    }
}
