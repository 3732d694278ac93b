//! The cases that measure in a way of their own.

use crate::comparison::{self, Comparison, rotation};
use crate::figures::{self, Figures};
use crate::loader::{Job, Load, Loader, Source};
use crate::peer::Peer;
use crate::setting::Setting;
use crate::start::Start;
use longshore_tests::bench::{Input, Shape, Threads, measure, median};
use longshore_tests::{Backend, DEADLINE, Site, wait_until};
use std::time::{Duration, Instant};

const SMALL_ROWS: u64 = 100;

/// A small load takes this many turns for each that is asked for.
const SMALL_TURNS: u64 = 7;

/// A small file from start to exit: into a new database, and then night after night.
pub fn small(setting: &Setting) {
    let loaders = [Loader::Native, Loader::Longshore(Job::operator("update"))];
    let turns = setting.turns * SMALL_TURNS;
    let file = |night: u64| {
        setting.store.input(Shape::Ordered, night * SMALL_ROWS + 1..=(night + 1) * SMALL_ROWS)
    };
    let night = |loader: &Loader, site: &Site, night: u64| {
        let load = Load { site, url: &site.db.url(), start: Start::Empty, input: &file(night) };
        let figures = Figures::of(setting, loader, &load);
        let earlier = 1..(night * SMALL_ROWS + 1).cast_signed();
        load.input.check(&site.db, earlier, &loader.name(site.db.backend(), load.start));
        figures
    };
    for &backend in setting.backends.iter().filter(|it| **it != Backend::Mysql) {
        let (mut first, mut later) = ([vec![], vec![]], [vec![], vec![]]);
        let new_site = || setting.site_for(backend, &file(0));
        let sites = loaders.each_ref().map(|loader| {
            let site = new_site();
            night(loader, &site, 0);
            site
        });
        for turn in 0..turns {
            for at in rotation(loaders.len(), turn, turns) {
                first[at].push(night(&loaders[at], &new_site(), 0));
                later[at].push(night(&loaders[at], &sites[at], turn + 1));
            }
        }
        for (when, all) in [("a first night", first), ("a later night", later)] {
            let rows = [0, 1].map(|at| (loaders[at].name(backend, Start::Empty), &all[at][..]));
            figures::print(
                &format!("{backend:?}: {SMALL_ROWS} rows on {when}, {turns} turns"),
                &rows,
            );
        }
    }
}

/// The threads that read, checksum, split and convert do nothing else, so their processor time is
/// that of reading alone.
pub fn reading(setting: &Setting) {
    let input = setting.input(Shape::Ordered);
    for &backend in setting.backends.iter().filter(|it| **it != Backend::Mysql) {
        let turn = |_| {
            let site = stream_site(setting, backend, &input);
            let (mut process, mut threads) = (site.attempt().spawn(), Threads::default());
            while !process.has_ended() {
                threads.look(process.id());
                std::thread::sleep(Duration::from_millis(5));
            }
            input.check(&site.db, 0..0, "reading");
            [threads.seconds("reader"), threads.seconds("converter")]
        };
        let turns: Vec<_> = (0..setting.turns).map(turn).collect();
        let [reader, converters] = [0, 1].map(|at| median(turns.iter().map(|it| it[at])));
        let speed = input.megabytes() / median(turns.iter().map(|it| it[0] + it[1]));
        println!(
            "\n{backend:?}: reading and converting, {speed:.0} MB/s on one core \
             (CPU seconds: reader {reader:.2}, converters {converters:.2})"
        );
    }
}

/// A stream is killed at 90% of its rows, and started again.
pub fn restart(setting: &Setting) {
    let input = setting.input(Shape::Ordered);
    for &backend in setting.backends.iter().filter(|it| **it != Backend::Mysql) {
        let site = stream_site(setting, backend, &input);
        let mut session = site.db.session();
        // Rows show once they are committed, which is later than they are sent.
        let mut loaded =
            || session.rows("SELECT coalesce(max(id), 0) FROM t")[0].parse::<u64>().unwrap();
        let mut process = site.attempt().spawn();
        while loaded() < setting.rows / 10 * 9 && !process.has_ended() {
            std::thread::sleep(Duration::from_millis(20));
        }
        process.kill();
        let before = loaded();
        if before == setting.rows {
            println!("\n{backend:?}: no restart, since all rows were loaded before the kill");
            continue;
        }
        let (start, process) = (Instant::now(), site.attempt().deadline(10 * DEADLINE).spawn());
        wait_until("a new row is committed", || loaded() > before);
        let time = start.elapsed();
        process.wait().exits(0);
        input.check(&site.db, 0..0, "restart");
        println!("\n{backend:?}: restart at row {before}, a new row is committed after {time:.2?}");
    }
}

/// From a table in another database of the same server.
pub fn table(setting: &Setting) {
    if !setting.backends.contains(&Backend::Postgres) {
        return;
    }
    let input = setting.input(Shape::Ordered);
    let origin = setting.site_for(Backend::Postgres, &input);
    let url = origin.db.url();
    let load = Load { site: &origin, url: &url, start: Start::Empty, input: &input };
    measure(Loader::Native.command(&load), 0);
    origin.db.exec("VACUUM ANALYZE t");
    let job = Job { source: Source::Table(url.clone()), ..Job::operator("stream") };
    let loaders =
        [Loader::Peer(Peer::PipedCopy(url)), Loader::Baseline(job.clone()), Loader::Longshore(job)];
    let ground = (Backend::Postgres, Start::Empty);
    comparison::run(setting, vec![Comparison::new("from a table", ground, &input, loaders)]);
}

fn stream_site(setting: &Setting, backend: Backend, input: &Input) -> Site {
    let site = setting.site_for(backend, input);
    let load = Load { site: &site, url: &site.db.url(), start: Start::Empty, input };
    Job::operator("stream").write(&load);
    site
}
