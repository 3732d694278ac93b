//! One record at a time, in a PL/pgSQL block, so that a record costs no round trip.

use super::error::{ABOUT_A_ROW, CUSTOM, POLICY, SEQUENCE_EXHAUSTED, reject_code};
use super::fold::Fold;
use crate::rules::NO_SUCCESSOR;
use crate::rules::*;
use crate::{Database, TableName, Writing, joined, literal};
use longshore_job::Mode;
use longshore_model::fault::{Cause, Fault, Result};
use serde::de::DeserializeOwned;

/// Record, rule, SQLSTATE, column, message. With no SQLSTATE the column is the code of one of the
/// rule's marks, or nothing for a record that is known to be refused.
type Refused = (u64, usize, String, String, String);

/// How many keys have the place of their row's latest version remembered.
const REMEMBERED: u32 = 4096;

/// The transaction ids that this session holds. A block gets one of its own at its first write.
const IDS: &str = "(SELECT count(*) FROM pg_catalog.pg_locks \
    WHERE pid = pg_backend_pid() AND locktype = 'transactionid' AND mode = 'ExclusiveLock')";

/// One rule, as PL/pgSQL.
struct Block<'a> {
    sql: Sql<'a>,
    index: usize,
    rule: &'a BoundRule,
    single: Single,
    fold: Option<&'a Fold<'a>>,
}

pub fn apply(
    db: &mut dyn Database,
    routine: &Routine,
    rollbacks: &Rollbacks,
    outcome: &mut Outcome,
) -> Result<()> {
    let sql = Sql::new(routine.layout, Fields::Work);
    let fold = Fold::of(routine);
    let rules = routine.rules.iter().map(|&(index, rule)| {
        let block = Block { sql, index, rule, single: Single::new(sql, rule), fold: fold.as_ref() };
        block.whole(&rollbacks.records(index, routine.selection))
    });
    // Locking a row gives an id to each savepoint that this block runs under.
    let count_ids = routine.rules.iter().any(|(_, rule)| sql.table(rule).skips).then(|| {
        format!(
            "PERFORM FROM {} LIMIT 1 FOR KEY SHARE; longshore_ids := {IDS};",
            routine.work.sql()
        )
    });
    let body = format!(
        "DECLARE {WORK} record; longshore_taken boolean; longshore_untaken bigint := 0;
            longshore_counts bigint[] := array_fill(0, ARRAY[{counts}]); longshore_refused json[] := '{{}}';
            longshore_detail text; longshore_column text; longshore_ids bigint;
            longshore_there boolean; longshore_was boolean; longshore_found boolean;
            longshore_key text; longshore_at integer; longshore_tid tid;
            longshore_keys text[] := array_fill(NULL::text, ARRAY[{REMEMBERED}]);
            longshore_tids tid[] := array_fill(NULL::tid, ARRAY[{REMEMBERED}]); {variables}
        BEGIN
            {count_ids}
            FOR {WORK} IN EXECUTE {query} LOOP
                longshore_taken := false;
                {rules}
                IF NOT longshore_taken THEN longshore_untaken := longshore_untaken + 1; END IF;
            END LOOP;
            {flush}
            {answer}
        END",
        counts = routine.layout.rules.len() * Count::ALL.len(),
        variables = fold.as_ref().map(Fold::variables).unwrap_or_default(),
        count_ids = count_ids.unwrap_or_default(),
        query = literal(&routine.query),
        rules = joined(rules, "\n"),
        flush = fold.as_ref().map(Fold::flush).unwrap_or_default(),
        answer = answer("longshore_counts, longshore_untaken, longshore_refused"),
    );
    let (counts, untaken, refused): (Vec<u64>, u64, Vec<Refused>) = run(db, &body)?;
    for (rule, counts) in counts.chunks(Count::ALL.len()).enumerate() {
        Count::ALL
            .iter()
            .zip(counts)
            .for_each(|(count, records)| outcome.count(rule, *count, *records));
    }
    outcome.untaken += untaken;
    let marks: Vec<_> =
        routine.layout.rules.iter().map(|rule| Single::new(sql, rule).marks()).collect();
    for (record, rule, mut state, mut column, mut message) in refused {
        let table = sql.table(&routine.layout.rules[rule]);
        super::citus_errors::reword(table, &mut state, &mut column, &mut message);
        let reason = match (state.as_str(), column.as_str()) {
            ("", "") => rollbacks.reason(record, rule),
            ("", code) => marks[rule].iter().find(|mark| mark.code == code).cloned(),
            _ => Some(Reason {
                code: reject_code(&state).to_owned(),
                column: Some(column).filter(|column| !column.is_empty()),
                message,
            }),
        };
        let unexplained =
            || Fault::new(Cause::Database, "the server refused a record with no error");
        outcome.end(record, rule, Ending::Refused(reason.ok_or_else(unexplained)?));
    }
    Ok(())
}

impl Block<'_> {
    /// An error takes back the whole block and nothing else. The `known` records are not tried.
    fn whole(&self, known: &[u64]) -> String {
        let mut work = self.moves();
        if let Some(fold) = self.fold {
            work = fold.around(&work);
        }
        if let Some(fold) = self.fold.filter(|fold| fold.takes(self.rule)) {
            let folded = branch("longshore_hit", &self.end(&self.single.found), &work);
            work = format!("{} {folded}", fold.attempt(self.sql, self.rule));
        }
        if !known.is_empty() {
            let keys = joined(known.iter().map(|record| format!("\"{record}\":0")), ",");
            let is_known = format!("'{{{keys}}}'::jsonb ? {WORK}.{RECORD}::text");
            work = branch(&is_known, &self.refuse("'', '', ''"), &work);
        }
        for (barred, ending) in self.single.barred.iter().rev() {
            work = branch(barred, &self.end(ending), &work);
        }
        let message = "left(SQLERRM || CASE WHEN longshore_detail <> '' THEN ': ' || longshore_detail ELSE '' END, 1000)";
        format!(
            "BEGIN
                IF ({when}) THEN longshore_taken := true; {work} END IF;
            EXCEPTION WHEN OTHERS OR assert_failure THEN
                {rethrow}
                GET STACKED DIAGNOSTICS longshore_detail = PG_EXCEPTION_DETAIL, longshore_column = COLUMN_NAME;
                longshore_taken := true;
                {refuse}
            END;",
            when = self.single.when.as_deref().unwrap_or("true"),
            rethrow = rethrow_unless_about_a_row(),
            refuse = self.refuse(&format!("SQLSTATE, longshore_column, {message}")),
        )
    }

    fn moves(&self) -> String {
        let Single { find, narrower, found, withheld, .. } = &self.single;
        let Some(find) = find else { return self.absent() };
        let find = narrower.iter().rev().fold(self.find(find), |otherwise, (lacks, find)| {
            branch(lacks, &self.find(find), &otherwise)
        });
        let (lookup, mut absent) = (self.sql.lookup(self.rule), self.absent());
        let mut look = self.recall().unwrap_or("longshore_there := false;".into());
        if let Some(withheld) = withheld {
            // Looking before and after tells such a row from one that another session adds or removes.
            look += &format!("longshore_was := longshore_there OR EXISTS (SELECT {lookup});");
            let still =
                branch(&format!("EXISTS (SELECT {lookup})"), "NULL;", "longshore_was := false;");
            let ending = branch("longshore_was", &self.withheld(withheld), &absent);
            absent = format!("IF longshore_was THEN {still} END IF; {ending}");
        }
        format!("{look} {find} {}", branch("longshore_found", &self.end(found), &absent))
    }

    /// Where there is a policy, it is a trigger's doing if the policy lets the row be changed.
    fn withheld(&self, ending: &Ending) -> String {
        let table = self.sql.table(self.rule);
        let Some(policy) = table.policy.as_ref().filter(|_| table.skips) else {
            return self.end(ending);
        };
        let permitted =
            if self.rule.mode == Mode::Delete { &policy.delete } else { &policy.update };
        let is_permitted =
            format!("EXISTS (SELECT {} AND {permitted})", self.sql.lookup(self.rule));
        branch(&is_permitted, &self.end(&Ending::Counted(Count::Ignored)), &self.end(ending))
    }

    fn find(&self, find: &Find) -> String {
        let matches = self.sql.matches(self.rule);
        let statement = match find {
            Find::Lookup(from) => format!("PERFORM 1 {from};"),
            Find::Change(change) if self.fold.is_some_and(|fold| fold.takes(self.rule)) => {
                format!(
                    "{change} WHERE {matches} RETURNING * INTO longshore_next; longshore_hit := FOUND;"
                )
            }
            Find::Change(change) if self.recall().is_some() => {
                let update =
                    |filter| format!("{change} WHERE {filter} RETURNING ctid INTO longshore_tid;");
                let update =
                    branch("longshore_there", &update(self.at_known_place()), &update(matches));
                format!(
                    "{update} longshore_keys[longshore_at] := longshore_key;
                    longshore_tids[longshore_at] := longshore_tid;"
                )
            }
            Find::Change(change) => format!("{change} WHERE {matches};"),
            Find::Supersede { close, successor: (head, values) } => {
                let carried = self.rule.periods.as_ref().map_or(0, |it| it.carried.len());
                let mut insert = self.insert(head, values, self.rule.values.len() + carried);
                // Its own block tells whether a trigger has put the row elsewhere.
                if self.sql.table(self.rule).skips {
                    insert = format!(
                        "DECLARE longshore_held bigint := {IDS}; BEGIN {insert}
                            IF NOT FOUND AND {IDS} <= longshore_held THEN RAISE '{NO_SUCCESSOR}'; END IF;
                        EXCEPTION WHEN raise_exception THEN RAISE; END;"
                    );
                }
                let insert = branch("longshore_found", &insert, "NULL;");
                return format!("{close} WHERE {matches}; {} {insert}", self.note_found());
            }
        };
        format!("{statement} {}", self.note_found())
    }

    /// A view's trigger or rule may do its work and report no row.
    fn note_found(&self) -> String {
        let diverts = self.sql.table(self.rule).view.as_ref().is_some_and(|view| {
            let writing = if self.rule.mode == Mode::Delete { &view.delete } else { &view.update };
            *writing == Writing::Diverted && self.single.withheld.is_some()
        });
        let has_written = format!("longshore_found := {IDS} > longshore_ids;");
        let second_look =
            diverts.then(|| branch("longshore_was AND NOT FOUND", &has_written, "NULL;"));
        format!("longshore_found := FOUND; {}", second_look.unwrap_or_default())
    }

    /// Sets `longshore_there` if the row is where this block last left it. Going straight there spares
    /// the walk over its earlier versions, where updates cannot be [folded](Fold).
    fn recall(&self) -> Option<String> {
        let (table, rule) = (self.sql.table(self.rule), self.rule);
        let is_one_row = table.is_unique(&columns_of(&rule.key)) && (table.merges || !table.opaque);
        (self.fold.is_none()
            && !rule.set.is_empty()
            && is_one_row
            && !table.has_rules
            && table.shards.is_none()
            && table.policy.is_none())
        .then(|| {
            format!(
                "longshore_key := ROW({}, {})::text;
                    longshore_at := (hashtext(longshore_key) & {}) + 1; longshore_there := false;
                    IF longshore_keys[longshore_at] = longshore_key THEN
                        longshore_tid := longshore_tids[longshore_at];
                        PERFORM FROM {} WHERE {}; longshore_there := FOUND;
                    END IF;",
                rule.target,
                self.sql.values(table, &rule.key),
                REMEMBERED - 1,
                table.name.sql(),
                self.at_known_place(),
            )
        })
    }

    /// IS TRUE keeps the planner off the key's index.
    fn at_known_place(&self) -> String {
        format!("ctid = longshore_tid AND ({}) IS TRUE", self.sql.matches(self.rule))
    }

    fn absent(&self) -> String {
        let insert = match &self.single.absent {
            Absent::End(ending) => return self.end(ending),
            Absent::Insert(_) => {
                let (head, values) = self.sql.insert(self.rule);
                self.insert(&head, &values, self.rule.values.len())
            }
        };
        let [inserted, mut skipped] =
            [Count::Inserted, Count::Ignored].map(|count| self.end(&Ending::Counted(count)));
        if self.sql.table(self.rule).skips {
            // A trigger that takes the row out of the statement may have put it into another table.
            skipped = branch(&format!("{IDS} > longshore_ids"), &inserted, &skipped);
        }
        format!("{insert} {}", branch("FOUND", &inserted, &skipped))
    }

    /// Inserts one row of `count` values. Those for a shard can hold no query, so they are worked out first.
    /// An `INSERT … SELECT` would go by COPY, whose errors a block cannot always catch.
    fn insert(&self, head: &str, values: &str, count: usize) -> String {
        if !self.sql.has_query_for_shard(self.rule, values) {
            return format!("{head} VALUES ({values});");
        }
        let names = |prefix: &str| joined((0..count).map(|it| format!("{prefix}value_{it}")), ", ");
        format!(
            "DECLARE longshore_new record; BEGIN
                SELECT * INTO longshore_new FROM (SELECT {values}) AS longshore_values ({});
                {head} VALUES ({});
            END;",
            names(""),
            names("longshore_new.")
        )
    }

    fn end(&self, ending: &Ending) -> String {
        match ending {
            Ending::Refused(reason) => self.refuse(&format!("'', {}, ''", literal(&reason.code))),
            Ending::Counted(count) => {
                let place = self.index * Count::ALL.len() + *count as usize + 1;
                format!("longshore_counts[{place}] := longshore_counts[{place}] + 1;")
            }
        }
    }

    fn refuse(&self, why: &str) -> String {
        let index = self.index;
        format!(
            "longshore_refused := longshore_refused || json_build_array({WORK}.{RECORD}, {index}, {why});"
        )
    }
}

fn branch(condition: &str, then: &str, otherwise: &str) -> String {
    format!("IF ({condition}) THEN {then} ELSE {otherwise} END IF;")
}

fn rethrow_unless_about_a_row() -> String {
    let (about_a_row, (code, words)) = (ABOUT_A_ROW.join("|"), POLICY);
    format!(
        "IF SQLSTATE = '{SEQUENCE_EXHAUSTED}' OR NOT (SQLSTATE ~ '^({about_a_row}|[{CUSTOM}])'
            OR (SQLSTATE = '{code}' AND SQLERRM LIKE '%{words}%')) THEN RAISE; END IF;"
    )
}

/// A DO block returns nothing, so it leaves its answer in a setting that lasts for the transaction.
pub fn answer(values: &str) -> String {
    format!("PERFORM set_config('longshore.answer', json_build_array({values})::text, true);")
}

pub fn run<T: DeserializeOwned>(db: &mut dyn Database, body: &str) -> Result<T> {
    db.script(&format!("DO {}", literal(&format!("#variable_conflict use_column\n{body}"))))?;
    let setting = TableName { schema: "longshore".into(), name: "answer".into() };
    db.value("SELECT current_setting('longshore.answer')", &[])?.json(&setting)
}
