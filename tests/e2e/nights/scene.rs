//! Where a story plays, and what has happened there.

use super::model::Flag;
use longshore_tests::{Invocation, Outcome, Site};
use std::cell::RefCell;
use std::rc::Rc;

/// If a test fails, this prints all that led there. The loads of one job share it.
pub struct Scene {
    pub site: Site,
    lines: RefCell<Vec<String>>,
}

impl Scene {
    pub fn new(site: Site, title: String) -> Rc<Self> {
        Rc::new(Self { site, lines: RefCell::new(vec![title]) })
    }

    pub fn tell(&self, line: String) {
        self.lines.borrow_mut().push(line);
    }

    pub fn command(&self, words: &[&str]) -> Invocation {
        self.tell(format!("  longshore {}", words.join(" ")));
        self.site.command(words).arg("--json")
    }

    /// Runs `job.toml` to its end, or to a crash point if it comes there.
    pub fn run(&self, digit: u32, flag: Flag, from_start: bool, kill: Option<&str>) -> Outcome {
        let digit = format!("DIGIT={digit}");
        let mut words = vec!["run", "job.toml", "-u", &digit];
        words.extend((flag == Flag::Again).then_some("--again"));
        words.extend((flag == Flag::SkipRepeats).then_some("--skip-repeats"));
        words.extend(from_start.then_some("--from-start"));
        let outcome = match kill {
            Some(point) => self.command(&words).env("LONGSHORE_CRASH_AT", point).finish(),
            None => self.command(&words).finish(),
        };
        let kill = kill.map(|point| format!(", to be killed at {point}")).unwrap_or_default();
        self.lines
            .borrow_mut()
            .last_mut()
            .unwrap()
            .push_str(&format!("{kill}: {}", outcome.status));
        outcome
    }

    /// Releases the open run, which has `table` for a target.
    pub fn release(&self, table: &str, tries_by_name: bool) -> Outcome {
        match tries_by_name.then(|| self.command(&["release", "job"]).finish()) {
            Some(outcome) if outcome.status.success() => outcome,
            // The journal may have been lost, or the kill may have come before it heard of the run.
            refusal => {
                refusal.into_iter().for_each(|it| _ = it.exits(8).says("--database"));
                let url = self.site.db.url();
                self.command(&["release", "--database", &url, "--table", table]).finish().exits(0)
            }
        }
    }

    pub fn lose_the_state(&self) {
        if self.site.state_dir().exists() {
            self.tell("  delete the state directory".to_owned());
            std::fs::remove_dir_all(self.site.state_dir()).unwrap();
        }
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("\nThe story of that failure:\n{}\n", self.lines.get_mut().join("\n"));
        }
    }
}
