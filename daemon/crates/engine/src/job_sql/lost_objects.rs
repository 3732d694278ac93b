//! Whether the SQL that is still to run may use a temporary object that has ended with its connection.
//!
//! It goes by words, wherever they stand, so it errs on the side of yes.

use longshore_database::{Database, StoredRoutine, TemporaryObject};
use longshore_job::{Piece, Plan, statements};
use longshore_model::fault::Result;
use longshore_model::text::words;
use std::collections::HashSet;

/// What a step has yet to run, in its order.
#[derive(Clone, Copy, Default)]
pub struct Remaining<'a> {
    pub first: &'a [String],
    /// The load whose rules have records to apply.
    pub rules: Option<&'a Plan>,
    pub last: &'a [String],
}

impl<'a> Remaining<'a> {
    /// A load's rules and its `after`.
    pub fn of_load(plan: &'a Plan) -> Self {
        Self { first: &[], rules: Some(plan), last: &plan.after }
    }
}

/// The SQL in a load's rules and checks, without its fields.
pub fn sql_of_rules(plan: &Plan) -> String {
    let pieces = plan.rules.iter().flat_map(|rule| rule.expressions()).flat_map(|it| &it.pieces);
    let sql = pieces.map(|piece| if let Piece::Sql(sql) = piece { sql.as_str() } else { "" });
    let scopes = plan.rules.iter().filter_map(|rule| rule.scope.as_deref());
    let checks = plan.checks.iter().map(|check| check.sql.as_str());
    sql.chain(scopes).chain(checks).collect::<Vec<_>>().join("\n")
}

/// The first of `objects` that `remaining` may use.
pub fn first_used<'o>(
    db: &mut dyn Database,
    objects: &'o [TemporaryObject],
    remaining: Remaining,
) -> Result<Option<&'o TemporaryObject>> {
    if objects.is_empty() {
        return Ok(None);
    }
    let flavor = db.dialect().flavor();
    let split = |sql: &[String]| -> Vec<Vec<String>> {
        let all = sql.iter().flat_map(|sql| statements(sql, flavor).unwrap_or_default());
        all.map(|statement| words(statement.text).collect()).collect()
    };
    let mut pieces = split(remaining.first);
    pieces.extend(remaining.rules.map(|plan| words(&sql_of_rules(plan)).collect()));
    pieces.extend(split(remaining.last));
    let routines = db.stored_routines()?;
    for object in objects {
        let name: Vec<_> = words(&object.name).collect();
        let is_only = |piece: &[String], lead: &[&str]| {
            piece.len() == lead.len() + name.len() && piece[..lead.len()] == *lead
        };
        // Dropping it if it exists does no harm, unless a permanent table would go in its place.
        let has_namesake = !db.tables_named(&object.name)?.is_empty();
        let is_harmless = |piece: &&Vec<String>| {
            !has_namesake && is_only(piece, &["drop", "table", "if", "exists"])
        };
        let earlier = pieces.iter().take_while(|piece| !creates(piece, &name));
        let earlier: Vec<_> = earlier.filter(|piece| !is_harmless(piece)).collect();
        if earlier.is_empty() {
            continue;
        }
        let said = with_routines(earlier.into_iter().flatten().cloned().collect(), &routines);
        if object.acts_unnamed || name.iter().all(|word| said.contains(word)) {
            return Ok(Some(object));
        }
    }
    Ok(None)
}

/// Whether a statement makes a temporary object of this name anew.
fn creates(statement: &[String], name: &[String]) -> bool {
    matches!(statement, [create, temporary, _, rest @ ..]
        if create == "create" && temporary.starts_with("temp") && rest.starts_with(name))
}

/// Adds the words of every routine that the words in `said` may set off.
fn with_routines(mut said: HashSet<String>, routines: &[StoredRoutine]) -> HashSet<String> {
    let mut others: Vec<_> = routines.iter().collect();
    loop {
        let called: Vec<_>;
        (called, others) = others
            .into_iter()
            .partition(|it| it.is_attached || words(&it.name).all(|word| said.contains(&word)));
        if called.is_empty() {
            return said;
        }
        said.extend(called.iter().flat_map(|it| words(&it.body)));
    }
}
