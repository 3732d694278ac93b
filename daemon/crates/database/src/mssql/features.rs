//! The kinds of table that some jobs cannot load as plain SQL would, and the refusal of each.

use super::connection::Mssql;
use super::wire::Named;
use crate::rules::{BoundRule, Layout};
use crate::{Datum, Filled, Table, TableName};
use longshore_job::{Commit, Mode, Operator, Piece, Plan};
use longshore_model::fault::Result;
use longshore_model::text::words;

/// Whether the catalog shows this login everything. Otherwise it leaves out, with no error, the
/// objects on which the login has no permission, and the permissions of others.
pub const SEES_ALL: &str = "CASE WHEN USER_NAME() = 'dbo' THEN 1
    WHEN HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DEFINITION') = 1 AND NOT EXISTS (
        SELECT 1 FROM sys.database_permissions WHERE class IN (1, 3) AND state = 'D'
        AND type IN ('VW', 'CL') AND IS_MEMBER(USER_NAME(grantee_principal_id)) = 1)
    THEN 1 ELSE 0 END";

/// Whether this login reads the table `$1` without its masks.
pub const UNMASKS: &str =
    "CASE WHEN HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'UNMASK') = 1
    OR HAS_PERMS_BY_NAME($1, 'OBJECT', 'UNMASK') = 1 THEN 1 ELSE 0 END";

pub const GRANT_SIGHT: &str = "grant this login VIEW DEFINITION on the database";

/// Whole rows are read, since each version of the server has added columns.
#[derive(Default)]
pub struct Features {
    /// From `sys.databases`.
    pub database: Named,
    /// From `sys.tables`, with the answers that [`Self::read`] adds.
    pub table: Named,
    /// From `sys.columns`.
    pub columns: Vec<Named>,
}

/// How a job goes about its targets.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub guard: bool,
    /// It commits records in more than one transaction.
    pub in_pieces: bool,
    /// An update sets a column to itself where the record lacks its field.
    pub sparse: bool,
}

/// Refuses the first rule that its target cannot take.
pub fn check(db: &mut Mssql, layout: &Layout, plan: &Plan) -> Result<()> {
    let in_pieces = plan.operator == Operator::Stream || plan.commit == Commit::Checkpointed;
    let manner = Manner { guard: plan.guard, in_pieces, sparse: layout.sparse };
    for (target, table) in layout.targets.iter().enumerate() {
        let features = Features::read(db, table)?;
        for (index, rule) in layout.rules_of(target) {
            if let Some(why) = features.refusal(table, rule, manner) {
                return Err(plan.text.mistake(&format!("apply.{index}"), why));
            }
        }
    }
    Ok(())
}

impl Features {
    fn read(db: &mut Mssql, table: &Table) -> Result<Self> {
        let base = table.view.as_ref().and_then(|view| view.base.as_ref()).unwrap_or(&table.name);
        let mut rows = |sql: &str, of: &TableName| db.wire.named(sql, &[Datum::Text(of.sql())]);
        let described = format!(
            "SELECT *, {SEES_ALL} AS sees_all,
                coalesce(OBJECTPROPERTY(object_id, 'TableHasForeignRef'), 1) AS is_referenced,
                {UNMASKS} AS unmasks,
                (SELECT count(*) FROM sys.triggers AS t
                    JOIN sys.trigger_events AS e ON e.object_id = t.object_id
                    WHERE t.parent_id = OBJECT_ID($1) AND t.is_instead_of_trigger = 1
                    AND t.is_disabled = 0 AND e.type_desc = 'DELETE') AS diverts_deletes
            FROM sys.tables WHERE object_id = OBJECT_ID($1)"
        );
        Ok(Self {
            database: rows("SELECT * FROM sys.databases WHERE name = DB_NAME()", base)?
                .pop()
                .unwrap_or_default(),
            table: rows(&described, base)?.pop().unwrap_or_default(),
            columns: rows(
                "SELECT * FROM sys.columns WHERE object_id = OBJECT_ID($1)",
                &table.name,
            )?,
        })
    }

    /// Why the rule cannot go ahead, and what to do.
    pub fn refusal(&self, table: &Table, rule: &BoundRule, manner: Manner) -> Option<String> {
        let why = (self.of_table(rule.mode, manner))
            .or_else(|| self.of_emptying().filter(|_| rule.mode == Mode::Replace || rule.syncs))
            .or_else(|| self.of_columns(table, rule, manner))?;
        Some(format!("{} {why}", table.name))
    }

    fn of_table(&self, mode: Mode, manner: Manner) -> Option<String> {
        let (database, table) = (&self.database, &self.table);
        let in_memory = table.is("is_memory_optimized");
        let refusals = [
            (
                database.is("is_ledger_on"),
                "is in a ledger database, which would keep every work table's rows for good; put \
                 the ledger table into an ordinary database",
            ),
            (
                table.number("temporal_type") == 1 || table.number("ledger_type") == 1,
                "is a history table, which only the server writes; load the table that it belongs to",
            ),
            (
                table.number("ledger_type") == 3 && mode != Mode::Insert,
                "is an append-only ledger table; use mode = \"insert\"",
            ),
            (
                table.is("is_external") || table.is("is_remote_data_archive_enabled"),
                "is an external or stretched table, whose rows lie outside the transaction; load an \
                 ordinary table, and copy from that in `after`",
            ),
            (
                table.is("is_edge") && mode.inserts(),
                "is a graph's edge table, whose rows need $from_id and $to_id; load an ordinary \
                 table, and insert the edges in `after`",
            ),
            (
                in_memory && !database.is("is_memory_optimized_elevate_to_snapshot_on"),
                "is memory-optimized, and a transaction can use it only after ALTER DATABASE CURRENT \
                 SET MEMORY_OPTIMIZED_ELEVATE_TO_SNAPSHOT = ON",
            ),
            (
                in_memory && manner.guard,
                "is memory-optimized, and cannot have the trigger that `guard` needs; remove `guard`",
            ),
            (
                table.is("durability") && manner.in_pieces,
                "is not durable (SCHEMA_ONLY), so a restart of the server would take away what the \
                 run has committed; use operator = \"update\" with commit = \"atomic\"",
            ),
        ];
        refusals.into_iter().find(|(holds, _)| *holds).map(|(_, why)| why.into())
    }

    fn of_emptying(&self) -> Option<String> {
        let table = &self.table;
        Some(if table.is("diverts_deletes") {
            "has an INSTEAD OF DELETE trigger, so replace cannot empty it; use upsert instead"
                .into()
        } else if table.is("is_node") {
            "is a graph's node table, and replace would cut off its edges; use upsert instead"
                .into()
        } else if table.is("is_referenced") && !table.is("sees_all") {
            format!(
                "may have a foreign key pointing at it that this login cannot see, so emptying it \
                 might cascade; {GRANT_SIGHT}, or use upsert instead"
            )
        } else {
            return None;
        })
    }

    fn of_columns(&self, table: &Table, rule: &BoundRule, manner: Manner) -> Option<String> {
        let with =
            |flag| self.columns.iter().filter(move |it| it.is(flag)).map(|it| it.text("name"));
        let mut inserted = rule.values.iter().map(|it| &table.columns[it.column]);
        if let Some(column) =
            inserted.find(|it| it.filled == Filled::Sequence && table.view.is_some())
        {
            return Some(format!(
                "is a view, through which the identity column {} takes no value; list the field in \
                 format.ignore_fields, or load the table under it",
                column.name
            ));
        }
        let used = || rule.key.iter().chain(&rule.values).chain(&rule.set);
        let is_used = |name: &String| used().any(|it| table.columns[it.column].name == *name);
        if let Some(name) = with("encryption_type").find(is_used) {
            return Some(format!(
                "has the Always Encrypted column {name}, and Longshore has no key for it; list the \
                 field in format.ignore_fields"
            ));
        }
        let read: Vec<_> = (rule.set.iter().flat_map(|set| &set.value.0))
            .filter_map(|piece| if let Piece::Sql(sql) = piece { Some(sql) } else { None })
            .flat_map(|sql| words(sql))
            .collect();
        let kept = || rule.set.iter().filter(|set| manner.sparse && set.value.bare().is_some());
        let is_read = |name: &String| {
            words(name).all(|word| read.contains(&word))
                || kept().any(|set| table.columns[set.column].name == *name)
        };
        let name = with("is_masked").find(is_read).filter(|_| !self.table.is("unmasks"))?;
        Some(format!(
            "masks the column {name}, so an update would store what it read of the mask; grant this login UNMASK"
        ))
    }
}
