//! Loaders that take turns at one piece of work on PostgreSQL, and the table of their figures.

use super::{measure, median, server_seconds};
use crate::{Cluster, Site};
use std::process::Command;
use std::sync::Arc;

/// Its name, and what it does before the clock starts to give the command that is timed.
pub type Loader<'a> = (&'a str, &'a dyn Fn(&Site) -> Command);

pub struct Turns {
    pub cluster: Arc<Cluster>,
    pub count: u64,
}

impl Turns {
    /// On a server of their own, which syncs its files.
    pub fn new(count: u64) -> Self {
        let cluster = Cluster::private();
        cluster.configure("fsync = on");
        Self { cluster, count }
    }

    /// Ratios are to the first loader.
    pub fn compare(
        &self,
        title: &str,
        set_up: &dyn Fn(&Site),
        loaders: &[Loader],
        check: &dyn Fn(&Site, &str),
    ) {
        let mut samples = vec![Vec::new(); loaders.len()];
        for turn in 0..self.count as usize {
            for at in (turn..turn + loaders.len()).map(|it| it % loaders.len()) {
                let (site, (name, loader)) = (Site::on(&self.cluster), loaders[at]);
                set_up(&site);
                site.db.exec("VACUUM ANALYZE");
                let command = loader(&site);
                site.db.exec("CHECKPOINT");
                let before = server_seconds(&self.cluster);
                let sample = measure(command, 0);
                let (seconds, client) = (sample.time.as_secs_f64(), sample.processor.as_secs_f64());
                samples[at].push([
                    seconds,
                    client,
                    server_seconds(&self.cluster) - before,
                    sample.peak_bytes as f64 / 1e6,
                ]);
                check(&site, name);
            }
        }
        println!("\n{title:<34} seconds   ratio  client  server      MB");
        let middle = |at: usize, figure: usize| median(samples[at].iter().map(|it| it[figure]));
        for (at, (name, _)) in loaders.iter().enumerate() {
            let [seconds, client, server, megabytes] =
                [0, 1, 2, 3].map(|figure| middle(at, figure));
            println!(
                "  {name:<32}{seconds:>8.2}{:>8.2}{client:>8.2}{server:>8.2}{megabytes:>8.0}",
                seconds / middle(0, 0)
            );
        }
    }
}
