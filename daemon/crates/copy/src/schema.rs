//! A database's tables, in terms that every database shares.

use longshore_database::TableName;
use longshore_format::Kind;
use longshore_job::Flavor;
use longshore_model::state::LeftOut;
use longshore_model::text::digest;

#[derive(Default)]
pub struct Schema {
    /// `None` for a database that is reached through ODBC.
    pub flavor: Option<Flavor>,
    /// The schema whose tables go to the target's default one.
    pub home: String,
    pub tables: Vec<Table>,
    /// The views, routines and the like that belong to no table, each with its schema.
    pub others: Vec<(TableName, String)>,
    /// Those of them that are sequences.
    pub sequences: Vec<(TableName, Identity)>,
}

#[derive(Clone, Default)]
pub struct Table {
    pub name: TableName,
    pub columns: Vec<Column>,
    pub indexes: Vec<Index>,
    pub links: Vec<Link>,
    /// An estimate.
    pub rows: u64,
    /// Its rows are so large that two such tables are never read at once.
    pub is_bulky: bool,
    /// Its rows do not lie in the order of its key, so that each range of that is read from all over it.
    pub is_scattered: bool,
    /// Other tables inherit from it, and their rows are not its own.
    pub has_heirs: bool,
    /// Its values may be longer than its columns are said to be.
    pub is_loose: bool,
    /// No snapshot covers it.
    pub is_unsteady: bool,
    /// The major version of its server, if that is PostgreSQL.
    pub server: u64,
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Default)]
pub struct Column {
    pub name: String,
    pub ty: Ty,
    /// What a database of the same kind needs to make the same column.
    pub native: Native,
    pub not_null: bool,
    pub default: Option<Preset>,
    pub identity: Option<Identity>,
}

#[derive(Clone, Default)]
pub struct Native {
    /// Safe to put in a statement.
    pub declared: String,
    pub collation: Option<String>,
    /// In SQLite a default keeps its own type, whatever its column's.
    pub has_text_default: bool,
    /// Set if the type, or that of its elements, is not one of the server's own.
    pub custom: Option<Custom>,
}

#[derive(Clone)]
pub struct Custom {
    pub name: TableName,
    /// Set for an enum.
    pub labels: Option<Vec<String>>,
    pub is_array: bool,
}

/// The times have the number of their decimals.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ty {
    Boolean,
    /// Signed, and of so many bytes.
    Integer(u8),
    /// Precision and scale.
    Decimal(Option<(u32, i32)>),
    Float32,
    Float64,
    Text(Option<u32>),
    /// Filled up with spaces.
    Padded(u32),
    Bytes(Option<u32>),
    Date,
    Time(u8),
    Timestamp(u8),
    Instant(u8),
    Uuid,
    Json,
    /// A time of day, unless some value is negative or past 24 hours.
    Duration(u8),
    /// A boolean, unless some value is another small number.
    Flag,
    /// An integer up to 2^64 - 1.
    Unsigned,
    /// Only its values tell.
    #[default]
    Any,
}

/// A plain default.
#[derive(Clone, Debug, PartialEq)]
pub enum Preset {
    /// As text, whatever its type.
    Value(String),
    Now,
    NowInUtc,
    NewUuid,
}

#[derive(Clone, Copy)]
pub struct Identity {
    /// What the source would give the next row, if it says.
    pub next: Option<i64>,
    pub step: i64,
}

#[derive(Clone)]
pub struct Index {
    pub name: String,
    pub role: Role,
    /// Each column's place, and whether it is in descending order.
    pub columns: Vec<(usize, bool)>,
    /// Set unless it is a B-tree.
    pub method: Option<String>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Role {
    Primary,
    Unique,
    Plain,
}

/// A foreign key.
#[derive(Clone)]
pub struct Link {
    pub name: String,
    pub columns: Vec<usize>,
    pub parent: TableName,
    pub parent_columns: Vec<String>,
    pub on_delete: Action,
    pub on_update: Action,
    /// Set if it can be deferred. It says whether it is.
    pub deferred: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    None,
    Restrict,
    Cascade,
    SetNull,
    SetDefault,
}

impl Schema {
    /// A name, without the schema that is its home.
    pub fn shown(&self, name: &TableName) -> String {
        if name.schema == self.home { name.name.clone() } else { name.to_string() }
    }
}

impl Table {
    pub fn place_of(&self, column: &str) -> Option<usize> {
        let names = || self.columns.iter().map(|it| &it.name);
        let alike = || names().position(|name| name.eq_ignore_ascii_case(column));
        names().position(|name| name == column).or_else(alike)
    }

    pub fn primary_key(&self) -> Vec<usize> {
        let primary = self.indexes.iter().find(|it| it.role == Role::Primary);
        primary.map(Index::places).unwrap_or_default()
    }

    /// The columns that tell its rows apart. None if nothing does.
    pub fn key(&self) -> Vec<usize> {
        let is_key = |index: &&Index| match index.role {
            Role::Primary => true,
            Role::Unique => index.columns.iter().all(|(at, _)| self.columns[*at].not_null),
            Role::Plain => false,
        };
        let keys = self.indexes.iter().filter(is_key);
        keys.min_by_key(|it| it.role).map(Index::places).unwrap_or_default()
    }

    pub fn is_unique(&self, places: &[usize]) -> bool {
        let has = |index: &Index| {
            index.columns.len() == places.len()
                && index.places().iter().all(|at| places.contains(at))
        };
        self.indexes.iter().any(|index| index.role != Role::Plain && has(index))
    }

    /// Changes with its columns and its key. Open runs have stored it.
    pub fn shape(&self) -> String {
        let columns = self.columns.iter().map(|it| (&it.name, &it.native.declared));
        digest(&serde_json::json!([Vec::from_iter(columns), self.key()]).to_string())
    }

    /// Notes something of this table that a copy will lack.
    pub fn leave_out(&mut self, kind: &str, name: &str) {
        let name = format!("{}{}{name}", self.name, if name.is_empty() { "" } else { "." });
        let entry = LeftOut { kind: kind.into(), name };
        if !self.left_out.contains(&entry) {
            self.left_out.push(entry);
        }
    }
}

impl Index {
    pub fn places(&self) -> Vec<usize> {
        self.columns.iter().map(|(place, _)| *place).collect()
    }
}

impl Ty {
    /// What a value has to convert to, to fit.
    pub fn kind(self) -> Kind {
        match self {
            Self::Boolean | Self::Flag => Kind::Boolean,
            Self::Integer(bytes) => {
                let max = i64::MAX >> (64 - 8 * bytes);
                Kind::Integer { min: !max, max }
            }
            Self::Unsigned => Kind::Decimal { digits: Some((20, 0)) },
            Self::Decimal(digits) => Kind::Decimal { digits },
            Self::Float32 => Kind::Float32,
            Self::Float64 => Kind::Float64,
            Self::Text(max_chars) => Kind::Text { max_chars },
            Self::Padded(length) => Kind::Text { max_chars: Some(length) },
            Self::Any | Self::Duration(_) => Kind::Text { max_chars: None },
            Self::Bytes(_) => Kind::Bytes,
            Self::Date => Kind::Date,
            Self::Time(_) => Kind::Time,
            Self::Timestamp(_) => Kind::Timestamp,
            Self::Instant(_) => Kind::TimestampTz,
            Self::Uuid => Kind::Uuid,
            Self::Json => Kind::Json,
        }
    }

    pub fn is_moment(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp(_) | Self::Instant(_))
    }
}

impl Link {
    /// The places of the columns that it refers to. `None` if `parent` lacks one.
    pub fn parent_places(&self, parent: &Table) -> Option<Vec<usize>> {
        let places = match &self.parent_columns[..] {
            [] => Some(parent.primary_key()),
            names => names.iter().map(|name| parent.place_of(name)).collect(),
        };
        places.filter(|places: &Vec<_>| places.len() == self.columns.len())
    }

    /// ` ON DELETE …` and the like, as far as a target has them.
    pub fn clauses(&self, flavor: Flavor) -> String {
        let clause = |event: &str, action| match (action, flavor) {
            (Action::None, _) | (Action::Restrict, Flavor::Mssql) => String::new(),
            (Action::Restrict, _) => format!(" ON {event} RESTRICT"),
            (Action::Cascade, _) => format!(" ON {event} CASCADE"),
            (Action::SetNull, _) => format!(" ON {event} SET NULL"),
            (Action::SetDefault, _) => format!(" ON {event} SET DEFAULT"),
        };
        let deferral = match (self.deferred, flavor) {
            (None, _) | (_, Flavor::Mysql | Flavor::Mssql) => "",
            (Some(true), _) => " DEFERRABLE INITIALLY DEFERRED",
            (Some(false), _) => " DEFERRABLE",
        };
        format!(
            "{}{}{deferral}",
            clause("DELETE", self.on_delete),
            clause("UPDATE", self.on_update)
        )
    }
}
