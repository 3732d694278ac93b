//! Finding tables.
//!
//! What MySQL calls a database is all that a job loads, and holds its ledger. So its tables have no
//! schema, and a copy of the database under another name keeps its record of loads.

use super::connection::Mysql;
use super::guards::GUARD;
use crate::{Catalog, Datum, Marks, Presence, Referrer, Table, TableName};
use longshore_job::{Flavor, calls, words};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::{SqlName, quote};
use std::collections::BTreeMap;

const REFERRERS: &str = "
    SELECT referenced_table_name, constraint_schema, table_name, delete_rule, update_rule
    FROM information_schema.referential_constraints
    WHERE constraint_schema NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys')
        AND CAST(unique_constraint_schema AS BINARY) = CAST(database() AS BINARY)
    ORDER BY constraint_schema, table_name, constraint_name";

/// Each of these gives another value at each call, and in order.
const COUNTING: [&str; 4] = ["nextval", "lastval", "last_insert_id", "uuid_short"];

impl Catalog for Mysql {
    /// Where the server tells names apart by their case, one without quotes still finds its only match.
    fn find(&mut self, name: &SqlName) -> Result<Option<TableName>> {
        let table = self.named(name);
        if !table.schema.is_empty() {
            return Ok(None);
        }
        let mut found = self.tables_named(&table.name)?;
        if found.is_empty() && !name.name.quoted {
            found = self.tables_where(
                "CAST(lower(table_name) AS BINARY) = CAST(lower($1) AS BINARY)",
                &table.name,
            )?;
        }
        Ok(found.pop().filter(|_| found.is_empty()))
    }

    fn default_schema(&mut self) -> Result<String> {
        Ok(String::new())
    }

    fn tables_named(&mut self, name: &str) -> Result<Vec<TableName>> {
        match self.pretended.get(name) {
            Some(Presence::Absent) => Ok(Vec::new()),
            Some(_) => Ok(vec![own(name)]),
            None => self.tables_where("table_name = $1", name),
        }
    }

    fn tables_marked(&mut self, name: &str, mark: &str) -> Result<Vec<TableName>> {
        let is_marked = self.presence(&own(name))? == Presence::Marked(mark.into());
        Ok(Vec::from_iter(is_marked.then(|| own(name))))
    }

    fn describe(&mut self, name: &TableName) -> Result<Table> {
        super::describe::describe(self, name)
    }

    fn may_read_tables(&mut self, expressions: &str) -> Result<bool> {
        let called: Vec<_> =
            calls(expressions, Flavor::Mysql).iter().map(|it| it.to_lowercase()).collect();
        let is_counting =
            words(expressions, Flavor::Mysql).iter().any(|it| it.starts_with('@') || it == "next")
                || called.iter().any(|it| COUNTING.contains(&it.as_str()));
        if is_counting || called.is_empty() {
            return Ok(is_counting);
        }
        let sql = "SELECT lower(routine_name) FROM information_schema.routines \
            WHERE routine_type = 'FUNCTION' AND routine_schema <> 'sys'";
        Ok(self.look_up(sql, &[])?.iter().any(|row| called.contains(&row[0].string())))
    }
}

fn own(name: &str) -> TableName {
    TableName { schema: String::new(), name: name.to_owned() }
}

impl Mysql {
    pub fn named(&self, name: &SqlName) -> TableName {
        self.in_schema(name.schema.as_ref().map_or("", |it| &it.text), &name.name.text)
    }

    pub fn in_schema(&self, schema: &str, name: &str) -> TableName {
        let schema = if schema == self.server.database { "" } else { schema };
        TableName { schema: schema.to_owned(), name: name.to_owned() }
    }

    pub fn check_home(&self, table: &TableName) -> Result<()> {
        if table.schema.is_empty() {
            return Ok(());
        }
        let why = format!(
            "{table} names a schema, but in MySQL a job's tables are all in the database of its URL"
        );
        Err(Fault::job(why).advise("Name the database in the URL, and leave it out elsewhere."))
    }

    fn tables_where(&mut self, condition: &str, name: &str) -> Result<Vec<TableName>> {
        let sql = format!(
            "SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND {condition}"
        );
        Ok(self.look_up(&sql, &[name.into()])?.iter().map(|row| own(&row[0].string())).collect())
    }

    /// The statement that would make the table. `None` if there is no such table.
    pub fn show_create(&mut self, name: &str) -> Result<Option<String>> {
        match self.look_up(&format!("SHOW CREATE TABLE {}", quote(name)), &[]) {
            Err(fault) if fault.table_error.is_some() => Ok(None),
            shown => Ok(shown?.concat().get(1).map(Datum::string)),
        }
    }

    /// The bodies of its triggers, other than a guard's.
    pub fn triggers(&mut self, table: &TableName) -> Result<Vec<String>> {
        let all = self.named_triggers(table)?.into_iter();
        Ok(all.filter(|(name, _)| !name.starts_with(GUARD)).map(|(_, body)| body).collect())
    }

    pub fn named_triggers(&mut self, table: &TableName) -> Result<Vec<(String, String)>> {
        let sql = "SELECT trigger_name, action_statement FROM information_schema.triggers \
            WHERE event_object_schema = database() AND event_object_table = $1 ORDER BY 1";
        let rows = self.look_up(sql, &[table.name.as_str().into()])?;
        Ok(rows.iter().map(|row| (row[0].string(), row[1].string())).collect())
    }

    pub fn referrers_of(&mut self, table: &TableName) -> Result<Vec<Referrer>> {
        if self.referrers.is_none() {
            let mut all = BTreeMap::<_, Vec<_>>::new();
            for row in self.look_up(REFERRERS, &[])? {
                let follows = |rule: &Datum| !["RESTRICT", "NO ACTION"].contains(&&*rule.string());
                all.entry(row[0].string()).or_default().push(Referrer {
                    table: self.in_schema(&row[1].string(), &row[2].string()),
                    follows_deletes: follows(&row[3]),
                    follows_updates: follows(&row[4]),
                });
            }
            self.referrers = Some(all);
        }
        Ok(self
            .referrers
            .as_ref()
            .and_then(|all| all.get(&table.name))
            .cloned()
            .unwrap_or_default())
    }

    /// Refuses a table whose changes no rollback would take back. `writer` is for the message.
    pub fn refuse_without_rollback(&mut self, name: &str, writer: &str) -> Result<()> {
        let sql = "SELECT engine FROM information_schema.tables WHERE table_schema = database() \
            AND table_name = $1 AND engine NOT IN \
            (SELECT engine FROM information_schema.engines WHERE transactions = 'YES' AND savepoints = 'YES')";
        let Some(engine) = self.look_up(sql, &[name.into()])?.concat().pop() else { return Ok(()) };
        let why = format!(
            "{writer} writes to {name}, whose engine, {}, has no transactions, so a crash could \
             leave half a load in it",
            engine.string()
        );
        Err(Fault::job(why).advise(format!("Run ALTER TABLE {name} ENGINE = InnoDB.")))
    }

    /// The same for the tables that some SQL is seen to write to.
    pub fn refuse_writes_without_rollback<'s>(
        &mut self,
        sql: impl Iterator<Item = &'s str>,
        writer: &str,
    ) -> Result<()> {
        let names: Vec<_> =
            sql.flat_map(|it| longshore_job::written_tables(it, Flavor::Mysql)).collect();
        let names = names.iter().map(|it| self.named(it)).filter(|it| it.schema.is_empty());
        Vec::from_iter(names)
            .iter()
            .try_for_each(|it| self.refuse_without_rollback(&it.name, writer))
    }
}
