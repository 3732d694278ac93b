//! What `status` shows of a shared run, and a service that joins by itself.

use super::*;

#[test]
fn status_on_any_host_shows_the_whole_run_and_each_share() {
    let site = postgres();
    set_up(&site, KEYED, FOLDING);
    let lead = loader(&site, 1).stop_at("after:acquisition:commit:lease#2");
    loader(&site, 2).crash_at("after:acquisition:commit:lease#3");
    let third = loader(&site, 3).stop_at("after:acquisition:commit:end-of-data#2");
    let states = |status: &Value| {
        let loaders = status["loaders"].as_array().unwrap().iter();
        loaders
            .map(|it| format!("{} {}", it["pid"], it["state"].as_str().unwrap()))
            .collect::<Vec<_>>()
    };

    for host in [1, 2, 3] {
        let status = on_host(&site, host, &["status", "job", "--json"]).finish().exits(0).json();
        assert_eq!((status["state"].as_str(), &status["read"]), (Some("running"), &50.into()));
        assert_eq!(shares(&status).iter().sum::<u64>(), 50);
        assert_eq!(states(&status), states(&standing(&site)));
    }

    let seen = states(&standing(&site));
    assert_eq!(seen[0], format!("{} leading", lead.id()));
    assert_eq!(seen[seen.len() - 1], format!("{} joined", third.id()));
    let text = on_host(&site, 9, &["status", "job", "--database", &site.db.url()]).finish();
    text.says(&format!(":{}  read 10 in 1 lane", lead.id()));
}

#[test]
fn a_service_joins_each_run_of_a_listed_job_and_begins_none() {
    let site = postgres();
    site.db.exec(KEYED);
    write_files(&site, 6, 10, 25);
    site.configure("join = ['job.toml']\nroots = ['.']");
    site.write("job.toml", site.service_job(&format!("{GLOB}\n{FOLDING}")));
    let service = site.serve();
    let run =
        |night| on_host(&site, night, &["--config", "longshore.toml", "run", "job.toml", "--join"]);

    run(1).crash_at("after:acquisition:commit:lease#2");

    site.await_status("job", |it| it.state == "finished");
    assert_eq!(Loaded::at(&site), Loaded::alone(&site, |it| set_up(it, KEYED, FOLDING)));
    (1..4).for_each(|n| {
        site.write(&format!("in/next{n}.csv"), format!("id,amount\n{},1\n", 100 + n))
    });
    let mut lead =
        run(2).args(&["--lease-seconds", "3600"]).stop_at("after:acquisition:commit:lease");
    wait_until("the service has read the rest", || standing(&site)["read"] == 2);
    lead.wake();
    lead.wait().exits(0);
    site.await_status("job", |it| it.state == "finished" && it.counts.inserted == 3);
    service.terminate().exits(0);
}
