//! One record at a time, in a PL/pgSQL block, so that a record costs no round trip.
//!
//! PostgreSQL keeps every version of a row that an open transaction writes, and each lookup walks
//! them all, so many updates of one key would take quadratic time. Where nothing can observe the
//! versions in between, successive updates of a row are folded: made to a copy in a variable,
//! checked there against the table's constraints, and written once.

use super::error::{ABOUT_A_ROW, SEQUENCE_EXHAUSTED, reject_code};
use crate::fault::Result;
use crate::target::apply::*;
use crate::target::{Database, Filled, Table, TableName, Type, joined, literal, quote};
use serde::de::DeserializeOwned;

/// Record, step, SQLSTATE (empty for a marked record), column, message.
type Refused = (u64, usize, String, String, String);

pub fn apply(db: &mut dyn Database, routine: &Routine, outcome: &mut Outcome) -> Result<()> {
    let sql = Sql::new(routine.layout, Fields::Work);
    let fold = Fold::of(routine);
    let steps = routine.steps.iter().map(|(index, step)| block(sql, *index, step, fold.as_ref()));
    let body = format!(
        "DECLARE {WORK} record; longshore_taken boolean; longshore_untaken bigint := 0;
            longshore_counts bigint[] := array_fill(0, ARRAY[{counts}]); longshore_refused json[] := '{{}}';
            longshore_detail text; longshore_column text; {variables}
        BEGIN
            FOR {WORK} IN EXECUTE {query} LOOP
                longshore_taken := false;
                {steps}
                IF NOT longshore_taken THEN longshore_untaken := longshore_untaken + 1; END IF;
            END LOOP;
            {flush}
            {answer}
        END",
        counts = routine.layout.steps.len() * Count::ALL.len(),
        variables = fold.as_ref().map(Fold::variables).unwrap_or_default(),
        query = literal(&routine.query),
        steps = joined(steps, "\n"),
        flush = fold.as_ref().map(Fold::flush).unwrap_or_default(),
        answer = answer("longshore_counts, longshore_untaken, longshore_refused"),
    );
    let (counts, untaken, refused): (Vec<u64>, u64, Vec<Refused>) = run(db, &body)?;
    for (step, counts) in counts.chunks(Count::ALL.len()).enumerate() {
        Count::ALL
            .iter()
            .zip(counts)
            .for_each(|(count, records)| outcome.count(step, *count, *records));
    }
    outcome.untaken += untaken;
    let marks: Vec<_> =
        routine.layout.steps.iter().map(|step| Single::new(sql, step).mark()).collect();
    for (record, step, state, column, message) in refused {
        let reason = marks[step].clone().filter(|_| state.is_empty()).unwrap_or_else(|| Reason {
            code: reject_code(&state).to_owned(),
            column: Some(column).filter(|column| !column.is_empty()),
            message,
        });
        outcome.end(record, step, Ending::Refused(reason));
    }
    Ok(())
}

/// One rule for the record in hand. An error takes back the whole block and nothing else.
fn block(sql: Sql, index: usize, step: &Step, fold: Option<&Fold>) -> String {
    let single = Single::new(sql, step);
    let refuse = |why: &str| {
        format!(
            "longshore_refused := longshore_refused || json_build_array({WORK}.{RECORD}, {index}, {why});"
        )
    };
    let end = |ending: &Ending| match ending {
        Ending::Refused(_) => refuse("'', '', ''"),
        Ending::Counted(count) => {
            let counter =
                format!("longshore_counts[{}]", index * Count::ALL.len() + *count as usize + 1);
            format!("{counter} := {counter} + 1;")
        }
    };
    let mut work = match &single.absent {
        Absent::End(ending) => end(ending),
        // A trigger may have had the row skipped.
        Absent::Insert(insert) => {
            let (inserted, skipped) =
                (Ending::Counted(Count::Inserted), Ending::Counted(Count::Ignored));
            format!("{insert}; IF FOUND THEN {} ELSE {} END IF;", end(&inserted), end(&skipped))
        }
    };
    let folds = fold.filter(|fold| fold.takes(step));
    if let Some(find) = &single.find {
        let (find, note) = match find {
            Find::Lookup(from) => (format!("PERFORM 1 {from}"), ""),
            Find::Change(change) if folds.is_some() => {
                (format!("{change} RETURNING * INTO longshore_next"), "longshore_hit := true;")
            }
            Find::Change(change) => (change.clone(), ""),
        };
        work = format!("{find}; IF FOUND THEN {note} {} ELSE {work} END IF;", end(&single.found));
    }
    if let Some(fold) = fold {
        work = fold.around(&work);
    }
    if let Some(fold) = folds {
        work = format!(
            "{} IF longshore_hit THEN {} ELSE {work} END IF;",
            fold.attempt(sql, step),
            end(&single.found)
        );
    }
    let message = "left(SQLERRM || CASE WHEN longshore_detail <> '' THEN ': ' || longshore_detail ELSE '' END, 1000)";
    format!(
        "BEGIN
            IF {when} THEN longshore_taken := true; {work} END IF;
        EXCEPTION WHEN OTHERS THEN
            {rethrow}
            GET STACKED DIAGNOSTICS longshore_detail = PG_EXCEPTION_DETAIL, longshore_column = COLUMN_NAME;
            longshore_taken := true;
            {refuse}
        END;",
        when = single.when.as_deref().unwrap_or("true"),
        rethrow = rethrow_unless_about_a_row(),
        refuse = refuse(&format!("SQLSTATE, longshore_column, {message}")),
    )
}

fn rethrow_unless_about_a_row() -> String {
    let about_a_row = joined(ABOUT_A_ROW.map(|start| format!("SQLSTATE LIKE '{start}%'")), " OR ");
    format!("IF SQLSTATE = '{SEQUENCE_EXHAUSTED}' OR NOT ({about_a_row}) THEN RAISE; END IF;")
}

/// `longshore_row` is the row that the last statement updated, if `longshore_known`; and if
/// `longshore_dirty`, it has changes that the table has not seen yet.
struct Fold<'a> {
    table: &'a Table,
    key: Vec<usize>,
    written: Vec<usize>,
}

impl<'a> Fold<'a> {
    fn of(routine: &Routine<'a>) -> Option<Self> {
        let (_, first) = routine.steps.iter().find(|(_, step)| !step.set.is_empty())?;
        let table = &routine.layout.targets[first.target];
        let observed = routine.layout.reads_tables
            || table.reactive
            || table.opaque
            || table.columns.iter().any(|column| column.filled == Filled::Generated)
            || routine.steps.iter().any(|(_, step)| step.target != first.target);
        let mut fold = Self { table, key: columns_of(&first.key), written: Vec::new() };
        let folded = routine.steps.iter().filter(|(_, step)| fold.takes(step));
        let mut written: Vec<_> = folded.flat_map(|(_, step)| columns_of(&step.set)).collect();
        written.sort_unstable();
        written.dedup();
        fold.written = written;
        (!observed && table.is_unique(&fold.key) && !fold.written.is_empty()).then_some(fold)
    }

    fn takes(&self, step: &Step) -> bool {
        let keeps_key = step.set.iter().all(|set| !self.key.contains(&set.column));
        !step.set.is_empty() && keeps_key && columns_of(&step.key) == self.key
    }

    fn name(&self, column: usize) -> String {
        quote(&self.table.columns[column].name)
    }

    fn variables(&self) -> String {
        format!(
            "longshore_row {0}; longshore_next {0}; longshore_hit boolean;
            longshore_known boolean := false; longshore_dirty boolean := false;",
            self.table.name.sql()
        )
    }

    fn flush(&self) -> String {
        let same = |columns: &[usize], separator| {
            joined(
                columns.iter().map(|c| format!("{0} = longshore_row.{0}", self.name(*c))),
                separator,
            )
        };
        let (table, set, key) =
            (self.table.name.sql(), same(&self.written, ", "), same(&self.key, " AND "));
        format!("IF longshore_dirty THEN UPDATE {table} SET {set} WHERE {key}; END IF;")
    }

    /// Real statements see the folded changes. If they fail, the flush is taken back with them and
    /// the variables stay as they were, so a refused record leaves no row version behind.
    fn around(&self, work: &str) -> String {
        format!(
            "longshore_hit := false; {} {work}
            longshore_dirty := false; longshore_known := longshore_hit;
            IF longshore_hit THEN longshore_row := longshore_next; END IF;",
            self.flush()
        )
    }

    /// Sets `longshore_hit` if the update could be folded. At any doubt it is left to the real
    /// statement, which is the only judge of a refusal.
    fn attempt(&self, sql: Sql, step: &Step) -> String {
        let table = self.table;
        let same_key = step
            .key
            .iter()
            .map(|k| format!("longshore_row.{} = {}", self.name(k.column), sql.value(table, k)));
        let into = step.set.iter().map(|set| format!("longshore_next.{}", self.name(set.column)));
        let written = columns_of(&step.set);
        let indexed = table.uniques.concat();
        let unmoved = written.iter().filter(|column| indexed.contains(column)).map(|column| {
            format!(
                " AND longshore_next.{0} IS NOT DISTINCT FROM longshore_row.{0}",
                self.name(*column)
            )
        });
        format!(
            "longshore_hit := false;
            IF longshore_known AND {same_key} THEN
                BEGIN
                    longshore_next := longshore_row;
                    SELECT {values} INTO {into} FROM (SELECT longshore_row.*) AS {alias};
                    longshore_hit := NOT {violates}{unmoved};
                EXCEPTION WHEN OTHERS THEN NULL;
                END;
                IF longshore_hit THEN longshore_row := longshore_next; longshore_dirty := true; END IF;
            END IF;",
            same_key = joined(same_key, " AND "),
            values = sql.values(table, &step.set),
            into = joined(into, ", "),
            alias = quote(&table.name.name),
            violates = sql.violates(table, "SELECT longshore_next.*", &written),
            unmoved = joined(unmoved, ""),
        )
    }
}

/// Has the server convert each value, to find those that it cannot.
pub fn check_values(
    db: &mut dyn Database,
    ty: &Type,
    values: &[&str],
) -> Result<Vec<(usize, String)>> {
    let Some(full_type) = &ty.checked_as else { return Ok(Vec::new()) };
    db.query(
        "SELECT length(set_config('longshore.values', $1, true))::bigint",
        &[serde_json::json!(values).into()],
    )?;
    // Input functions report bad text under many codes; only the server's own troubles are not.
    let body = format!(
        "DECLARE item record; converted {full_type}; refused json[] := '{{}}';
        BEGIN
            FOR item IN SELECT * FROM json_array_elements_text(current_setting('longshore.values')::json)
                WITH ORDINALITY AS listed (value, place)
            LOOP
                BEGIN
                    converted := CAST(item.value AS {cast});
                EXCEPTION WHEN OTHERS THEN
                    IF left(SQLSTATE, 2) IN ('08', '40', '53', '55', '57', '58') THEN RAISE; END IF;
                    refused := refused || json_build_array(item.place - 1, left(SQLERRM, 300));
                END;
            END LOOP;
            {answer}
        END",
        cast = ty.cast,
        answer = answer("refused"),
    );
    run(db, &body).map(|(refused,)| refused)
}

/// A DO block returns nothing, so it leaves its answer in a setting that lasts for the transaction.
fn answer(values: &str) -> String {
    format!("PERFORM set_config('longshore.answer', json_build_array({values})::text, true);")
}

fn run<T: DeserializeOwned>(db: &mut dyn Database, body: &str) -> Result<T> {
    db.script(&format!("DO {}", literal(&format!("#variable_conflict use_column\n{body}"))))?;
    let setting = TableName { schema: "longshore".into(), name: "answer".into() };
    db.value("SELECT current_setting('longshore.answer')", &[])?.json(&setting)
}
