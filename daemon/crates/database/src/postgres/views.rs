//! Seeing through a view to the table under it.
//!
//! The role may have no right to that table or to its schema, so it is read from the catalog by its oid.

use super::connection::Postgres;
use super::describe::{self, refuse_foreign};
use super::node_tree::Tree;
use crate::{Filled, Policy, Session, Table, TableName, Writing};
use longshore_model::fault::{Cause, Fault, Result};
use serde::Deserialize;

const VIEW: &str = include_str!("describe/view.sql");

/// Views can be made to read each other in a circle.
const MOST_LAYERS: usize = 32;

/// The parts of a query that keep the server from writing through it.
const OBSTACLES: [(&str, &str); 11] = [
    ("setOperations", "UNION, INTERSECT or EXCEPT"),
    ("distinctClause", "DISTINCT"),
    ("groupClause", "GROUP BY"),
    ("groupingSets", "GROUP BY"),
    ("havingQual", "HAVING"),
    ("cteList", "WITH"),
    ("limitCount", "LIMIT"),
    ("limitOffset", "OFFSET"),
    ("hasAggs", "an aggregate"),
    ("hasWindowFuncs", "a window function"),
    ("hasTargetSRFs", "a function that returns a set"),
];

#[derive(Deserialize)]
struct Described {
    is_materialized: bool,
    query: String,
    diverts: [bool; 3],
    calls_functions: bool,
    foreign: Option<String>,
    unlogged: bool,
    has_policy: bool,
    /// The database has a deferred constraint, which a trigger or a rule could break.
    may_defer: bool,
    closed_schemas: Vec<String>,
    relations: Vec<Relation>,
}

#[derive(Deserialize)]
struct Relation {
    id: u32,
    name: TableName,
    /// Those of its columns.
    numbers: Vec<i16>,
}

/// The `family` of the relation with the oid `root`: itself, all that it reads if it is a view, and with
/// `parts` their partitions and children.
pub fn family(root: &str, parts: bool) -> String {
    format!(
        "WITH RECURSIVE family (id) AS (SELECT {root} UNION SELECT next FROM family, LATERAL (
            SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = id AND {parts}
            UNION ALL SELECT refobjid FROM pg_catalog.pg_rewrite AS rule
            JOIN pg_catalog.pg_depend ON classid = 'pg_catalog.pg_rewrite'::regclass AND objid = rule.oid
                AND refclassid = 'pg_catalog.pg_class'::regclass
            WHERE ev_class = id AND (SELECT relkind FROM pg_catalog.pg_class WHERE oid = id) = 'v'
        ) AS under (next))"
    )
}

/// True if the relation with the oid `root` is a view that may show each role other rows.
pub fn varies_by_role(root: &str) -> String {
    let asks = r"\m(CURRENT_|SESSION_)?(USER|ROLE)\M|(current_setting|pg_has_role|_privilege)\(";
    format!(
        r"CASE WHEN (SELECT relkind FROM pg_catalog.pg_class WHERE oid = {root}) = 'v' THEN EXISTS (
            {} SELECT FROM family JOIN pg_catalog.pg_class AS part ON part.oid = family.id
            LEFT JOIN pg_catalog.pg_rewrite ON ev_class = part.oid AND ev_type = '1'
            WHERE part.relrowsecurity OR ev_action::text ~ ':funcid \d{{5}}' OR pg_get_viewdef(ev_class) ~ '{asks}'
        ) ELSE false END",
        family(root, false)
    )
}

/// Describes a table, or a view with all that lies under it. `layer` counts the views above it.
pub fn see_through(
    db: &mut Postgres,
    name: &TableName,
    spelled: &str,
    layer: usize,
) -> Result<Table> {
    let (mut own, is_view) = describe::relation(db, name, spelled)?;
    if !is_view {
        return Ok(own);
    }
    let sql = format!("{}\n{VIEW}", family("regclassin($1::cstring)::oid", true));
    let dropped = || Fault::new(Cause::TargetChanged, format!("{name} has just been dropped"));
    let found: Described =
        db.query(&sql, &[spelled.into()])?.pop().ok_or_else(dropped)?[0].json(name)?;
    if found.is_materialized {
        let why = format!("{name} is a materialized view, which only REFRESH can change");
        return Err(
            Fault::job(why).advise("Load the tables that it reads, and refresh it in `after`.")
        );
    }
    refuse_foreign(name, found.foreign.as_deref())?;
    let query = Tree(&found.query).items().pop().unwrap_or(Tree(""));
    let base = match source(query, &found.relations) {
        Ok(_) if layer == MOST_LAYERS => Err("lies on too many other views".to_owned()),
        Ok((relation, shown)) => {
            let base = see_through(db, &relation.name, &relation.id.to_string(), layer + 1)?;
            Ok((with_usable_defaults(base, &found.closed_schemas), shown))
        }
        Err(why) => Err(why),
    };
    let writings = [0, 1, 2].map(|verb| match &base {
        _ if found.diverts[verb] => Writing::Diverted,
        Ok(_) => Writing::Through,
        Err(why) => Writing::Refused(format!("it {why}, and has no trigger or rule for that")),
    });
    // A row's check option, or its place in the view, may depend on other rows.
    own.reactive |= query.has("hasSubLinks") || found.calls_functions || found.has_policy;
    own.deferred.others |= found.may_defer && found.diverts.contains(&true);
    own.unlogged = found.unlogged;
    // The conditions are about columns that the view may lack.
    own.policy = found.has_policy.then(|| Policy { update: "true".into(), delete: "true".into() });
    Ok(own.into_view(writings, base.ok()))
}

/// The one relation whose rows the query shows, and the place in it of each column. `Err` says why there is none.
fn source<'r>(
    query: Tree,
    relations: &'r [Relation],
) -> Result<(&'r Relation, Vec<Option<usize>>), String> {
    if let Some((_, what)) = OBSTACLES.iter().find(|(field, _)| query.has(field)) {
        return Err(format!("uses {what}"));
    }
    let only = || {
        let [from] = query.field("jointree").field("fromlist").items()[..] else { return None };
        let place: usize = from.number("rtindex").filter(|_| from.is_a("RANGETBLREF"))?;
        let entry = *query.field("rtable").items().get(place.checked_sub(1)?)?;
        let id: u32 = entry.number("relid").filter(|_| !entry.has("tablesample"))?;
        relations.iter().find(|relation| relation.id == id)
    };
    let relation = only().ok_or("does not read exactly one table or view")?;
    let entries = query.field("targetList").items().into_iter().filter(|it| !it.has("resjunk"));
    let shown = entries.map(|entry| {
        let value = Some(entry.field("expr")).filter(|value| value.is_a("VAR"))?;
        let number: i16 = value.number("varattno")?;
        relation.numbers.iter().position(|it| *it == number)
    });
    Ok((relation, shown.collect()))
}

/// A statement cannot name anything in a schema that is closed to the role, but may give a sequence's oid.
fn with_usable_defaults(mut base: Table, closed_schemas: &[String]) -> Table {
    base.defaults.retain(|column, sql| {
        let names = |schema: &String| {
            let starts =
                sql.match_indices(&format!("{schema}.")).map(|it| it.0).collect::<Vec<_>>();
            starts.iter().any(|at| !sql[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '_'))
        };
        if !closed_schemas.iter().any(names) {
            return true;
        }
        let draws = base.columns[*column].filled == Filled::Sequence;
        let sequence = base.sequences.iter().find(|it| draws && it.column == *column);
        sequence.map(|it| *sql = format!("nextval({}::regclass)", it.id)).is_some()
    });
    base
}
