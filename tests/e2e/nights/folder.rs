//! The job's input files, on the disk and as the test knows them.

use super::job::Job;
use longshore_tests::Site;
use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};
use std::{fmt, fs};

/// Each `n` is drawn only once, so two files share a record only if one got it from the other.
#[derive(Clone, Copy, PartialEq)]
pub struct Record {
    pub id: u32,
    pub n: u32,
}

#[derive(Clone, PartialEq)]
pub struct File {
    pub records: Vec<Record>,
    /// The modification time, in hours of the story.
    pub modified: u64,
}

/// By path, which is the order of a glob.
pub type Files = BTreeMap<String, File>;

pub struct Folder {
    /// See [`Job::home`]. The paths of the files are relative to it.
    home: &'static str,
    pub files: Files,
}

impl Folder {
    pub fn of(job: &Job) -> Self {
        Self { home: job.home, files: Files::new() }
    }

    pub fn matched_by(&self, job: &Job) -> Files {
        self.files.clone().into_iter().filter(|(path, _)| job.matches(path)).collect()
    }

    /// Writes in place, if the file is there.
    pub fn write(&mut self, site: &Site, path: &str, file: File) {
        site.write(&format!("{}{path}", self.home), file.csv());
        let time = UNIX_EPOCH + Duration::from_secs(1_700_000_000 + file.modified * 3600);
        fs::File::open(site.path(self.home).join(path)).unwrap().set_modified(time).unwrap();
        self.files.insert(path.to_owned(), file);
    }

    pub fn rename(&mut self, site: &Site, from: &str, to: &str) {
        fs::create_dir_all(site.path(self.home).join(to).parent().unwrap()).unwrap();
        fs::rename(site.path(self.home).join(from), site.path(self.home).join(to)).unwrap();
        let file = self.files.remove(from).unwrap();
        self.files.insert(to.to_owned(), file);
    }

    pub fn remove(&mut self, site: &Site, path: &str) {
        fs::remove_file(site.path(self.home).join(path)).unwrap();
        self.files.remove(path);
    }

    pub fn clear(&mut self, site: &Site) {
        self.files.clone().keys().for_each(|path| self.remove(site, path));
    }

    /// Forgets the files that a run took away, each of which must be in the archive.
    pub fn take_archived(&mut self, site: &Site) -> Vec<String> {
        let gone: Files = self
            .files
            .extract_if(.., |path, _| !site.path(self.home).join(path).exists())
            .collect();
        if !gone.is_empty() {
            let mut archive = site.files();
            archive.retain(|path, _| path.starts_with(format!("{}done", self.home)));
            for (path, file) in &gone {
                let is_kept = archive.values().any(|bytes| bytes == file.csv().as_bytes());
                assert!(is_kept, "{path} is gone, and is not in the archive");
            }
        }
        gone.into_keys().collect()
    }
}

impl File {
    fn csv(&self) -> String {
        self.records.iter().fold("id,n\n".to_owned(), |csv, it| csv + &format!("{it:?}\n"))
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.id, self.n)
    }
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let records: Vec<_> = self.records.iter().map(|it| format!("{it:?}")).collect();
        write!(f, "[{}] of hour {}", records.join(" "), self.modified)
    }
}
