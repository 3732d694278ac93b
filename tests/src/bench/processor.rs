//! The processor time of other processes, from `/proc`.

use crate::Cluster;
use std::collections::BTreeMap;
use std::fs;

/// What a server's processes have used, both the living and the ended, to a hundredth of a second.
pub fn server_seconds(cluster: &Cluster) -> f64 {
    let pid = fs::read_to_string(cluster.socket_folder().join("data/postmaster.pid")).unwrap();
    let server = pid.lines().next().unwrap();
    loop {
        let (_, own) = parent_and_ticks(server).unwrap();
        let all = fs::read_dir("/proc").unwrap().flatten();
        let all = all.filter_map(|entry| entry.file_name().into_string().ok());
        let all = all.filter(|name| name.starts_with(|c: char| c.is_ascii_digit()));
        let children = all.filter_map(|id| parent_and_ticks(&id)).filter(|it| it.0 == server);
        let ticks = own + children.map(|it| it.1).sum::<u64>();
        // A child that ended meanwhile has moved its time to the server's own.
        if parent_and_ticks(server).unwrap().1 == own {
            return ticks as f64 / 100.0;
        }
    }
}

/// The ticks include those of the children that the process has waited for.
fn parent_and_ticks(process: &str) -> Option<(String, u64)> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let ticks = fields[11..15].iter().map(|it| it.parse::<u64>().unwrap());
    Some((fields[1].to_owned(), ticks.sum()))
}

/// The processor time of a process's threads, each as it was last seen alive.
#[derive(Default)]
pub struct Threads(BTreeMap<std::ffi::OsString, (String, f64)>);

impl Threads {
    pub fn look(&mut self, process: u32) {
        for task in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
            let read = |file| fs::read_to_string(task.path().join(file)).ok();
            let nanoseconds = read("schedstat").and_then(|it| it.split(' ').next()?.parse().ok());
            if let (Some(name), Some::<f64>(nanoseconds)) = (read("comm"), nanoseconds) {
                self.0.insert(task.file_name(), (name, nanoseconds / 1e9));
            }
        }
    }

    /// Of all the threads whose names start so.
    pub fn seconds(&self, name: &str) -> f64 {
        self.0.values().filter(|it| it.0.starts_with(name)).fold(0.0, |sum, it| sum + it.1)
    }
}
