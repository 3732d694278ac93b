//! Drawing the target `t`, and the tables around it.
//!
//! `p` is a parent that no job changes. `u` is a child of `t`, a second target, or both.

use super::columns::{self, Column, DEFINITIONS};
use super::dice::Dice;
use super::periods::Period;
use super::triggers;

/// `p` has the ids up to this one.
pub const PARENTS: i64 = 20;
/// PostgreSQL's role for loads that are not the superuser's.
pub const LOADER: &str = "differential_loader";
pub const UNLOCKED: &str = "id % 4 <> 0";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    None,
    /// `id`, with no unique index.
    Loose,
    Id,
    IdAndSub,
    Code,
    /// `id` is unique, and the primary key is drawn from a sequence.
    BesideSurrogate,
    Nullable,
    NullsNotDistinct,
    CollatedColumn,
    CollatedIndex,
}

/// The constraint that is checked at the commit. Its name is `later`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deferred {
    Parent,
    Itself,
    Child,
    Unique,
    PrimaryKey,
    Trigger,
}

/// What the job will ask of the table.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Any,
    Empty,
    /// It has a key.
    Sync,
    /// It has a key, and often a deferred constraint.
    Steps,
    /// Its key is unique only with the start of a period, so nothing refers to it.
    History,
}

#[derive(Clone)]
pub struct Schema {
    pub postgres: bool,
    pub key: Key,
    pub deferred: Option<Deferred>,
    pub period: Option<Period>,
    pub columns: Vec<Column>,
    /// The other columns of `t`, whose values the database makes.
    pub made: Vec<&'static str>,
    pub tables: Vec<&'static str>,
    /// `t` starts with the ids up to this one.
    pub rows: i64,
    pub refers_to_itself: bool,
    pub partitioned: bool,
    pub has_row_id: bool,
    /// A unique index that is not the key could be taken for it.
    pub has_rival: bool,
    /// Nothing refuses or follows `DELETE FROM t`.
    pub can_be_emptied: bool,
    pub ordinary_role: bool,
    /// The role sees every row, and may change only those that are [`UNLOCKED`].
    pub locks_rows: bool,
    /// A publication takes in Longshore's own tables.
    pub publishes_all: bool,
    /// The tables and their first rows.
    pub base: Vec<String>,
    /// Indexes, triggers and the like. Each can be left out.
    pub additions: Vec<String>,
}

impl Key {
    pub fn columns(self) -> &'static [&'static str] {
        match self {
            Self::None => &[],
            Self::Loose | Self::Id | Self::BesideSurrogate => &["id"],
            Self::IdAndSub | Self::Nullable | Self::NullsNotDistinct => &["id", "sub"],
            Self::Code | Self::CollatedColumn | Self::CollatedIndex => &["code"],
        }
    }

    pub fn is_primary(self) -> bool {
        matches!(self, Self::Id | Self::IdAndSub | Self::Code)
    }

    fn draw(dice: &mut Dice, postgres: bool) -> Self {
        use Key::*;
        let mut keys = vec![None, Loose, Id, Id, Id, Id, IdAndSub, Code, BesideSurrogate];
        keys.extend([Nullable, CollatedColumn, CollatedIndex]);
        keys.extend(postgres.then_some(NullsNotDistinct));
        dice.form("key", &keys)
    }
}

impl Schema {
    pub fn draw(dice: &mut Dice, postgres: bool, purpose: Purpose, json: bool) -> Self {
        use Deferred::*;
        let mut kinds = vec![Parent, Itself, Child, Itself];
        kinds.extend([Unique, PrimaryKey, Trigger].into_iter().filter(|_| postgres));
        kinds.retain(|kind| purpose != Purpose::History || !matches!(kind, Itself | Child));
        let defers = dice.one_in(if purpose == Purpose::Steps { 2 } else { 5 });
        let deferred = defers.then(|| dice.form("deferred", &kinds));
        let key = match if deferred.is_some() { Key::Id } else { Key::draw(dice, postgres) } {
            Key::None if !matches!(purpose, Purpose::Any | Purpose::Empty) => Key::Loose,
            key => key,
        };
        let strict = !postgres && dice.has("STRICT", 5);
        let can_part = postgres && key != Key::BesideSurrogate && key.columns() != ["code"];
        let columns = columns::draw(dice, postgres, strict);
        let mut schema = Self {
            deferred,
            period: (purpose == Purpose::History).then(|| Period::draw(dice, strict)),
            rows: match purpose {
                Purpose::Empty => 0,
                Purpose::Any => dice.pick(&[0, 6, 40, 40]),
                _ => dice.pick(&[0, 6, 40, 40, 40, 40, 40]),
            },
            partitioned: can_part && deferred != Some(Unique) && dice.one_in(4),
            has_row_id: postgres || !(key.is_primary() && dice.has("WITHOUT ROWID", 4)),
            ..Self::bare(postgres, key, columns)
        };
        let published = postgres && dice.one_in(8);
        schema.constrain_columns(dice, json);
        schema.refer_to_a_parent(dice);
        let mut lines = schema.make_columns(dice, published);
        lines.extend(schema.key_constraints(dice));
        lines.extend(schema.rival_constraint(dice));
        schema.create(dice, lines, strict);
        schema.add_periods(dice);
        schema.add_a_child(dice);
        // A table cannot be altered while checks of its first rows are pending.
        if postgres && matches!(deferred, Some(Parent | Itself | Child)) {
            let check = "SET CONSTRAINTS later IMMEDIATE; SET CONSTRAINTS later DEFERRED";
            schema.base.push(check.to_owned());
        }
        triggers::draw(dice, &mut schema);
        if postgres {
            schema.add_policies(dice);
        }
        if published {
            schema.publish(dice);
        }
        schema
    }

    /// An empty table, with nothing around it.
    pub(super) fn bare(postgres: bool, key: Key, columns: Vec<Column>) -> Self {
        Self {
            postgres,
            key,
            deferred: None,
            period: None,
            columns,
            made: Vec::new(),
            tables: vec!["t"],
            rows: 0,
            refers_to_itself: false,
            partitioned: false,
            has_row_id: true,
            has_rival: false,
            can_be_emptied: true,
            ordinary_role: false,
            locks_rows: false,
            publishes_all: false,
            base: Vec::new(),
            additions: Vec::new(),
        }
    }

    pub fn column(&self, name: &str) -> &Column {
        self.columns.iter().find(|column| column.name == name).unwrap()
    }

    /// Whether SQLite makes up an `id` that it is not given.
    pub fn id_is_row_id(&self) -> bool {
        self.key == Key::Id
            && self.period.is_none()
            && self.has_row_id
            && self.column("id").ty.declared == "integer"
    }

    pub fn sql(&self) -> String {
        let own = [&self.base[..], &self.additions].concat().join(";\n") + ";\n";
        if !self.postgres {
            return own;
        }
        let needed = DEFINITIONS.iter().filter(|(word, _)| own.contains(word));
        let mut sql: String = needed.map(|(_, sql)| format!("{sql};\n")).collect();
        sql += &own;
        if self.ordinary_role {
            for what in ["SCHEMA s", "ALL TABLES IN SCHEMA s", "ALL SEQUENCES IN SCHEMA s"] {
                sql += &format!("GRANT ALL ON {what} TO {LOADER};\n");
            }
        }
        sql
    }

    pub(super) fn create(&mut self, dice: &mut Dice, lines: Vec<String>, strict: bool) {
        let columns = self.columns.iter();
        let columns = columns.map(|it| format!("{} {}{}", it.name, it.ty.declared, it.options));
        let lines: Vec<_> = columns.chain(lines).collect();
        let options = [strict.then_some("STRICT"), (!self.has_row_id).then_some("WITHOUT ROWID")];
        let mut options = options.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let mut bounds = Vec::new();
        if self.partitioned {
            let by = dice.form("partitions", &["RANGE", "HASH"]);
            options = format!("PARTITION BY {by} (id)");
            bounds = match by {
                // No partition takes the ids from 45 to 49, or NULL.
                "RANGE" => vec!["FROM (0) TO (45)", "FROM (50) TO (MAXVALUE)"],
                _ => vec!["WITH (MODULUS 2, REMAINDER 0)", "WITH (MODULUS 2, REMAINDER 1)"],
            };
        }
        let index = self.base.pop_if(|sql| sql.starts_with("CREATE UNIQUE INDEX"));
        self.base.push(format!("CREATE TABLE t (\n  {}\n) {options}", lines.join(",\n  ")));
        self.base.extend(index);
        for (n, bounds) in (1..).zip(bounds) {
            self.base.push(format!("CREATE TABLE t{n} PARTITION OF t FOR VALUES {bounds}"));
        }
        let has_parent = self.columns.iter().any(|column| column.name == "parent");
        let (name, value) = if has_parent { (", parent", ", (n + 2) / 3") } else { ("", "") };
        let (name, value) = match &self.period {
            Some(period) => (format!("{name}, since"), format!("{value}, {}", period.first_time())),
            None => (name.to_owned(), value.to_owned()),
        };
        self.base.push(format!(
            "WITH RECURSIVE ids (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ids WHERE n < {rows})\n  \
             INSERT INTO t (id, sub, code, qty, price{name}) \
             SELECT n, 1, 'c' || n, 10, 1.5{value} FROM ids WHERE n <= {rows}",
            rows = self.rows
        ));
    }
}
