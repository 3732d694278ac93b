//! Claims: job files under their ids, in `claimed/` and then in `done/` or `failed/`.
//!
//! Other users write to a drop directory, so nothing in one is reached through a link.

use super::privacy;
use longshore_engine::{StateDir, crash};
use longshore_file::folder::Folder;
use longshore_model::state::{Report, RunId, State};
use longshore_model::text::cut;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering};

pub const CLAIMED: &str = "claimed";
pub const DONE: &str = "done";
pub const FAILED: &str = "failed";
const EXTENSIONS: [&str; 2] = ["toml", "tpt"];
/// With the id and the extension, a name then fits in 255 bytes.
const STEM: usize = 200;
/// `d` is a decimal digit, and `x` a hexadecimal one.
const ID_SHAPE: &str = "dddddddd-dddddd-ddddddxxxx";

#[derive(Clone)]
pub struct Claimed {
    /// The folder that holds `claimed/`.
    pub spool: PathBuf,
    pub id: RunId,
    stem: String,
    extension: String,
}

/// The spool of the jobs that come by `submit`.
pub fn own_spool(state: &StateDir) -> PathBuf {
    state.path().canonicalize().unwrap_or_else(|_| state.path().to_owned()).join("submitted")
}

pub fn is_job_file(name: &OsStr) -> bool {
    let extension = Path::new(name).extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        && !longshore_file::arrival::is_temporary(&name.to_string_lossy())
}

/// Whether a file of any other name starts as a TPT job.
pub fn is_script(path: &Path) -> bool {
    let is_final = !longshore_file::arrival::is_temporary(
        &path.file_name().unwrap_or_default().to_string_lossy(),
    );
    // Opening a FIFO would set its writer going.
    let is_small = || path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= 1 << 20);
    let start = || {
        let (file, mut start) =
            (Folder::open(path.parent()?).ok()?.read(path.file_name()?).ok()?, Vec::new());
        file.take(16 << 10).read_to_end(&mut start).ok().map(|_| start)
    };
    is_final
        && is_small()
        && start()
            .is_some_and(|start| longshore_job::starts_as_job(&String::from_utf8_lossy(&start)))
}

/// The id of a claim made at this microsecond, less its random end. Ids sort by time.
pub fn id_at(microsecond: i64) -> RunId {
    let time = jiff::Timestamp::from_microsecond(microsecond).unwrap_or_default();
    RunId(format!("{}-{:06}", time.strftime("%Y%m%d-%H%M%S"), time.subsec_microsecond()))
}

pub fn new_id() -> RunId {
    static LATEST: AtomicI64 = AtomicI64::new(0);
    LATEST.fetch_max(jiff::Timestamp::now().as_microsecond(), Ordering::Relaxed);
    RunId(format!("{}{:04x}", id_at(LATEST.fetch_add(1, Ordering::Relaxed)), fastrand::u16(..)))
}

/// Splits `stem.ID.extension`.
pub fn split_name(name: &str) -> Option<(&str, RunId, &str)> {
    let (rest, extension) = name.rsplit_once('.')?;
    let (stem, id) = rest.rsplit_once('.')?;
    let fits = |(c, shape): (char, char)| match shape {
        'd' => c.is_ascii_digit(),
        'x' => c.is_ascii_hexdigit(),
        _ => c == shape,
    };
    let is_id = id.len() == ID_SHAPE.len() && id.chars().zip(ID_SHAPE.chars()).all(fits);
    is_id.then(|| (stem, RunId(id.to_owned()), extension))
}

impl Claimed {
    /// A new claim on a file of this name. One that comes back from `failed/` loses its old id.
    pub fn new(spool: &Path, name: &OsStr) -> Self {
        let name = name.to_string_lossy();
        let (stem, extension) = match split_name(&name) {
            Some((stem, _, extension)) => (stem, extension),
            None => name
                .rsplit_once('.')
                .filter(|_| is_job_file(name.as_ref().as_ref()))
                .unwrap_or((&name, EXTENSIONS[0])),
        };
        let (stem, extension) = (cut(stem, STEM).to_owned(), extension.to_owned());
        Self { spool: spool.to_owned(), id: new_id(), stem, extension }
    }

    /// A new claim on a dropped file. One that is not named `.toml` or `.tpt` was taken because it
    /// starts as a script.
    pub fn dropped(spool: &Path, name: &OsStr) -> Self {
        let claim = Self::new(spool, name);
        if is_job_file(name) { claim } else { Self { extension: EXTENSIONS[1].into(), ..claim } }
    }

    /// The claim whose [`Self::path`] this is.
    pub fn at(path: &Path) -> Option<Self> {
        let (stem, id, extension) = split_name(path.file_name()?.to_str()?)?;
        let spool = path.parent().filter(|folder| folder.ends_with(CLAIMED))?.parent()?.to_owned();
        Some(Self { spool, id, stem: stem.to_owned(), extension: extension.to_owned() })
    }

    /// The claims in a spool that have no outcome yet, oldest first.
    pub fn list(spool: &Path) -> io::Result<Vec<Self>> {
        let (folder, mut claims) = (subfolder(spool, CLAIMED)?, Vec::new());
        for entry in fs::read_dir(folder.entry(""))? {
            let name = entry?.file_name();
            if !name.as_encoded_bytes().starts_with(b".") {
                claims.extend(Self::at(&spool.join(CLAIMED).join(name)));
            }
        }
        claims.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(claims)
    }

    pub fn name(&self) -> String {
        format!("{}.{}.{}", self.stem, self.id, self.extension)
    }

    pub fn result_name(&self) -> String {
        format!("{}.{}.json", self.stem, self.id)
    }

    pub fn stem(&self) -> &str {
        &self.stem
    }

    pub fn path(&self) -> PathBuf {
        self.spool.join(CLAIMED).join(self.name())
    }

    /// Where the file was before it was claimed.
    pub fn original(&self) -> PathBuf {
        self.spool.join(format!("{}.{}", self.stem, self.extension))
    }

    pub fn is_pending(&self) -> bool {
        self.path().symlink_metadata().is_ok()
    }

    /// Opens the file, wherever it has got to.
    pub fn open(&self) -> io::Result<File> {
        let open = |name| subfolder(&self.spool, name)?.read(self.name());
        [FAILED, DONE].into_iter().fold(open(CLAIMED), |found, name| match found {
            Err(error) if error.kind() == io::ErrorKind::NotFound => open(name),
            found => found,
        })
    }

    /// Makes the claim from text, not from a dropped file.
    pub fn write(&self, text: &str) -> io::Result<()> {
        let folder = subfolder(&self.spool, CLAIMED)?;
        crash::around(format_args!("service:claim"), || {
            folder.publish(&self.name(), text.as_bytes(), None)
        })
    }

    /// The same file under a new id.
    pub fn renewed(&self) -> Self {
        Self { id: new_id(), ..self.clone() }
    }

    /// Makes the claim from the file of one that has failed.
    pub fn take_back(&self, old: &Self) -> io::Result<()> {
        let (failed, claimed) = (subfolder(&self.spool, FAILED)?, subfolder(&self.spool, CLAIMED)?);
        crash::around(format_args!("service:claim"), || {
            failed.hand_over(old.name(), &claimed, &self.name())
        })?;
        _ = fs::remove_file(failed.entry(old.result_name()));
        Ok(())
    }

    /// Ends the claim. The result is in place before the job file is, so whoever sees that file can
    /// read its result.
    pub fn file_away(&self, report: &Report) -> io::Result<()> {
        let name = if report.state == State::Finished { DONE } else { FAILED };
        let (from, to) = (subfolder(&self.spool, CLAIMED)?, subfolder(&self.spool, name)?);
        let mut result = serde_json::json!(report);
        result["exit_status"] = report.exit_status().into();
        let result = format!("{result:#}\n");
        let job_file = from.entry(self.name()).symlink_metadata()?;
        let readers = privacy::of_result(&job_file, &self.spool.metadata()?);
        crash::around(format_args!("service:result"), || {
            to.publish(&self.result_name(), result.as_bytes(), Some(readers))
        })?;
        crash::around(format_args!("service:move"), || {
            from.hand_over(self.name(), &to, &self.name())
        })
    }
}

/// Opens a folder in a spool. If it has to be made, it gets the spool's own permissions.
pub fn subfolder(spool: &Path, name: &str) -> io::Result<Folder> {
    let spool = Folder::open(spool)?;
    spool.child_within(name, spool.as_file().metadata()?.mode() & 0o777 | 0o700)
}
