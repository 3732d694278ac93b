//! The files that `rejects --export` writes: one for each way that the source's parts are laid out.

use longshore_engine::Exported;
use longshore_format::NOTICE;
use longshore_model::fault::{Fault, Result};
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

pub struct Export {
    first: PathBuf,
    pub files: Vec<Written>,
    current: Option<(usize, BufWriter<File>)>,
    pub warnings: Vec<String>,
    complete: bool,
}

#[derive(serde::Serialize)]
pub struct Written {
    pub path: PathBuf,
    pub records: u64,
    #[serde(skip)]
    preamble: Vec<u8>,
    #[serde(skip)]
    trailer: Vec<u8>,
    #[serde(skip)]
    is_guarded: bool,
}

impl Export {
    pub fn to(first: &Path) -> Self {
        Self {
            first: first.into(),
            files: Vec::new(),
            current: None,
            warnings: Vec::new(),
            complete: false,
        }
    }

    pub fn take(&mut self, piece: Exported) -> Result<()> {
        let mut path = self.first.clone();
        self.write(piece, &mut path).map_err(|error| {
            Fault::job(format!("cannot write {}: {error}", path.display()))
                .advise("Name a file that does not exist yet, in a folder that you can write to.")
        })
    }

    fn write(&mut self, piece: Exported, path: &mut PathBuf) -> io::Result<()> {
        match (&piece, &mut self.current) {
            (Exported::Record(bytes), Some((index, file))) => {
                self.files[*index].records += 1;
                return file.write_all(bytes);
            }
            (Exported::Above(trailer), Some((index, _))) => {
                self.files[*index].trailer.clone_from(trailer);
                return Ok(());
            }
            (Exported::Guarded, Some((index, _))) => {
                self.files[*index].is_guarded = true;
                return Ok(());
            }
            _ => {}
        }
        self.current.take().map_or(Ok(()), |(_, mut file)| file.flush())?;
        match piece {
            Exported::Under(preamble) => {
                let known = self.files.iter().position(|file| file.preamble == preamble);
                let index = known.unwrap_or(self.files.len());
                *path = numbered(&self.first, index);
                // A file of that name may be the source, or hold somebody's corrections. Others
                // who can read this folder may have no right to the target's rows.
                let mut file = File::options()
                    .append(true)
                    .create_new(known.is_none())
                    .mode(0o600)
                    .open(&path)?;
                if known.is_none() {
                    self.files.push(Written {
                        path: path.clone(),
                        records: 0,
                        preamble,
                        trailer: Vec::new(),
                        is_guarded: false,
                    });
                    file.write_all(&self.files[index].preamble)?;
                }
                self.current = Some((index, BufWriter::new(file)));
            }
            Exported::End { warnings } => {
                for file in &self.files {
                    path.clone_from(&file.path);
                    File::options().append(true).open(&path)?.write_all(&file.trailer)?;
                    if file.is_guarded {
                        file.add_notice()?;
                    }
                }
                (self.warnings, self.complete) = (warnings, true);
            }
            Exported::Record(_) | Exported::Above(_) | Exported::Guarded => {
                return Err(io::ErrorKind::InvalidData.into());
            }
        }
        Ok(())
    }
}

impl Written {
    /// Puts the notice that values are guarded against spreadsheets at the top of the file. Whether
    /// a file needs it is known only after its last record.
    fn add_notice(&self) -> io::Result<()> {
        let mark = "\u{feff}".as_bytes();
        let mark = if self.preamble.starts_with(mark) { mark } else { &[] };
        let mut old = File::open(&self.path)?;
        old.seek(SeekFrom::Start(mark.len() as u64))?;
        let mut new = tempfile::NamedTempFile::new_in(self.path.with_file_name("."))?;
        new.write_all(&[mark, NOTICE.as_bytes()].concat())?;
        io::copy(&mut old, &mut new)?;
        new.persist(&self.path).map(drop).map_err(|failure| failure.error)
    }
}

/// Removes an unfinished export, which could be taken for a whole one.
impl Drop for Export {
    fn drop(&mut self) {
        self.files
            .iter()
            .filter(|_| !self.complete)
            .for_each(|file| _ = fs::remove_file(&file.path));
    }
}

/// `bad.csv`, `bad-2.csv` and so on.
fn numbered(first: &Path, index: usize) -> PathBuf {
    if index == 0 {
        return first.into();
    }
    let mut name = first.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{}", index + 1));
    first.with_file_name(name).with_added_extension(first.extension().unwrap_or_default())
}
