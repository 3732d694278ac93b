//! Values of the types that only the server can convert to.

use super::dialect::uncut;
use super::singly::{answer, run};
use crate::{Database, Type};
use longshore_model::fault::Result;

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
    let whole = uncut(ty).map_or(String::new(), |whole| {
        format!(
            "IF CAST(converted AS {whole}) <> CAST(item.value AS {whole}) THEN
                RAISE 'value too long for type {full_type}';
            END IF;"
        )
    });
    // Input functions report bad text under many codes; only the server's own troubles are not.
    let body = format!(
        "DECLARE item record; converted {full_type}; refused json[] := '{{}}';
        BEGIN
            FOR item IN SELECT * FROM json_array_elements_text(current_setting('longshore.values')::json)
                WITH ORDINALITY AS listed (value, place)
            LOOP
                BEGIN
                    converted := CAST(item.value AS {cast}); {whole}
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
