//! `longshore_deliveries`: a row for each file that a job has loaded.
//!
//! `detail` is the [`Delivery`]. The other columns repeat some of it for people, or are digests by
//! which it is found, so that a lookup costs the same however many rows there are.

use super::delivery::Delivery;
use super::permanent::{Permanent, from_later_release};
use crate::{Database, Datum, Dialect, OwnTypes, Savepoint, Subject, TableName, joined};
use longshore_format::{Extent, Sketch};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::{JobName, quote};
use longshore_model::text::digest;
use serde_json::json;

pub const TABLE: Permanent =
    Permanent { purpose: "deliveries", columns, indexes, keys: &KEYS, subject: Subject::Delivery };
const VERSION: u64 = 1;
const KEYS: [&str; 5] = ["by_path", "by_place", "by_time", "by_start", "by_content"];
/// The most keys in one statement.
const AT_ONCE: usize = 500;

/// How many numbers are tried for being taken, since a delivery that is superseded may leave a gap.
const PROBED: u64 = 50;

/// What a delivery can be found by.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    /// These three find only the latest delivery there.
    Path(&'a str),
    Place(&'a str),
    Name(&'a str),
    /// A length and a modification time.
    Time(u64, i64),
    /// See `Tally::start`.
    Start(u64),
    /// For one whose records are not known.
    Length(u64),
    Records(Extent),
}

/// One job's deliveries, in every table that this connection can read.
#[derive(Clone)]
pub struct Deliveries {
    /// The schema for new rows, in place of their first target's.
    pub home: Option<String>,
    job: JobName,
    tables: Vec<TableName>,
    /// The highest number so far.
    pub last: u64,
}

impl Key<'_> {
    fn column(self) -> &'static str {
        match self {
            Self::Path(_) | Self::Name(_) => "by_path",
            Self::Place(_) => "by_place",
            Self::Time(..) => "by_time",
            Self::Start(_) | Self::Length(_) => "by_start",
            Self::Records(_) => "by_content",
        }
    }

    fn value(self, job: &JobName) -> Datum {
        let text = match self {
            Self::Path(path) | Self::Place(path) => format!("path {path}"),
            Self::Name(name) => format!("name {name}"),
            Self::Time(length, modified) => format!("{length} {modified}"),
            Self::Start(start) => format!("start {start}"),
            Self::Length(length) => format!("length {length}"),
            Self::Records(extent) => extent.key(),
        };
        Datum::Text(digest(&format!("{job}\n{text}")))
    }
}

impl Deliveries {
    pub fn of(db: &mut dyn Database, job: &JobName) -> Result<Self> {
        let (tables, mut last) = (TABLE.find(db)?, 0);
        for table in &tables {
            let sql =
                format!("SELECT number FROM {} WHERE job = $1 ORDER BY number DESC", table.sql());
            let sql = db.dialect().limited(&sql, 1);
            last = last.max(db.value(&sql, &[job.as_str().into()])?.number());
        }
        Ok(Self { home: None, job: job.clone(), tables, last })
    }

    /// Refuses a job with deliveries that this role may not see, since it could not tell what is loaded.
    /// They show only in that the next numbers are taken.
    pub fn check_all_seen(&self, db: &mut dyn Database) -> Result<()> {
        for view in self.tables.iter().filter(|table| table.name != TABLE.name()) {
            let rows =
                (1..=PROBED).map(|it| format!("($1, $2 + {it}, '', '', '', '', '', 0, '{{}}')"));
            let sql = format!(
                "INSERT INTO {} (job, number, run_id, target_schema, target_name, path, rules, version, detail) \
                 VALUES {}",
                view.sql(),
                joined(rows, ", ")
            );
            let Savepoint { set, undo, .. } = db.dialect().savepoint();
            db.script(set)?;
            match db.execute(&sql, &[self.job.as_str().into(), self.last.into()]) {
                Err(fault) if fault.cause == Cause::Row => {
                    let why = format!(
                        "another role has loaded files as job {}, and this one may not see which",
                        self.job
                    );
                    return Err(Fault::job(why).advise(
                        "Give this job another name: `name` in its file, or --name. If it is the same work, \
                         run it as that role.",
                    ));
                }
                tried => tried.and_then(|_| db.script(undo))?,
            }
        }
        Ok(())
    }

    /// Those that have any of the keys, which are all of one column.
    pub fn with(&self, db: &mut dyn Database, keys: &[Key]) -> Result<Vec<Delivery>> {
        let mut found = Vec::new();
        for keys in keys.chunks(AT_ONCE) {
            found.extend(self.latest_with(db, keys, None)?);
        }
        Ok(found)
    }

    /// The same for a few keys, and only the `most` that are newest.
    pub fn latest_with(
        &self,
        db: &mut dyn Database,
        keys: &[Key],
        most: Option<u64>,
    ) -> Result<Vec<Delivery>> {
        let Some(first) = keys.first() else { return Ok(Vec::new()) };
        let values: Vec<_> = keys.iter().map(|key| key.value(&self.job)).collect();
        self.select(
            db,
            &format!("{} IN ({})", first.column(), places(1, keys.len())),
            &values,
            most,
        )
    }

    /// Those after `number` that are the latest at their paths.
    pub fn current_after(&self, db: &mut dyn Database, number: u64) -> Result<Vec<Delivery>> {
        let filter = "job = $1 AND number > $2 AND by_path IS NOT NULL";
        self.select(db, filter, &[self.job.as_str().into(), number.into()], None)
    }

    /// Those that are known by name alone, and are the latest of their names.
    pub fn placeless(&self, db: &mut dyn Database) -> Result<Vec<Delivery>> {
        let filter = "by_place IS NULL AND by_path IS NOT NULL AND job = $1";
        self.select(db, filter, &[self.job.as_str().into()], None)
    }

    /// Newest first.
    pub fn newest(&self, db: &mut dyn Database, most: Option<u64>) -> Result<Vec<Delivery>> {
        self.select(db, "job = $1", &[self.job.as_str().into()], most)
    }

    /// The jobs that have deliveries, whatever their targets.
    pub fn jobs(db: &mut dyn Database) -> Result<Vec<JobName>> {
        let mut jobs = Vec::new();
        for table in TABLE.find(db)? {
            let rows = db.query(&format!("SELECT DISTINCT job FROM {}", table.sql()), &[])?;
            jobs.extend(rows.iter().flat_map(|row| row[0].string().parse::<JobName>()));
        }
        Ok(jobs)
    }

    fn select(
        &self,
        db: &mut dyn Database,
        filter: &str,
        params: &[Datum],
        most: Option<u64>,
    ) -> Result<Vec<Delivery>> {
        let mut found = Vec::new();
        for table in self.tables.iter().filter(|_| self.last > 0) {
            let mut sql =
                format!("SELECT version, job, detail FROM {} WHERE {filter}", table.sql());
            if let Some(most) = most {
                sql = db.dialect().limited(&format!("{sql} ORDER BY number DESC"), most);
            }
            for row in db.query(&sql, params)? {
                if row[0].number() != VERSION {
                    return Err(from_later_release(table));
                }
                // Two jobs' digests may collide.
                if row[1].text() == Some(self.job.as_str()) {
                    found.push(row[2].json::<Delivery>(table)?);
                }
            }
        }
        found.sort_by_key(|delivery| std::cmp::Reverse(delivery.number));
        Ok(found)
    }

    /// It is apart from `detail`, since it is the larger and seldom needed.
    pub fn sketch(&self, db: &mut dyn Database, number: u64) -> Result<Sketch> {
        for table in &self.tables {
            let sql = format!("SELECT sketch FROM {} WHERE job = $1 AND number = $2", table.sql());
            let sketch = db.value(&sql, &[self.job.as_str().into(), number.into()])?;
            if sketch.text().is_some() {
                return sketch.json(table);
            }
        }
        Ok(Sketch::default())
    }

    /// Gives a delivery a row, or brings its row up to date. Either way it is the latest at its path.
    pub fn save(&mut self, db: &mut dyn Database, delivery: &mut Delivery) -> Result<()> {
        let is_new = delivery.number == 0;
        if is_new {
            self.last += 1;
            delivery.number = self.last;
            delivery.since = if delivery.since == 0 { self.last } else { delivery.since };
        }
        let mut stored = delivery.clone();
        let sketch = stored.content.tally.as_mut().map(|tally| std::mem::take(&mut tally.sketch));
        let (part, content, target) =
            (&delivery.part, &delivery.content, &delivery.targets[0].table);
        let key = |key: Option<Key>| key.map_or(Datum::Null, |key| key.value(&self.job));
        let hash = content.hash.as_deref().map_or(Datum::Null, Datum::from);
        let by_time = key(Some(Key::Time(part.length, part.modified)));
        for number in std::mem::take(&mut stored.supersedes) {
            // One of the same bytes and time can decide nothing that this one cannot.
            let same = [hash.clone(), by_time.clone()];
            self.change(db, number, "DELETE FROM {} WHERE hash = $3 AND by_time = $4 AND", &same)?;
            self.change(db, number, "UPDATE {} SET by_path = NULL, by_place = NULL WHERE", &[])?;
        }
        delivery.supersedes.clear();
        let start = content.tally.as_ref().map(|tally| Key::Start(tally.start));
        let (path, place) = match delivery.is_placeless() {
            true => (Key::Name(&part.name), None),
            false => (Key::Path(&part.path), Some(Key::Place(&part.place))),
        };
        let mut cells = vec![
            ("path", delivery.path().into()),
            ("by_path", key(Some(path))),
            ("by_place", key(place)),
            ("rules", delivery.rules.as_str().into()),
            ("hash", hash),
            ("by_time", by_time),
            ("by_start", key(start.or(Some(Key::Length(part.length))))),
            ("by_content", key(content.extent().map(Key::Records))),
            ("detail", json!(stored).into()),
        ];
        cells.extend(sketch.filter(|it| !it.is_empty()).map(|it| ("sketch", json!(it).into())));
        if !is_new {
            let (names, values): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
            let set = names.iter().enumerate().map(|(i, name)| format!("{name} = ${}", i + 3));
            let update = format!("UPDATE {{}} SET {} WHERE", joined(set, ", "));
            return self.change(db, delivery.number, &update, &values);
        }
        cells.extend([
            ("job", self.job.as_str().into()),
            ("number", delivery.number.into()),
            ("run_id", delivery.run.0.as_str().into()),
            ("target_schema", target.schema.as_str().into()),
            ("target_name", target.name.as_str().into()),
            ("version", VERSION.into()),
        ]);
        let schema = self.home.as_ref().unwrap_or(&target.schema);
        let home = match self.tables.iter().find(|table| table.schema == *schema) {
            Some(home) => home.sql(),
            None => {
                self.tables.push(TABLE.of_schema(db, schema)?.0);
                self.tables[self.tables.len() - 1].sql()
            }
        };
        let (names, values): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
        let (names, places) = (names.join(", "), places(1, values.len()));
        db.execute(&format!("INSERT INTO {home} ({names}) VALUES ({places})"), &values).map(drop)
    }

    /// `statement` has `{}` for the table, parameters from `$3`, and stops short of its last condition.
    fn change(
        &self,
        db: &mut dyn Database,
        number: u64,
        statement: &str,
        values: &[Datum],
    ) -> Result<()> {
        let params = [&[self.job.as_str().into(), number.into()], values].concat();
        self.tables.iter().try_for_each(|table| {
            let sql = statement.replacen("{}", &table.sql(), 1) + " job = $1 AND number = $2";
            db.execute(&sql, &params).map(drop)
        })
    }
}

/// `$first, …`, with `count` parameters.
fn places(first: usize, count: usize) -> String {
    joined((first..first + count).map(|place| format!("${place}")), ", ")
}

fn columns(OwnTypes { word, text, .. }: OwnTypes) -> String {
    let keys = joined(KEYS.map(|key| format!("{key} {word}")), ", ");
    format!(
        "job {word} NOT NULL, number bigint NOT NULL, run_id {word} NOT NULL, \
         target_schema {word} NOT NULL, target_name {word} NOT NULL, path {text} NOT NULL, \
         hash {word}, rules {word} NOT NULL, {keys}, version bigint NOT NULL, \
         detail {text} NOT NULL, sketch {text}, PRIMARY KEY (job, number)"
    )
}

fn indexes(dialect: &dyn Dialect, table: &TableName) -> Vec<String> {
    let index = |key| {
        let name = quote(&format!("{}_{key}", table.name));
        format!("CREATE INDEX {name} ON {} ({key}, number)", dialect.indexed(table))
    };
    KEYS.map(index).into()
}
