//! The kinds of table that Babelfish lacks, as Microsoft's catalog describes them.

use super::super::audience::{Readers, closing};
use super::super::features::{Features, Manner};
use super::super::wire::Named;
use super::super::{catalog, definition, sequence};
use super::{MssqlDialect, layout};
use crate::rules::Formula;
use crate::{Datum, Expressions, Filled, TableName};
use longshore_job::{Mode, Piece};

/// A catalog's row from `name=value` pairs. A name alone is 1.
pub fn row(values: &str) -> Named {
    let pairs = values.split_whitespace().map(|it| it.split_once('=').unwrap_or((it, "1")));
    let datum = |text: &str| text.parse().map_or(text.into(), Datum::Integer);
    Named(pairs.map(|(name, value)| (name.into(), datum(value))).collect())
}

/// The one row stands for the database, the table and its column `note`.
fn features(values: &str) -> Features {
    let note = row(&format!("{values} name=note"));
    Features { database: row(values), table: row(values), columns: vec![note] }
}

fn refusal(values: &str, mode: Mode, manner: Manner) -> Option<String> {
    let layout = layout(mode);
    features(values).refusal(&layout.targets[0], &layout.rules[0], manner)
}

#[test]
fn each_kind_of_table_is_refused_by_name_in_just_the_modes_that_it_cannot_take() {
    use Mode::*;
    let all = [Insert, Update, Upsert, Delete, Replace];
    for (values, name, modes) in [
        ("", "", &[][..]),
        ("temporal_type=2", "", &[]),
        ("temporal_type=1", "history table", &all),
        ("ledger_type=2", "", &[]),
        ("ledger_type=1", "history table", &all),
        ("ledger_type=3", "append-only", &all[1..]),
        ("is_ledger_on", "ledger database", &all),
        ("is_external", "external", &all),
        ("is_remote_data_archive_enabled", "stretched", &all),
        ("is_node", "node table", &[Replace]),
        ("is_edge", "edge table", &[Insert, Upsert, Replace]),
        ("is_memory_optimized", "ELEVATE_TO_SNAPSHOT", &all),
        ("is_memory_optimized is_memory_optimized_elevate_to_snapshot_on durability", "", &[]),
        ("diverts_deletes", "INSTEAD OF DELETE", &[Replace]),
        ("is_referenced", "VIEW DEFINITION", &[Replace]),
        ("is_referenced sees_all", "", &[]),
        ("encryption_type=2", "Always Encrypted column note", &[Insert, Update, Upsert, Replace]),
        ("is_masked is_sparse", "", &[]),
    ] {
        for mode in all {
            let found = refusal(values, mode, Manner::default());
            assert_eq!(found.is_some(), modes.contains(&mode), "{values}, {mode:?}: {found:?}");
            assert!(found.is_none_or(|why| why.contains(name)), "{values}");
        }
    }
}

#[test]
fn a_table_in_memory_takes_no_guard_and_one_that_is_not_durable_only_one_transaction() {
    let durable = "is_memory_optimized is_memory_optimized_elevate_to_snapshot_on";
    let guarded = Manner { guard: true, ..Manner::default() };
    let in_pieces = Manner { in_pieces: true, ..Manner::default() };

    assert!(refusal(durable, Mode::Insert, guarded).unwrap().contains("`guard`"));
    assert_eq!(refusal(durable, Mode::Insert, in_pieces), None);
    let why = refusal(&format!("{durable} durability"), Mode::Insert, in_pieces);
    assert!(why.unwrap().contains("SCHEMA_ONLY"));
}

#[test]
fn a_masked_column_is_not_computed_from_without_unmask() {
    let mut layout = layout(Mode::Update);
    layout.rules[0].set[0].value = Formula(vec![Piece::Sql("[Note] + ".into()), Piece::Field(1)]);
    let refusal =
        |values| features(values).refusal(&layout.targets[0], &layout.rules[0], Manner::default());

    assert!(refusal("is_masked").unwrap().contains("UNMASK"));
    assert_eq!([refusal("is_masked unmasks"), refusal("")], [None, None]);
    let sparse = Manner { sparse: true, ..Manner::default() };
    assert!(self::refusal("is_masked", Mode::Upsert, sparse).unwrap().contains("UNMASK"));
}

#[test]
fn columns_that_the_server_fills_get_no_field() {
    let filled =
        |values: &str| Some(catalog::column(&row(&format!("type_name=int {values}")))?.filled);
    for values in ["is_computed", "generated_always_type=7 is_hidden", "is_column_set"] {
        assert_eq!(filled(values), Some(Filled::Generated), "{values}");
    }
    assert_eq!(filled("graph_type=1 is_hidden"), None);
    assert_eq!(filled("is_sparse is_nullable"), Some(Filled::Null));
}

#[test]
fn a_user_s_function_in_a_default_or_a_check_is_noticed() {
    assert!(definition::calls_function("([dbo].[next number]([day])<(10))"));
    for plain in
        ["(getdate())", "(NEXT VALUE FOR [dbo].[s])", "([a]<>'b.c(')", "(round((1.5),(0)))"]
    {
        assert!(!definition::calls_function(plain), "{plain}");
    }
}

#[test]
fn a_default_stands_in_for_an_absent_field_where_the_server_allows_it() {
    let (number, text) = (super::ty("int", 4, 0), super::ty("nvarchar", 8, 0));
    for bound in ["(NEXT VALUE FOR [dbo].[s])", "(newsequentialid())"] {
        assert_eq!(catalog::default(bound, &number), None);
    }
    assert_eq!(catalog::default("((7))", &number).unwrap(), "((7))");
    assert_eq!(
        MssqlDialect.unstaged(&catalog::default("(N'Ж')", &text).unwrap(), &text),
        "CAST(CAST((N'Ж') AS nvarchar(max)) COLLATE C AS nvarchar(max))"
    );
}

#[test]
fn a_trigger_watches_the_columns_that_it_asks_about() {
    let trigger =
        "AFTER UPDATE AS IF UPDATE([A b]) OR update (c) /* UPDATE(d) */ UPDATE t SET e = 1";
    assert_eq!(definition::asked_about(trigger).unwrap(), ["a b", "c"]);
    assert_eq!(definition::asked_about("IF COLUMNS_UPDATED() & 2 > 0 RETURN"), None);
}

#[test]
fn a_default_s_sequence_is_moved_past_the_loaded_values_and_never_back() {
    assert_eq!(definition::sequence("(NEXT VALUE FOR [a.b].[s]]])").unwrap(), r#""a.b"."s]""#);
    assert_eq!(definition::sequence("((NEXT VALUE FOR [s])*(2))"), None);
    assert_eq!(definition::sequence("(getdate())"), None);
    for (current, increment, furthest, drawn) in [
        (1, 1, 100, Some(100)),
        (1, 1, 1, Some(1)),
        (10, 10, 35, Some(3)),
        (-1, -2, -6, Some(3)),
        (500, 1, 100, None),
        (-9, -1, -3, None),
    ] {
        assert_eq!(sequence::to_draw(current, increment, furthest), drawn);
    }
}

#[test]
fn a_run_s_tables_are_closed_or_shown_to_have_no_wider_audience_or_the_job_is_refused() {
    let check = |may_close, sees_all, narrower: Option<&str>| {
        let audience = Readers { may_close, sees_all, narrower: narrower.map(str::to_owned) };
        audience.check("dbo").map_err(|fault| format!("{fault}. {}", fault.advice()))
    };
    let denied = Some("t has a DENY");

    assert_eq!([check(true, false, denied), check(false, true, None)], [Ok(()), Ok(())]);
    assert!(check(false, true, denied).unwrap_err().contains("t has a DENY. To have them closed"));
    assert!(check(false, false, None).unwrap_err().contains("VIEW DEFINITION"));
    assert_eq!(
        closing(&TableName { schema: "s".into(), name: "t_ET".into() }, Some("a\"b")),
        [
            r#"ALTER AUTHORIZATION ON OBJECT::"s"."t_ET" TO "a""b""#,
            r#"DENY SELECT, INSERT, UPDATE, DELETE ON OBJECT::"s"."t_ET" TO public"#
        ]
    );
}
