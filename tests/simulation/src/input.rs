//! A case's records, where the real `file` and `pipe` modules find them.

use crate::case::{Case, FIFO, FILES, Source};
use crate::writer::Writer;
use fastrand::Rng;
use longshore_host::{Modules, Placement, keeper};
use longshore_job::Job;
use longshore_model::control::Control;
use longshore_plugin_api::Keep;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, UNIX_EPOCH};

/// How old a file usually has to be for the `file` module to trust its stamp.
const STAMP_AGE: Duration = Duration::from_millis(52);

pub struct Input {
    source: Source,
    folder: PathBuf,
    job: Job,
    supply: Mutex<Supply>,
}

struct Supply {
    texts: Vec<String>,
    /// That of the process which is running.
    writer: Option<Writer>,
    /// The most that any writer has sent, which no checkpoint can be past.
    most_sent: usize,
    random: Rng,
}

impl Input {
    pub fn new(case: &Case, folder: &Path, job: Job, random: Rng) -> Self {
        let supply = Supply { texts: Vec::new(), writer: None, most_sent: 0, random }.into();
        let input = Self { source: case.source, folder: folder.to_owned(), job, supply };
        input.set(case.texts(false));
        input
    }

    /// Has the source give these parts from now on.
    pub fn set(&self, texts: Vec<String>) {
        if self.source == Source::Files {
            return self.write_files(&texts);
        }
        self.supply().texts = texts;
        self.start_writer();
    }

    /// The reader has found nothing to read.
    pub fn when_idle(&self) {
        let Supply { writer, most_sent, .. } = &mut *self.supply();
        let writer = writer.as_mut().expect("a file is never idle");
        writer.send_more();
        *most_sent = writer.sent().max(*most_sent);
    }

    /// Closes what a process that ends had open, and readies the source for the next.
    pub fn after_a_process(&self) {
        keeper::let_go(&self.job.name, Keep::UntilEnd);
        if self.source == Source::ReplayingPipe {
            self.start_writer();
        }
    }

    /// Loses the bytes that are in the FIFO of a writer that goes on. `kept` bytes have reached the disk.
    pub fn cut_power(&self, kept: usize) {
        self.supply().writer.iter_mut().for_each(|writer| writer.restart_after(kept));
    }

    /// Runs a process on another host, which has a FIFO and a writer of its own.
    pub fn elsewhere(&self, process: impl FnOnce()) {
        if self.source == Source::Files {
            return process();
        }
        let (name, fifo) = (&self.job.name, self.folder.join(FIFO));
        let (writer, held) = (self.supply().writer.take(), keeper::kept(name));
        let aside = tempfile::tempdir_in(&self.folder).unwrap();
        fs::rename(&fifo, aside.path().join(FIFO)).unwrap();
        self.after_a_process();
        process();
        fs::rename(aside.path().join(FIFO), &fifo).unwrap();
        if let Some(held) = held {
            keeper::keep(name, held.try_clone().unwrap(), Keep::UntilPause).unwrap();
        }
        self.supply().take_up(writer.expect("a pipe has a writer"));
    }

    fn start_writer(&self) {
        let mut supply = self.supply();
        let random = supply.random.fork();
        let writer = Writer::new(&self.folder.join(FIFO), &supply.texts[0], random);
        supply.take_up(writer);
    }

    /// Returns once the files' stamps are trusted, since the engine reads a file more often until then.
    fn write_files(&self, texts: &[String]) {
        for (day, (name, text)) in (1..).zip(FILES.iter().zip(texts)) {
            let mut file = File::create(self.folder.join(name)).unwrap();
            file.write_all(text.as_bytes()).unwrap();
            // With equal records and equal times, one file would be another renamed.
            file.set_modified(UNIX_EPOCH + Duration::from_secs(day * 86_400)).unwrap();
        }
        let (plan, modules) = (self.job.only_load().unwrap(), Modules::new(Vec::new()));
        let (options, control) = (plan.source.options.clone().into(), Control::default());
        loop {
            std::thread::sleep(STAMP_AGE);
            let feed = modules.open("file", Placement::Here, &options, &plan.context, &control);
            if feed.unwrap().unwrap().list().unwrap().iter().all(|file| file.stamp.is_some()) {
                return;
            }
        }
    }

    fn supply(&self) -> MutexGuard<'_, Supply> {
        self.supply.lock().unwrap()
    }
}

impl Supply {
    /// A reader on its way back to a checkpoint waits by itself, so those bytes are sent at once.
    fn take_up(&mut self, writer: Writer) {
        self.writer.insert(writer).send_up_to(self.most_sent);
    }
}
