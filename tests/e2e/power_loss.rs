//! Power cuts under the journal, the SQLite file and the fallback file.

use longshore_tests::{Accounts, LoopDisk, Outcome, Process, Site, seed, wait_until};
use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

const GOES_ON: &str =
    "source = { module = 'pipe', path = '-', on_restart = 'continue', end_marker = 'END' }";
const STARTS_OVER: &str = "source = { module = 'pipe', command = ['cat', 'in.csv'] }";
const WAYS: [&str; 3] = ["", "commit = 'checkpointed'", "operator = 'stream'\nstream.pack = 100"];

/// `LONGSHORE_CUTS` says how many.
#[test]
#[ignore = "needs root, to mount a file system"]
fn power_cuts_lose_nothing_and_repeat_nothing() {
    let wanted = std::env::var("LONGSHORE_CUTS").map_or(20, |cuts| cuts.parse().unwrap());
    let (disk, mut random) = (LoopDisk::new(), fastrand::Rng::with_seed(seed()));
    let (mut cuts, mut idle, mut loads) = (0, 0, 0);
    while cuts < wanted {
        let (source, way) = (["", GOES_ON, STARTS_OVER][loads % 3], WAYS[(loads + loads / 3) % 3]);
        let (site, accounts) =
            (Site::inside(disk.folder()), Accounts::new(random.u64(..), 3000, 30));
        accounts.set_up(&site, &format!("{source}\n{way}\ncheckpoint.rows = 200"));
        let mode = site.db.value(["PRAGMA journal_mode", "PRAGMA journal_mode = WAL"][loads % 2]);
        let load = Load {
            site: &site,
            input: (source == GOES_ON).then(|| accounts.csv.clone() + "END\n"),
        };

        // The test's own connection recovers and writes the database, and syncs nothing.
        disk.sync();
        while let Some(mut process) = load.start() {
            // The cut comes some events on, so that it finds every phase on any machine.
            let (goal, mut before) = (load.events() + random.usize(..14), 0);
            wait_until("the load gets on", || {
                before = load.events();
                before >= goal || process.has_ended()
            });
            std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
            site.write("unsynced", "lost");
            let running = !process.has_ended();
            disk.cut_power(|| drop(process.kill()));

            println!("cut {cuts}: {mode}; {source}; {way:?}");
            // A sync of the load's may take another file along, but not every time.
            let lost = std::fs::read(site.path("unsynced")).unwrap_or_default().is_empty();
            (cuts, idle) = if running && lost { (cuts + 1, 0) } else { (cuts, idle + 1) };
            assert!(idle < 30, "the cuts drop nothing, or come too late");
            _ = std::fs::remove_file(site.path("unsynced"));
            load.assert_kept(before);
            disk.sync();
        }

        assert_eq!(site.status().counts, accounts.counts);
        accounts.assert_loaded(&site);
        loads += 1;
    }
    println!("{cuts} cuts of a running process, in {loads} loads");
}

struct Load<'a> {
    site: &'a Site,
    /// What a writer that goes on has to send.
    input: Option<String>,
}

impl Load<'_> {
    /// `None` once the run has finished.
    fn start(&self) -> Option<Process> {
        if self.events() > 0 && self.site.status().state == "finished" {
            return None;
        }
        let Some(input) = &self.input else { return Some(self.site.attempt().spawn()) };
        // With nothing to read, an attempt says where the writer must go on.
        let asked = self.fed(String::new()).wait();
        let sent = goes_on_after(&asked)?;
        Some(self.fed(input[sent..].to_owned()))
    }

    fn fed(&self, text: String) -> Process {
        let mut process = self.site.attempt().stdin(Stdio::piped()).spawn();
        let mut pipe = process.take_stdin();
        // In pieces, so that cuts find the fallback file growing.
        std::thread::spawn(move || {
            let mut pieces = text.as_bytes().chunks(2000);
            pieces.try_for_each(|piece| {
                pipe.write_all(piece).map(|()| std::thread::sleep(Duration::from_millis(15)))
            })
        });
        process
    }

    fn events(&self) -> usize {
        let log = self.site.command(&["log", "job", "--json"]).finish();
        if log.stdout.contains("there is no job") { 0 } else { log.exits(0).stdout.lines().count() }
    }

    /// `seen` events could be read before the cut, of which the last may not have been synced.
    fn assert_kept(&self, seen: usize) {
        let (site, events) = (self.site, self.events());
        assert!(events + 1 >= seen, "the journal had {seen} events, and has {events}");
        assert_eq!(site.db.value("PRAGMA integrity_check"), "ok");
        if events > 0 && site.db.has_table("t_RL") {
            let logged = site
                .db
                .value("SELECT detail ->> '$.counts.read' FROM t_RL WHERE kind = 'checkpoint'");
            assert!(
                site.status().counts.read <= logged.parse().unwrap(),
                "the database lost a commit"
            );
        }
    }
}

fn goes_on_after(outcome: &Outcome) -> Option<usize> {
    let error = outcome.report().error?;
    let (_, rest) = error.split_once("goes on after byte ").unwrap_or_else(|| panic!("{outcome}"));
    Some(rest.split(',').next().unwrap().parse().unwrap())
}

#[test]
fn a_folder_that_is_not_the_test_s_own_image_is_never_shut_down() {
    let (folder, image) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    assert!(!LoopDisk::is_backed_by(&std::fs::File::open(&folder).unwrap(), image.path()));
}
