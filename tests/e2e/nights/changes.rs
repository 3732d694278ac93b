//! What people and other programs do between two runs.

use super::folder::{File, Record};
use super::job::{NAMED, Operator, Reach};
use super::story::Story;
use super::{one_in, pick};

/// Few, so that files overlap and their order shows in the table.
const IDS: u32 = 8;

impl Story {
    pub fn pass_a_day(&mut self) {
        let is_drained = self.job.operator == Operator::Load && !one_in(&mut self.random, 4);
        if is_drained && !self.has_open_run {
            self.empty_the_table();
        }
        for _ in 0..pick(&mut self.random, &[0, 1, 1, 2, 2, 3]) {
            match self.random.u32(..20) {
                0..4 => self.add_the_next_file(),
                4 => self.add_a_file_anywhere(),
                5 => self.send_an_old_file_again(),
                6 => self.scene.lose_the_state(),
                // Another job would not finish the open run, and its table is not others' to change.
                7..10 if self.has_open_run => {}
                7 => self.empty_the_table(),
                8 | 9 => self.edit_the_job(),
                _ => self.change_a_file(),
            }
        }
        if self.folder.matched_by(&self.job).is_empty() && !one_in(&mut self.random, 10) {
            self.add_the_next_file();
        }
    }

    /// A file of new records that is the last of the glob, or takes the place of the named one.
    pub fn add_the_next_file(&mut self) {
        let number = |path: &String| path.rsplit('/').next()?.split('.').next()?.parse().ok();
        self.last_name =
            self.folder.files.keys().filter_map(number).fold(self.last_name, u32::max) + 1;
        let path = match self.job.reach {
            Reach::File => NAMED.to_owned(),
            Reach::Folder => format!("in/b/{}.csv", self.last_name),
            Reach::Folders => format!("in/c/{}.csv", self.last_name),
        };
        let records = self.new_records(2..=5);
        self.send("add", &path, records);
    }

    fn add_a_file_anywhere(&mut self) {
        let (path, records) = (self.any_path(), self.new_records(0..=4));
        self.send("add", &path, records);
    }

    fn send_an_old_file_again(&mut self) {
        let Some((path, file)) = self.random.choice(self.model.past_files()) else { return };
        let path = if one_in(&mut self.random, 3) { self.any_path() } else { path };
        self.send("send an old file again as", &path, file.records);
    }

    fn change_a_file(&mut self) {
        let matched = self.folder.matched_by(&self.job);
        let files = if one_in(&mut self.random, 5) { self.folder.files.clone() } else { matched };
        let Some((path, mut file)) = self.random.choice(files) else { return };
        let other = self.any_path();
        match self.random.u32(..14) {
            0..3 => {
                file.records.extend(self.new_records(1..=3));
                self.send("append to", &path, file.records);
            }
            3..6 if !file.records.is_empty() => {
                let place = self.random.usize(..file.records.len());
                self.correct(&path, place);
            }
            6 | 7 if other != path => {
                self.tell(format!("  rename {path} to {other}"));
                self.folder.rename(&self.scene.site, &path, &other);
            }
            8 => self.send("send again", &path, file.records),
            9 => self.send(&format!("copy {path} to"), &other, file.records),
            10 => self.put(&format!("copy {path} with its time to"), &other, file),
            11 => {
                let records = self.new_records(0..=5);
                self.send("overwrite", &path, records);
            }
            _ => {
                self.tell(format!("  remove {path}"));
                self.folder.remove(&self.scene.site, &path);
            }
        }
    }

    /// Changes a record, takes it out, or puts one before it.
    pub fn correct(&mut self, path: &str, place: usize) {
        let (mut file, new) = (self.folder.files[path].clone(), self.new_records(1..=1)[0]);
        match self.random.u32(..5) {
            0 => _ = file.records.remove(place),
            1 => file.records.insert(place, new),
            _ => file.records[place].n = new.n,
        }
        // Some tools keep a file's time, and its length is mostly the same too.
        match one_in(&mut self.random, 5) {
            true => self.put("correct", path, file),
            false => self.send("correct", path, file.records),
        }
    }

    fn edit_the_job(&mut self) {
        match (self.random.u32(..3), self.job.reach) {
            (0, Reach::File) => self.job.reach = Reach::Folder,
            (0, Reach::Folder) => self.job.reach = Reach::Folders,
            _ if self.job.is_plain => {}
            (1, _) => self.job.in_rule = 3 - self.job.in_rule,
            _ => self.job.in_variable = 3 - self.job.in_variable,
        }
        self.tell(format!("  edit the job: {:?}, mark {}", self.job.reach, self.job.mark()));
    }

    pub fn empty_the_table(&mut self) {
        self.tell("  empty the table".to_owned());
        self.scene.site.db.exec(&format!("DELETE FROM {}", self.job.table));
        self.model.empty_the_table();
    }

    /// Folders share their files' names, and some paths are outside the glob or all globs.
    fn any_path(&mut self) -> String {
        let folder = pick(&mut self.random, &["a", "b", "b", "b", "b", "c"]);
        let name = self.random.u32(48..=self.last_name.max(52));
        let ending = if one_in(&mut self.random, 10) { ".part" } else { "" };
        format!("in/{folder}/{name}.csv{ending}")
    }

    fn new_records(&mut self, count: std::ops::RangeInclusive<usize>) -> Vec<Record> {
        let count = self.random.usize(count);
        let record = |_| {
            self.last_value += 1;
            Record { id: self.random.u32(1..=IDS), n: self.last_value }
        };
        (0..count).map(record).collect()
    }

    pub fn send(&mut self, deed: &str, path: &str, records: Vec<Record>) {
        self.hour += 1;
        self.put(deed, path, File { records, modified: self.hour });
    }

    fn put(&mut self, deed: &str, path: &str, file: File) {
        // Nothing says whether the open run would take this for the file that it has read, and archive it.
        if self.has_open_run && self.leaving.get(path).is_some_and(|it| it.records == file.records)
        {
            return;
        }
        self.tell(format!("  {deed} {path}: {file}"));
        self.folder.write(&self.scene.site, path, file);
    }
}
