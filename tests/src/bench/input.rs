//! The benchmarks' input files, and what a table must hold once one is loaded.
//!
//! Each file is written once. If `LONGSHORE_BENCH_INPUTS` names a folder, it is kept there for
//! later runs.

use super::file_type::{self, FileType};
use super::record::{self, Record};
use crate::Db;
use std::fs::{self, File};
use std::io::Write;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// Raise this when a file's content changes, so that kept files are not used.
const EDITION: u32 = 1;

/// One record in so many of a spoiled input is bad.
const SPOILED: u64 = 20;

/// A check compares every value of about this many rows.
const SAMPLE: u64 = 200;

const WIDE_TYPES: [&str; 4] = ["integer", "text", "decimal(9,2)", "date"];

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Seven columns, in the order of the key.
    Ordered,
    Shuffled,
    /// In order, and 5% of the records have a bad date, an overflow or an earlier key.
    Spoiled,
    /// A key, and 199 columns of four types.
    Wide,
}

/// Where the files are.
pub enum Store {
    Kept(PathBuf),
    Temporary(TempDir),
}

/// A file for a table `t`. Unless it is saved as another type, it is CSV with a header.
#[derive(Clone, PartialEq)]
pub struct Input {
    stem: PathBuf,
    shape: Shape,
    keys: RangeInclusive<u64>,
    pub file_type: FileType,
}

impl Store {
    pub fn open() -> Self {
        let Some(folder) = std::env::var_os("LONGSHORE_BENCH_INPUTS") else {
            return Self::Temporary(tempfile::tempdir().unwrap());
        };
        fs::create_dir_all(&folder).unwrap();
        Self::Kept(fs::canonicalize(folder).unwrap())
    }

    /// The file is written when it is first asked for.
    pub fn input(&self, shape: Shape, keys: RangeInclusive<u64>) -> Input {
        let folder = match self {
            Self::Kept(folder) => folder,
            Self::Temporary(folder) => folder.path(),
        };
        let name = match shape {
            Shape::Ordered => "ordered",
            Shape::Shuffled => "shuffled",
            Shape::Spoiled => "spoiled",
            Shape::Wide => "wide",
        };
        let stem = folder.join(format!("v{EDITION}-{name}-{}-{}", keys.start(), keys.end()));
        Input { stem, shape, keys, file_type: FileType::Csv }
    }
}

impl Input {
    pub fn table(&self) -> String {
        if self.shape != Shape::Wide {
            return record::TABLE.into();
        }
        let columns = wide_list(|c| format!("c{c} {}", WIDE_TYPES[c % 4]), ",");
        format!("CREATE TABLE t (id integer PRIMARY KEY, {columns})")
    }

    pub fn path(&self) -> PathBuf {
        let path = self.stem.with_extension(self.file_type.extension());
        let element = |id, out: &mut Vec<u8>| {
            out.extend((id != *self.keys.start()).then_some(b','));
            Record::of(id).write_json(out);
        };
        match self.file_type {
            _ if path.exists() => {}
            FileType::Csv => self.write_csv(&path),
            FileType::Json => write(&path, b"[", &self.order(), element, b"]"),
            FileType::Parquet => {
                write(&path, &file_type::parquet(&self.order()), &[], element, b"")
            }
            FileType::Xlsx => write(&path, &file_type::workbook(&self.order()), &[], element, b""),
        }
        path
    }

    /// For records of the shape [`Shape::Ordered`].
    pub fn saved_as(&self, file_type: FileType) -> Self {
        Self { file_type, ..self.clone() }
    }

    fn write_csv(&self, path: &Path) {
        let header = match self.shape {
            Shape::Wide => format!("id,{}\n", wide_list(|c| format!("c{c}"), ",")),
            _ => format!("{}\n", record::HEADER),
        };
        let record = |id: u64, out: &mut Vec<u8>| match self.shape {
            Shape::Wide => writeln!(out, "{}", wide_record(id, ",")).unwrap(),
            _ if self.is_bad(id) => Record::of(id).write_spoiled(id / SPOILED, out),
            _ => Record::of(id).write_csv(out),
        };
        write(path, header.as_bytes(), &self.order(), record, b"");
    }

    /// The seven-column records in ten files for PostgreSQL's binary COPY.
    pub fn binary_parts(&self) -> [PathBuf; 10] {
        let paths = std::array::from_fn(|n| self.stem.with_extension(format!("{n}.binary")));
        if !paths.iter().all(|path| path.exists()) {
            let ids = self.order();
            for (n, path) in paths.iter().enumerate() {
                let ids = &ids[n * ids.len() / 10..(n + 1) * ids.len() / 10];
                let record = |id, out: &mut Vec<u8>| Record::of(id).write_binary(out);
                write(path, b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0", ids, record, b"\xff\xff");
            }
        }
        paths
    }

    pub fn rows(&self) -> u64 {
        self.keys.end() + 1 - self.keys.start()
    }

    pub fn megabytes(&self) -> f64 {
        self.path().metadata().unwrap().len() as f64 / 1e6
    }

    pub fn has_rejects(&self) -> bool {
        self.shape == Shape::Spoiled
    }

    /// Asserts that `t` has the good records, and else only the keys `others`. It counts and sums
    /// all the keys, and compares every value of a sample of the rows.
    #[track_caller]
    pub fn check(&self, db: &Db, others: Range<i64>, what: &str) {
        let (first, last) = (self.keys.start().cast_signed(), self.keys.end().cast_signed());
        let totals = |keys: RangeInclusive<i64>| {
            let count = (keys.end() + 1 - keys.start()).max(0);
            (count, count * (keys.start() + keys.end()) / 2)
        };
        let ((mut count, mut sum), others) =
            (totals(first..=last), totals(others.start..=others.end - 1));
        if self.has_rejects() {
            let every = SPOILED.cast_signed();
            let bad = totals((first - 1) / every + 1..=last / every);
            (count, sum) = (count - bad.0, sum - bad.1 * every);
        }
        let integers =
            |sql: &str| sql.replace("AS bigint", db.unless_mysql("AS bigint", "AS SIGNED"));
        let found = db.value(&integers("SELECT count(*), sum(CAST(id AS bigint)) FROM t"));
        assert_eq!(found, format!("{}|{}", count + others.0, sum + others.1), "{what}");

        // An odd step meets both the keys that an upsert finds and those that it adds.
        let ids = self.keys.clone().step_by((self.rows() / SAMPLE) as usize | 1);
        let ids: Vec<_> = ids.filter(|id| !self.is_bad(*id)).collect();
        let (columns, row): (_, fn(u64) -> String) = match self.shape {
            Shape::Wide => ("*", |id| wide_record(id, "|")),
            _ => (record::COLUMNS, |id| Record::of(id).row()),
        };
        let list = ids.iter().map(u64::to_string).collect::<Vec<_>>().join(",");
        let found = db
            .rows(&integers(&format!("SELECT {columns} FROM t WHERE id IN ({list}) ORDER BY id")));
        crate::assert_same_rows(&found, &ids.into_iter().map(row).collect::<Vec<_>>(), what);
    }

    fn is_bad(&self, id: u64) -> bool {
        self.has_rejects() && id.is_multiple_of(SPOILED)
    }

    fn order(&self) -> Vec<u64> {
        let mut ids: Vec<_> = self.keys.clone().collect();
        if self.shape == Shape::Shuffled {
            fastrand::Rng::with_seed(1).shuffle(&mut ids);
        }
        ids
    }
}

fn wide_list(item: impl FnMut(usize) -> String, separator: &str) -> String {
    (1..200).map(item).collect::<Vec<_>>().join(separator)
}

fn wide_record(id: u64, separator: &str) -> String {
    let mut random = fastrand::Rng::with_seed(id);
    let field = |c| match (c % 4, random.u64(..100_000)) {
        (0, n) => n.to_string(),
        (1, n) => format!("item {n}"),
        (2, n) => format!("{n}.25"),
        (_, n) => format!("2026-02-{:02}", n % 28 + 1),
    };
    format!("{id}{separator}{}", wide_list(field, separator))
}

/// The file gets its name only when it is whole.
fn write(path: &Path, head: &[u8], ids: &[u64], record: impl Fn(u64, &mut Vec<u8>), tail: &[u8]) {
    let partial = path.with_extension("partial");
    let (mut file, mut bytes) = (File::create(&partial).unwrap(), head.to_vec());
    for ids in ids.chunks(4096) {
        ids.iter().for_each(|id| record(*id, &mut bytes));
        file.write_all(&bytes).unwrap();
        bytes.clear();
    }
    bytes.extend(tail);
    file.write_all(&bytes).unwrap();
    file.sync_all().unwrap();
    fs::rename(partial, path).unwrap();
}
