//! Having several connections see one moment of a database.

use super::reader::Reader;
use longshore_job::Flavor;
use longshore_model::fault::Result;

type Open<'a> = &'a dyn Fn() -> Result<Box<dyn Reader>>;

/// Opens from one to `wanted` connections that see the same rows, as many as the database allows.
/// The flag is false if it has no snapshots, so that each query sees the rows of its own time.
pub fn join_snapshot(open: Open, wanted: usize) -> Result<(Vec<Box<dyn Reader>>, bool)> {
    let mut first = open()?;
    let mut readers = match first.flavor() {
        None => return Ok((vec![first], false)),
        Some(Flavor::Mssql) => {
            let has_snapshot = mssql(&mut *first)?;
            return Ok((vec![first], has_snapshot));
        }
        _ if wanted == 1 => vec![first],
        Some(Flavor::Postgres) => postgres(first, open, wanted)?,
        Some(Flavor::Sqlite) => sqlite(&mut *first, open, wanted).unwrap_or_default(),
        Some(Flavor::Mysql) => mysql(first, open, wanted).unwrap_or_default(),
    };
    if readers.is_empty() {
        readers.push(open()?);
    }
    Ok((readers, true))
}

/// A server that takes no more connections, or shares no snapshot, is read on those that it gave.
fn postgres(mut first: Box<dyn Reader>, open: Open, wanted: usize) -> Result<Vec<Box<dyn Reader>>> {
    let Ok(id) = first.first("SELECT pg_export_snapshot()") else { return Ok(Vec::new()) };
    let join = format!("SET TRANSACTION SNAPSHOT {}", Flavor::Postgres.string(id.text(0)));
    let other = |_| open().and_then(|mut it| it.script(&join).map(|()| it)).ok();
    Ok([first].into_iter().chain((1..wanted).map_while(other)).collect())
}

/// Readers agree if nothing was committed while they began. `witness` would hear of that.
fn sqlite(witness: &mut dyn Reader, open: Open, wanted: usize) -> Option<Vec<Box<dyn Reader>>> {
    witness.script("ROLLBACK").ok()?;
    let before = witness.first("PRAGMA data_version").ok()?;
    let begin = |_| {
        let mut reader = open().ok()?;
        reader.first("SELECT count(*) FROM sqlite_schema").ok().map(|_| reader)
    };
    let readers = (0..wanted).map(begin).collect();
    (witness.first("PRAGMA data_version").ok()?.0 == before.0).then_some(readers)?
}

/// Writers are kept out for the moment in which the readers begin. If they cannot be at once, or
/// the user may not lock tables, one reader will do.
fn mysql(mut warden: Box<dyn Reader>, open: Open, wanted: usize) -> Option<Vec<Box<dyn Reader>>> {
    const BEGIN: &str = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY";
    let mut readers: Vec<_> = (0..wanted).map_while(|_| open().ok()).collect();
    let tables = "SELECT table_name FROM information_schema.tables
        WHERE table_schema = database() AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')";
    let tables = warden.texts(tables).ok()?;
    let locks = Vec::from_iter(tables.iter().map(|it| warden.quote(it.text(0)) + " READ"));
    warden.script("SET SESSION lock_wait_timeout = 1").ok()?;
    warden.script(&format!("LOCK TABLES {}", locks.join(", "))).ok()?;
    readers.iter_mut().try_for_each(|reader| reader.script(BEGIN)).ok()?;
    warden.script("UNLOCK TABLES").ok().map(|()| readers)
}

/// A snapshot cannot read a memory-optimized table.
fn mssql(reader: &mut dyn Reader) -> Result<bool> {
    let sql = "SELECT CAST(snapshot_isolation_state AS int) FROM sys.databases WHERE name = DB_NAME()
        AND NOT EXISTS (SELECT 1 FROM sys.tables WHERE OBJECTPROPERTY(object_id, 'TableIsMemoryOptimized') = 1)";
    let is_allowed = reader.first(sql)?.flag(0);
    if is_allowed {
        reader.script("SET TRANSACTION ISOLATION LEVEL SNAPSHOT; BEGIN TRANSACTION")?;
    }
    Ok(is_allowed)
}
