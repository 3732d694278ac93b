//! One schedule: processes that meet mishaps until one is left in peace, and the promises that must
//! hold after each.

use crate::case::{Case, Contents};
use crate::disk::{CUTS, Fault as DiskFault, Model};
use crate::host::{self, Host, Mishap, Process, Seen};
use fastrand::Rng;
use longshore_engine::{Lockstep, Request, Site, StateDir, run_in};
use longshore_host::{Feed, Modules};
use longshore_job::{Job, JobText, Surroundings};
use longshore_model::state::{JobState, Report, State};
use longshore_plugin_api::Listed;
use rusqlite::types::Value;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};
use tempfile::TempDir;

/// All that a schedule can meet.
#[cfg(test)]
pub const EVENTS: [&str; 14] = [
    "SIGTERM",
    "crash at a database call",
    "crash at a disk call",
    "crash during recovery",
    "failed disk call",
    "power cut",
    "journal lost",
    "request lost",
    "answer lost",
    "COMMIT's answer lost",
    "takeover by another host",
    "fenced off",
    "changed source refused",
    "somebody else's table refused",
];

/// What the processes of one schedule share.
struct Schedule {
    case: Case,
    site: Site,
    job: Job,
    /// The schedule's own view of the database.
    db: Mutex<rusqlite::Connection>,
    folder: TempDir,
    seen: Seen,
}

/// Panics if a promise is broken. Returns what happened.
pub fn run(seed: u64) -> Vec<&'static str> {
    let mut random = Rng::with_seed(seed);
    let schedule = Arc::new(Schedule::new(Case::draw(&mut random)));
    let mut disk = Model::default();
    if random.u8(..8) == 0 {
        schedule.meet_a_foreign_table(&disk, ["t_ET", "t_UV", "t_RL"][random.usize(..3)]);
    }
    for _ in 0..random.u8(1..7) {
        let process = schedule.unlucky(disk.restart(), &mut random);
        let (report, kept) = (schedule.attempt(&process), schedule.kept());
        disk = schedule.aftermath(&process, &report, &mut random);
        if schedule.is_finished() {
            break;
        }
        // A replace starts over instead.
        if kept > 0 && schedule.is_reading() && !schedule.case.replaces() && random.u8(..6) == 0 {
            schedule.meet_a_changed_source(&disk);
        }
    }
    let was_finished = schedule.is_finished();
    let last = schedule.attempt(&schedule.process(disk.restart()));
    schedule.check_the_end(&last, was_finished);
    schedule.seen.all()
}

impl Schedule {
    fn new(case: Case) -> Self {
        // Memory is quicker, where the machine has a folder in it.
        let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
        let db = rusqlite::Connection::open(folder.path().join("db")).unwrap();
        db.execute_batch(&format!("PRAGMA synchronous = OFF; {}", case.schema())).unwrap();
        let text = JobText::new("job.toml".as_ref(), &case.job);
        let job = Job::parse(text, folder.path(), &Surroundings::default()).unwrap();
        let site = Site {
            state: StateDir::at(folder.path().join("state")),
            modules: Modules::new(Vec::new()),
            lockstep: Some(Lockstep { when_idle: Arc::new(|| {}) }),
        };
        let schedule = Self { case, site, job, db: db.into(), folder, seen: Seen::default() };
        schedule.write(schedule.case.files());
        schedule
    }

    fn write(&self, files: [String; 2]) {
        for (day, (name, content)) in (1..).zip(["a.csv", "b.csv"].into_iter().zip(files)) {
            let mut file = std::fs::File::create(self.folder.path().join(name)).unwrap();
            file.write_all(content.as_bytes()).unwrap();
            // With equal records and equal times, one file would be the other renamed.
            file.set_modified(UNIX_EPOCH + Duration::from_secs(day * 86_400)).unwrap();
        }
        // A file's stamp is not trusted at first, and a seed must replay the same calls.
        let is_trusted = |it: &Listed| it.stamp.is_some();
        let plan = self.job.only_load().unwrap();
        let (options, context) = (plan.source.options.clone().into(), &plan.context);
        let module = self.site.modules.find("file").unwrap();
        while !Feed::open(&module, &options, context)
            .unwrap()
            .list()
            .unwrap()
            .iter()
            .all(is_trusted)
        {
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn process(&self, disk: Model) -> Arc<Process> {
        Process::new(disk, self.seen.clone())
    }

    /// A process with up to three mishaps ahead of it.
    fn unlucky(self: &Arc<Self>, disk: Model, random: &mut Rng) -> Arc<Process> {
        let process = self.process(disk);
        let mut life = process.life();
        for _ in 0..random.u8(1..4) {
            // Early calls are those of recovery, and get their share.
            let reach = [100, 220, 420][random.usize(..3)];
            let (call, disk_call) = (random.usize(..reach), random.usize(..60));
            let mishap = match random.u8(..12) {
                0..3 => Mishap::Crash { done: random.bool() },
                3..7 => Mishap::ConnectionLost { done: random.bool() },
                7 => Mishap::Stop,
                8..11 if life.dies_at.is_none() => {
                    life.dies_at = (random.u8(..3) > 0).then_some(disk_call);
                    process.disk.arm(Some(
                        life.dies_at.map_or(DiskFault::Error(disk_call), DiskFault::Kill),
                    ));
                    continue;
                }
                _ => {
                    let (schedule, mut random) = (self.clone(), random.fork());
                    let at = random.usize(1..6);
                    let other = move || {
                        _ = schedule.attempt(&schedule.unlucky(Model::default(), &mut random))
                    };
                    life.freeze = Some((at, Box::new(other)));
                    continue;
                }
            };
            life.mishaps.push((call, mishap));
        }
        drop(life);
        process
    }

    fn attempt(&self, process: &Arc<Process>) -> Report {
        let (kept, attempt) = (self.kept(), self.number("SELECT attempt FROM longshore_loads"));
        let report = run_in(
            &Host(process.clone()),
            &self.site,
            &self.job,
            Request::default(),
            &process.control,
        );
        // A freeze that never came holds this schedule, and so its folder.
        process.life().freeze = None;
        if !process.is_dead() && report.attempt > attempt && !report.already_loaded {
            assert!(report.resumed_from >= kept, "2: {kept} records were checkpointed: {report:?}");
        }
        assert!(
            self.kept() >= kept,
            "2: the checkpoint went back from {kept}: {report:?}\n{}",
            self.case.job
        );
        if process.is_dead() && attempt > 0 && report.attempt <= attempt {
            process.note("crash during recovery");
        }
        self.check_the_target();
        report
    }

    /// The disk as the next process finds it.
    fn aftermath(&self, process: &Process, report: &Report, random: &mut Rng) -> Model {
        let error = report.error.as_deref().unwrap_or_default();
        match () {
            () if process.life().crashed => {}
            () if process.is_dead() => process.note("crash at a disk call"),
            () if error.contains("injected fault") => process.note("failed disk call"),
            () if error.contains("taken over") => process.note("fenced off"),
            () => {
                assert!(matches!(report.state, State::Finished | State::Interrupted), "{report:?}")
            }
        }
        let disk = match random.u8(..10) {
            0 => {
                process.note("journal lost");
                return Model::default();
            }
            1..6 => {
                process.note("power cut");
                process.disk.power_cut(CUTS[random.usize(..2)])
            }
            _ => process.disk.restart(),
        };
        let state: JobState = host::stream(&disk).state().expect("a readable journal");
        // An append that did not return may be there too. Each has a later time than the last.
        if let Some(known) = &process.life().acknowledged {
            // No snapshot holds the effort, so a replay may know less of it.
            let state = JobState { effort: known.effort, ..state };
            assert!(
                state == *known || state.updated > known.updated,
                "2: the journal lost {known:?}"
            );
        }
        disk
    }

    /// Promise 6. The first record is changed, and its file keeps its size.
    fn meet_a_changed_source(&self, disk: &Model) {
        let ([first, second], before) = (self.case.files(), self.contents());
        self.write([format!("id,amount\n9{}", &first["id,amount\n9".len()..]), second]);
        let report = self.attempt(&self.process(disk.restart()));
        assert!(report.error.as_ref().is_some_and(|it| it.contains("changed")), "6: {report:?}");
        assert_eq!(self.contents(), before, "6");
        self.write(self.case.files());
        self.seen.note("changed source refused");
    }

    /// Promise 7.
    fn meet_a_foreign_table(&self, disk: &Model, name: &str) {
        self.db
            .lock()
            .unwrap()
            .execute_batch(&format!(
                "CREATE TABLE {name} AS SELECT 'mine' AS kind, '{{}}' AS detail"
            ))
            .unwrap();
        assert_eq!(self.attempt(&self.process(disk.restart())).state, State::Refused, "7");
        assert_eq!(self.rows(&format!("SELECT * FROM {name}")), ["mine|{}"], "7");
        self.db.lock().unwrap().execute_batch(&format!("DROP TABLE {name}")).unwrap();
        self.seen.note("somebody else's table refused");
    }

    /// Promises 4 and 5, at any moment: the target is as some first records leave it, and with an
    /// atomic commit as none or all of them do.
    fn check_the_target(&self) {
        let (rows, all) = (self.target(), self.case.len());
        let mut allowed = (0..=all).filter(|count| !self.case.atomic || [0, all].contains(count));
        assert!(
            allowed.any(|count| self.case.after(count).0.rows == rows),
            "4, 5: {rows:?}\n{}",
            self.case.job
        );
    }

    /// Promises 1, 3 and 7.
    fn check_the_end(&self, last: &Report, was_finished: bool) {
        let (expected, [inserted, updated, ignored]) = self.case.after(self.case.len());
        assert_eq!(last.state, State::Finished, "{last:?}");
        assert_eq!(self.contents(), expected, "1, 3\n{}", self.case.job);
        assert_eq!(self.rows("SELECT name FROM steps"), ["before", "after"], "1");
        let (read, rejected) =
            (self.case.len(), expected.unconverted.len() + expected.refused.len());
        let counts = ["read", "inserted", "updated", "ignored", "rejected"]
            .map(|it| format!("detail ->> '$.counts.{it}'"));
        assert_eq!(
            self.rows(&format!("SELECT state, {} FROM longshore_loads", counts.join(", "))),
            [format!("finished|{read}|{inserted}|{updated}|{ignored}|{rejected}")],
            "1, 3"
        );
        if !was_finished {
            assert_eq!(
                (last.counts.inserted, last.counts.rejected),
                (inserted, rejected as u64),
                "1"
            );
        }
        let kept = if rejected == 0 { "" } else { " t_ET t_UV" };
        let left = self.rows("SELECT name FROM sqlite_schema WHERE type <> 'index' ORDER BY 1");
        assert_eq!(
            left.join(" "),
            format!("longshore_deliveries longshore_loads longshore_targets steps t{kept}"),
            "7"
        );
    }

    /// The records that the database's checkpoint covers.
    fn kept(&self) -> u64 {
        let logged =
            self.number("SELECT detail ->> '$.counts.read' FROM t_RL WHERE kind = 'checkpoint'");
        if self.is_finished() { self.case.len() as u64 } else { logged }
    }

    fn is_reading(&self) -> bool {
        self.rows("SELECT detail ->> 'kind' FROM t_RL WHERE kind = 'checkpoint'") == ["interval"]
    }

    fn is_finished(&self) -> bool {
        self.rows("SELECT state FROM longshore_loads") == ["finished"]
    }

    fn target(&self) -> Vec<String> {
        self.rows("SELECT * FROM t ORDER BY rowid")
    }

    fn contents(&self) -> Contents {
        let rejects =
            |table| self.rows(&format!("SELECT record_no, line_no, code FROM {table} ORDER BY 1"));
        Contents { rows: self.target(), unconverted: rejects("t_ET"), refused: rejects("t_UV") }
    }

    fn number(&self, sql: &str) -> u64 {
        self.rows(sql).first().map_or(0, |text| text.parse().unwrap())
    }

    /// A table that is not there has no rows.
    fn rows(&self, sql: &str) -> Vec<String> {
        let shown = |value| match value {
            Value::Integer(number) => number.to_string(),
            Value::Text(text) => text,
            other => format!("{other:?}"),
        };
        let read = || -> rusqlite::Result<Vec<String>> {
            let db = self.db.lock().unwrap();
            let mut statement = db.prepare(sql)?;
            let columns = 0..statement.column_count();
            let line = |row: &rusqlite::Row| {
                Ok(columns.clone().map(|i| shown(row.get_unwrap(i))).collect::<Vec<_>>().join("|"))
            };
            statement.query_map([], line)?.collect()
        };
        match read() {
            Err(error) if error.to_string().contains("no such table") => Vec::new(),
            rows => rows.expect(sql),
        }
    }
}
