//! Whether anybody could tell in which order a load's records reach its targets.

use longshore_database::apply::Layout;
use longshore_database::{Filled, Table};
use longshore_job::{Mode, Plan};

/// `None` if the result is the same in any order. Where that cannot be seen, the order matters.
pub fn why_order_matters(plan: &Plan, layout: &Layout) -> Option<String> {
    if plan.rules.iter().any(|rule| rule.mode != Mode::Insert || rule.key.is_some()) {
        return Some("a rule looks rows up by a key".into());
    }
    if layout.reads_tables {
        return Some("an expression may read a table".into());
    }
    if plan.stream.records_per_second.is_some() {
        return Some("records_per_second paces them".into());
    }
    let mut reasons = layout.targets.iter().filter_map(|it| Some((&it.name, feature(it, layout)?)));
    reasons.next().map(|(table, feature)| format!("{table} has {feature}"))
}

/// What the table has that lets one row bear on a later one.
fn feature(table: &Table, layout: &Layout) -> Option<&'static str> {
    let has_unique =
        !(table.uniques.is_empty() && table.null_equal.is_empty() && table.collations.is_empty());
    let draws = table.columns.iter().any(|column| column.filled == Filled::Sequence)
        || table.defaults.values().any(|sql| sql.to_lowercase().contains("nextval"));
    let features = [
        (has_unique, "a unique key"),
        (
            table.opaque,
            "a unique key, an exclusion constraint or a child table with constraints of its own",
        ),
        (draws, "a sequence"),
        (table.reactive || table.has_rules, "a trigger or a function that runs on each row"),
        (layout.targets.iter().any(|it| table.references(&it.name)), "a foreign key to a target"),
        (layout.defers(), "a deferred constraint"),
    ];
    features.into_iter().find(|(is_there, _)| *is_there).map(|(_, feature)| feature)
}
