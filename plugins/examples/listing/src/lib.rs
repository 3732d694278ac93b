//! An example access module: a row for each file in a folder, with its `name` and `size`.
//!
//! ```toml
//! [source]
//! module = "listing"
//! folder = "photos"
//! only_new = true    # only the names that sort after those of the last run
//! ```

#![forbid(unsafe_code)]

use std::path::PathBuf;
use std::time::Instant;

use longshore_plugin_api::{
    Block, Content, Context, Declaration, Error, Field, Progress, RawOptions, Restart, Result,
    Rows, Source, Traits, export_module,
};

export_module!(longshore_module_listing, Listing);

const ROWS_IN_A_BLOCK: usize = 100;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    folder: PathBuf,
    #[serde(default)]
    only_new: bool,
}

struct Listing {
    /// Sorted, since a position means nothing unless the order is always the same.
    files: Vec<PathBuf>,
    next: usize,
    rows: Rows,
}

impl Source for Listing {
    const NAME: &str = "listing";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "the names and sizes of the files in a folder";
    const RESTART: Restart = Restart::Seek;
    const OPTIONS: &[Declaration] =
        &[Declaration::new("folder", Content::Path), Declaration::new("only_new", Content::Plain)];
    type Options = Options;

    fn traits(options: &RawOptions) -> Traits {
        Traits::KEEPS_STATE.when(options.get("only_new").is_some_and(|it| it == true))
    }

    fn open(options: Options, context: &Context) -> Result<Self> {
        // Under the service, the host has held this declared path to the folders that jobs may use.
        let folder = context.base.join(options.folder);
        let files = std::fs::read_dir(&folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = files.map_err(|error| {
            Error::invalid_options(format!("`folder`: cannot list {}: {error}", folder.display()))
        })?;
        if options.only_new && !context.state.is_empty() {
            let last = context.state.strip_prefix(b"1 ").ok_or_else(|| {
                Error::invalid_options("`only_new`: the state is from another version; use --again")
            })?;
            files.retain(|file| file.file_name().unwrap_or_default().as_encoded_bytes() > last);
        }
        files.sort();
        Ok(Self { files, next: 0, rows: Rows::new(["name", "size"])? })
    }

    // Nothing here waits for data, so the deadline is never near.
    fn read(&mut self, _deadline: Instant, progress: &mut Progress) -> Result<Block<'_>> {
        self.rows.clear();
        for file in self.files[self.next..].iter().take(ROWS_IN_A_BLOCK) {
            let name = file.file_name().unwrap_or_default();
            let size = file.metadata().ok().and_then(|metadata| metadata.len().try_into().ok());
            self.rows
                .push(name.to_str().map_or(Field::Bytes(name.as_encoded_bytes()), Field::Text));
            self.rows.push(size.map_or(Field::Null, Field::Integer));
        }
        self.next += self.rows.len();
        *progress = Progress { done: self.next as u64, total: self.files.len() as u64 };
        Ok(if self.rows.is_empty() { Block::End } else { Block::Rows(&self.rows) })
    }

    /// A version, how many files are done, and the name of the last.
    fn position(&self) -> Result<Vec<u8>> {
        let last = self.files[..self.next].last().and_then(|file| file.file_name());
        Ok(format!("1 {} {}", self.next, last.unwrap_or_default().display()).into_bytes())
    }

    /// A version, and the last name. With no new file it is empty, so the state stays as it was.
    fn state(&self) -> Result<Vec<u8>> {
        let last = self.files.last().and_then(|file| file.file_name());
        Ok(last.map(|name| [b"1 ", name.as_encoded_bytes()].concat()).unwrap_or_default())
    }

    fn seek(&mut self, position: &[u8]) -> Result<()> {
        let count = str::from_utf8(position).ok().and_then(|text| {
            let (count, _name) = text.strip_prefix("1 ")?.split_once(' ')?;
            count.parse::<usize>().ok()
        });
        let count =
            count.ok_or_else(|| Error::fatal("the position is not one of this module's"))?;
        self.next = count.min(self.files.len());
        if self.position()? != position {
            return Err(Error::source_changed(
                "files have come or gone among those already listed",
            ));
        }
        Ok(())
    }
}
