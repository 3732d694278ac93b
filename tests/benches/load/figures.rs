//! What is measured of a load, and the table that shows it.

use crate::loader::{Load, Loader};
use crate::setting::Setting;
use longshore_tests::Backend;
use longshore_tests::bench::{measure, median, server_seconds};
use serde_json::Value;

pub const LEGEND: &str = "`client` and `server` are CPU seconds, `per GB` is the client's for a \
    gigabyte of input, and `MB` is the client's peak memory, or this program's own if that is more.";

pub struct Figures {
    seconds: f64,
    client: f64,
    server: f64,
    client_per_gigabyte: f64,
    peak_megabytes: f64,
    routes: String,
}

impl Figures {
    pub fn of(setting: &Setting, loader: &Loader, load: &Load) -> Self {
        let (command, db) = (loader.command(load), &load.site.db);
        let on_server = db.backend() == Backend::Postgres;
        // No loader should pay for the pages that the one before it left dirty.
        if on_server {
            db.exec("CHECKPOINT");
        }
        rustix::fs::syncfs(std::fs::File::open(load.site.folder()).unwrap()).unwrap();
        let server = || if on_server { server_seconds(&setting.cluster) } else { 0.0 };
        let before = server();
        let sample = measure(command, if load.input.has_rejects() { 4 } else { 0 });
        let client = sample.processor.as_secs_f64();
        Self {
            seconds: sample.time.as_secs_f64(),
            client,
            server: server() - before,
            client_per_gigabyte: client * 1000.0 / load.input.megabytes(),
            peak_megabytes: sample.peak_bytes as f64 / 1e6,
            routes: routes(&sample.stdout),
        }
    }
}

/// Those in Longshore's report, each with its connections.
fn routes(stdout: &str) -> String {
    let report: Value = serde_json::from_str(stdout).unwrap_or_default();
    let routes = report["routes"].as_array().into_iter().flatten();
    let route = |it: &Value| format!("{} on {}", it["name"].as_str().unwrap(), it["connections"]);
    routes.map(route).collect::<Vec<_>>().join(", ")
}

/// Ratios are to the first row that has figures. A row with none is a loader that is not installed.
pub fn print(title: &str, rows: &[(String, &[Figures])]) {
    println!("\n{title}");
    println!("  {:<27} seconds  ratio   least    most  client  server  per GB    MB  route", "");
    let mut first = None;
    for (name, all) in rows {
        let Some(last) = all.last() else {
            println!("  {name:<27} not installed");
            continue;
        };
        let middle = |of: fn(&Figures) -> f64| median(all.iter().map(of));
        let most = |of: fn(&Figures) -> f64| all.iter().map(of).fold(f64::MIN, f64::max);
        let seconds = middle(|it| it.seconds);
        let unit = *first.get_or_insert(seconds);
        let places = if unit < 0.1 { 4 } else { 2 };
        let times = [
            -most(|it| -it.seconds),
            most(|it| it.seconds),
            middle(|it| it.client),
            middle(|it| it.server),
        ];
        println!(
            "  {name:<27}{seconds:>8.places$}{:>7.2}{}{:>8.1}{:>6.0}  {}",
            seconds / unit,
            times.map(|it| format!("{it:>8.places$}")).concat(),
            middle(|it| it.client_per_gigabyte),
            most(|it| it.peak_megabytes),
            last.routes
        );
    }
}
