//! Moving a sequence past the values that were loaded into a column that it fills. The server does
//! that by itself for an identity column.

use crate::{Database, Datum, Sequence, Table};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;

const STATE: &str = "
    SELECT CAST(current_value AS nvarchar(40)), CAST(increment AS nvarchar(40)), is_cycling
    FROM sys.sequences WHERE object_id = OBJECT_ID($1)";

/// Values are drawn and thrown away. ALTER SEQUENCE could take it back past those that another
/// session draws meanwhile.
pub fn advance(db: &mut dyn Database, table: &Table, sequence: &Sequence) -> Result<()> {
    let (column, table) = (&table.columns[sequence.column].name, &table.name);
    let sequence = sequence.id.clone();
    let Some(state) = db.query(STATE, &[sequence.as_str().into()])?.pop() else {
        return Err(Fault::new(
            Cause::Permission,
            format!("this login needs UPDATE on {sequence}"),
        ));
    };
    let number = |datum: &Datum| datum.text()?.parse::<i128>().ok();
    let (Some(current), Some(increment), 0) =
        (number(&state[0]), number(&state[1]), state[2].number())
    else {
        return Ok(());
    };
    let furthest = format!(
        "SELECT CAST(CAST({}({}) AS decimal(38,0)) AS nvarchar(40)) FROM {}",
        if increment > 0 { "max" } else { "min" },
        quote(column),
        table.sql()
    );
    let furthest = number(&db.value(&furthest, &[])?);
    let Some(count) = furthest.and_then(|it| to_draw(current, increment, it)) else {
        return Ok(());
    };
    let draw = "DECLARE @first sql_variant; EXEC sys.sp_sequence_get_range $1, $2, @first OUTPUT";
    db.query(draw, &[Datum::Text(sequence), Datum::Integer(count)]).map(drop)
}

/// How many values to draw so that the next lies past `furthest`. `current` is the last that was
/// drawn, or the first of a sequence that is yet unused.
pub fn to_draw(current: i128, increment: i128, furthest: i128) -> Option<i64> {
    let ahead = furthest.checked_sub(current)?.checked_mul(increment.signum())?;
    let steps = ahead.checked_div(increment.abs()).filter(|_| ahead >= 0)?;
    Some(i64::try_from(steps).unwrap_or(i64::MAX).saturating_add(1))
}
