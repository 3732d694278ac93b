//! Compares a load from MinIO on loopback with the same file from disk.
//!
//! `tests/install-stores`, then `cargo bench -p longshore-tests --bench stores -- [ROWS [ROUNDS]]`.

use longshore_tests::bench::{self, Shape};
use longshore_tests::{Backend, Bucket, Cluster, Site, Store};

fn main() {
    let Some([rows, rounds]) = bench::start([2_000_000, 5]) else { return };
    let inputs = bench::Store::open();
    let (input, bucket) = (inputs.input(Shape::Ordered, 1..=rows), Bucket::new(Store::Minio));
    bucket.put("in.csv", std::fs::read(input.path()).unwrap());
    let cluster = Cluster::private();
    cluster.configure("fsync = on");
    let title = format!("{:.0} MB, median seconds", input.megabytes());
    println!("{title:<26}{:>8}{:>8}{:>8}{:>14}", "disk", "MinIO", "ratio", "MB of memory");
    for backend in [Backend::Postgres, Backend::Sqlite] {
        let load = |path: &str| {
            let site =
                if backend == Backend::Sqlite { Site::new(backend) } else { Site::on(&cluster) };
            site.db.exec(&input.table());
            site.job(&format!("source.path = '{path}'"));
            let sample =
                bench::measure(bucket.directly_reached_by(site.attempt()).into_command(), 0);
            input.check(&site.db, 0..0, path);
            sample
        };
        let paths = [input.path().display().to_string(), bucket.url("in.csv")];
        let samples: Vec<_> = (0..rounds).map(|_| paths.each_ref().map(|it| load(it))).collect();
        let [disk, minio] =
            [0, 1].map(|side| bench::median(samples.iter().map(|it| it[side].time.as_secs_f64())));
        let memory = samples.iter().map(|it| it[1].peak_bytes).max().unwrap() / 1_000_000;
        let database = format!("{backend:?}");
        println!("{database:<26}{disk:>8.2}{minio:>8.2}{:>8.2}{memory:>14}", minio / disk);
    }
}
