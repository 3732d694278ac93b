//! Views, as Microsoft's server describes them to a client that browses.

use super::super::features::{Features, Manner};
use super::super::singly;
use super::super::views::{assemble, only_table};
use super::super::wire::Named;
use super::layout;
use super::tables::row;
use crate::rules::{Rollbacks, Routine, Selection};
use crate::{Table, TableName, Writing};
use longshore_job::Mode;

const FROM_T: &str = "is_updateable source_schema=dbo source_table=t";

/// A view with the columns of the usual table, whose sources `each` gives by their names.
fn view(each: impl Fn(&str) -> String, diverted: &[&str], sees_base: bool) -> Table {
    let base = layout(Mode::Insert).targets.remove(0);
    let sources: Vec<Named> = base.columns.iter().map(|it| row(&each(&it.name))).collect();
    let own = Table { name: base.name.clone(), columns: base.columns.clone(), ..Table::default() };
    let diverted: Vec<_> = diverted.iter().map(|it| (*it).to_owned()).collect();
    assemble(own, &sources, &diverted, sees_base.then_some(base)).unwrap()
}

fn takes(table: &Table) -> [bool; 3] {
    let view = table.view.as_ref().unwrap();
    [&view.insert, &view.update, &view.delete].map(|it| !matches!(it, Writing::Refused(_)))
}

#[test]
fn a_view_has_the_key_of_its_table_if_the_login_sees_that() {
    let simple = |name: &str| format!("{FROM_T} source_column={name}");

    assert_eq!(view(simple, &[], true).primary_key, [0]);
    assert!(view(simple, &[], false).primary_key.is_empty());
}

#[test]
fn a_view_takes_the_statements_that_its_columns_or_its_triggers_allow() {
    let joined = |name: &str| format!("{FROM_T} source_table={name} source_column={name}");

    assert_eq!(takes(&view(joined, &[], false)), [true, true, false]);
    assert_eq!(takes(&view(joined, &["DELETE"], false)), [true; 3]);
    assert_eq!(takes(&view(|_| String::new(), &["INSERT"], false)), [true, false, false]);
}

#[test]
fn a_join_has_no_one_table_even_with_itself() {
    let only = |other: &str| only_table(&[row(&format!("{FROM_T} source_column=id")), row(other)]);

    assert_eq!(only("").unwrap().name, "t");
    assert_eq!(only(&format!("{FROM_T} source_column=id is_hidden")), None);
    assert_eq!(only(&format!("{FROM_T} source_table=u source_column=v")), None);
}

#[test]
fn an_identity_column_takes_no_value_through_a_view_unless_a_trigger_does_the_insert() {
    let numbered = |name: &str| {
        format!("{FROM_T} source_column={name} is_identity_column={}", u8::from(name == "id"))
    };
    let rule = layout(Mode::Insert).rules.remove(0);
    let refusal = |diverted| {
        Features::default().refusal(&view(numbered, diverted, true), &rule, Manner::default())
    };

    assert!(refusal(&[]).unwrap().contains("identity column id"));
    assert_eq!(refusal(&["INSERT"]), None);
}

#[test]
fn a_view_is_changed_with_no_join() {
    let mut layout = layout(Mode::Update);
    layout.targets[0] = view(|name| format!("{FROM_T} source_column={name}"), &["UPDATE"], true);
    let (work, all) =
        (TableName { schema: String::new(), name: "w".into() }, Selection::range(1, 9));

    let batch =
        singly::batch(&Routine::new(&layout, None, &work, &all, None), &all, &Rollbacks::default());

    let update = batch.split("UPDATE ").nth(1).unwrap().split(';').next().unwrap();
    assert_eq!(update.matches("FROM").count(), update.matches("(SELECT ").count(), "{update}");
    assert!(
        update.contains(&format!("= (SELECT {} FROM \"w\"", layout.slots[0].column)),
        "{update}"
    );
}
