//! The SQL Server that `LONGSHORE_TEST_MSSQL_URL` names.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use longshore_connect::{Url, mssql};
use std::sync::Mutex;
use tiberius::ColumnData;
use tiberius::time::{DateTime2, Time};
use tokio::runtime::Runtime;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The server's URL, with its password. Without a `database`, it keeps the one that it came with.
pub fn url(database: Option<&str>) -> String {
    let given = std::env::var("LONGSHORE_TEST_MSSQL_URL").expect("LONGSHORE_TEST_MSSQL_URL");
    let url = params(&given).secret_url().unwrap();
    let (server, path) = url.rsplit_once('/').unwrap();
    let query = path.find('?').map_or("", |mark| &path[mark..]);
    database.map_or(url.clone(), |database| format!("{server}/{database}{query}"))
}

/// The user, the password, and `HOST:PORT`.
pub fn login() -> [String; 3] {
    let url = url(None);
    let (login, rest) = url.trim_start_matches("mssql://").split_once('@').unwrap();
    let ((user, password), server) =
        (login.split_once(':').unwrap(), rest.split_once('/').unwrap().0);
    [user, password, server]
        .map(|it| percent_encoding::percent_decode_str(it).decode_utf8().unwrap().into())
}

fn params(url: &str) -> mssql::Params {
    match Url::parse(url, &std::env::current_dir().unwrap(), None).unwrap() {
        Url::Mssql(params) => params,
        _ => panic!("LONGSHORE_TEST_MSSQL_URL is not SQL Server's"),
    }
}

/// Creates or drops a database. Two such statements at once may fail each other.
pub fn administer(sql: &str) -> Result<()> {
    static ONE: Mutex<()> = Mutex::new(());
    let mut connection = Connection::open(&url(None))?;
    let _turn = ONE.lock();
    connection.rows(sql).map(drop)
}

pub struct Connection {
    client: mssql::Client,
    runtime: Runtime,
}

impl Connection {
    pub fn open(url: &str) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { client: runtime.block_on(mssql::connect(&params(url), "tests"))?, runtime })
    }

    /// The last result, as [`crate::Session::rows`] has it.
    pub fn rows(&mut self, sql: &str) -> Result<Vec<String>> {
        let results = async { self.client.simple_query(sql).await?.into_results().await };
        let rows = self.runtime.block_on(results)?.pop().unwrap_or_default();
        let values =
            |row: tiberius::Row| row.into_iter().map(|cell| shown(cell).unwrap_or("NULL".into()));
        Ok(rows.into_iter().map(|row| values(row).collect::<Vec<_>>().join("|")).collect())
    }
}

/// The tests write a column's type as PostgreSQL names it. These are the names that SQL Server
/// lacks or gives to another type.
pub fn respelled(sql: &str) -> String {
    const TYPES: [(&str, &str); 8] = [
        ("text UNIQUE", "nvarchar(400) UNIQUE"),
        ("text PRIMARY", "nvarchar(400) PRIMARY"),
        ("text", "nvarchar(max)"),
        ("bytea", "varbinary(max)"),
        ("boolean", "bit"),
        ("timestamptz", "datetimeoffset"),
        ("timestamp", "datetime2"),
        ("uuid", "uniqueidentifier"),
    ];
    let mut sql = sql.to_owned();
    for (usual, own) in
        TYPES.into_iter().filter(|_| sql.contains("CREATE TABLE")).collect::<Vec<_>>()
    {
        for end in [' ', ',', ')'] {
            sql = sql.replace(&format!(" {usual}{end}"), &format!(" {own}{end}"));
        }
    }
    sql
}

/// As PostgreSQL would print the value, but for `bit`, which is a number.
fn shown(cell: ColumnData) -> Option<String> {
    let day = |start: i16, days: i64| {
        date(start, 1, 1).at(0, 0, 0, 0) + SignedDuration::from_hours(24 * days)
    };
    let clock = |time: Time| {
        SignedDuration::from_nanos(time.increments() as i64 * 10_i64.pow(9 - time.scale() as u32))
    };
    let moment = |at: DateTime2| day(1, at.date().days().into()) + clock(at.time());
    let text = |at: DateTime| at.to_string().replace('T', " ");
    Some(match cell {
        ColumnData::U8(number) => number?.to_string(),
        ColumnData::I16(number) => number?.to_string(),
        ColumnData::I32(number) => number?.to_string(),
        ColumnData::I64(number) => number?.to_string(),
        ColumnData::F32(number) => number?.to_string(),
        ColumnData::F64(number) => number?.to_string(),
        ColumnData::Bit(bit) => u8::from(bit?).to_string(),
        ColumnData::String(text) => text?.into_owned(),
        ColumnData::Xml(xml) => xml?.to_string(),
        ColumnData::Guid(id) => id?.to_string(),
        ColumnData::Binary(bytes) => format!("\\x{}", hex::encode(bytes?)),
        ColumnData::Numeric(number) => {
            let (value, scale) = (number?.value(), usize::from(number?.scale()));
            let mut digits = format!("{:0width$}", value.abs(), width = scale + 1);
            digits.insert(digits.len() - scale, '.');
            format!("{}{}", if value < 0 { "-" } else { "" }, digits.trim_end_matches('.'))
        }
        ColumnData::Date(date) => day(1, date?.days().into()).date().to_string(),
        ColumnData::Time(time) => (day(1, 0) + clock(time?)).time().to_string(),
        ColumnData::DateTime2(at) => text(moment(at?)),
        ColumnData::DateTimeOffset(at) => text(moment(at?.datetime2())) + "+00",
        ColumnData::DateTime(at) => {
            let millis = (i64::from(at?.seconds_fragments()) * 10 + 1) / 3;
            text(day(1900, at?.days().into()) + SignedDuration::from_millis(millis))
        }
        ColumnData::SmallDateTime(at) => text(
            day(1900, at?.days().into())
                + SignedDuration::from_mins(at?.seconds_fragments().into()),
        ),
    })
}
