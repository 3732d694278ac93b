use super::Flavor::{Mssql, Postgres, Sqlite};
use super::{Flavor, calls, lex, statements, tokens, varies, words};

fn split(sql: &str, flavor: Flavor) -> Vec<&str> {
    statements(sql, flavor).unwrap().iter().map(|statement| statement.text).collect()
}

fn is_refused(sql: &str, flavor: Flavor) -> bool {
    statements(sql, flavor).unwrap().iter().any(|statement| statement.refusal().is_some())
}

#[test]
fn a_semicolon_ends_nothing_in_quotes_comments_or_bodies() {
    for (flavor, first) in [
        (Postgres, r"SELECT 'a;''', ';\', E'\';\xC3\xA9', U&'!0061\;' UESCAPE '!', $é$ $$; $é$"),
        (Postgres, "SELECT 1 /* /* */ ; */ ||/* ; */ 2 #-- ; '\n 3, (t)._a, a$b$c, x[1]"),
        (Postgres, "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)"),
        (
            Postgres,
            "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; END",
        ),
        (Postgres, "CREATE PROCEDURE p() BEGIN ATOMIC END"),
        (Postgres, "CREATE FUNCTION begin(begin atomic) RETURNS int RETURN 1"),
        (Sqlite, "SELECT [;], `;`, \";\", '\\' /* /* */ -- \r; '\n, 1"),
        (
            Sqlite,
            "CREATE TEMP TRIGGER g AFTER INSERT ON t BEGIN SELECT CASE WHEN 1 THEN 1 END; END",
        ),
        (Mssql, r"SELECT [a]];], N';', x'\', $a$, #t.@b /* /* */ ; */ + 1"),
        (Mssql, "IF 1 = 1 BEGIN SELECT CASE WHEN 1 = 1 THEN 1 END; SELECT 2; END; ELSE SELECT 3"),
    ] {
        assert_eq!(split(&format!(";{first} ;; SELECT 2; -- end"), flavor), [first, "SELECT 2"]);
    }
}

#[test]
fn what_is_left_open_is_an_error() {
    for sql in ["'a", "\"a", "/* /* */", "$$a", r"E'\'", "$€$'$€$", "E''\n'\\''", "a\0"] {
        assert!(statements(sql, Postgres).is_err(), "{sql}");
    }
    assert!(statements("CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 1;", Sqlite).is_err());
}

#[test]
fn transaction_control_is_found_wherever_it_stands() {
    for (flavor, sql) in [
        (Postgres, "SELECT 1 --\r; END"),
        (Postgres, "SELECT 1 ||-- '\n 2; ABORT --'"),
        (Postgres, "SELECT 1; ROLLBACK AND CHAIN"),
        (Postgres, "SELECT 1; PREPARE TRANSACTION 'x'"),
        (Postgres, "CREATE PROCEDURE p() BEGIN ATOMIC SELECT 1; END; END"),
        (Postgres, "ROLLBACK TO \"longshore_try\""),
        (Sqlite, "SELECT 1 /* /* */; \u{feff}COMMIT -- */"),
        (Sqlite, "SELECT $a(');COMMIT;--')"),
        (Mssql, "DELETE t IF 1 = 1COMMIT"),
        (Mssql, "ROLLBACK TRAN DELETE t"),
        (Mssql, "BEGIN TRY BEGIN TRAN END TRY"),
        (Mssql, "SELECT 1 USE master"),
    ] {
        assert!(is_refused(sql, flavor), "{sql}");
    }
    for (flavor, sql) in [
        (Postgres, "SAVEPOINT a; SELECT '; commit;'; ROLLBACK TO a; RELEASE a"),
        (Sqlite, "INSERT OR ROLLBACK INTO t SELECT RAISE(ROLLBACK, 'x')"),
        (Mssql, "BEGIN TRY SAVE TRAN a SELECT @commit, [commit] ROLLBACK TRAN a END TRY"),
        (Mssql, "CREATE PROC p AS BEGIN TRAN; SET NOEXEC ON; COMMIT"),
    ] {
        assert!(!is_refused(sql, flavor), "{sql}");
    }
}

#[test]
fn settings_are_told_from_other_statements() {
    let settings = |sql, flavor| {
        let all = statements(sql, flavor).unwrap();
        all.iter().filter(|it| it.is_setting()).map(|it| it.text).collect::<Vec<_>>()
    };
    let sql =
        "SET ROLE a; SET LOCAL a = 1; SET CONSTRAINTS ALL DEFERRED; RESET b; UPDATE t SET a = 1;
        SELECT pg_catalog.set_config('a', 'b', false); SELECT set_config('a', 'b', true);
        SELECT set_config('a', 'b', false), f(1, false)";
    let expected = ["SET ROLE a", "RESET b", "SELECT pg_catalog.set_config('a', 'b', false)"];
    assert_eq!(settings(sql, Postgres), expected);
    let sql = "PRAGMA main.cache_size(1); PRAGMA foreign_keys; PRAGMA user_version = 1";
    assert_eq!(settings(sql, Sqlite), ["PRAGMA main.cache_size(1)"]);
    let sql = "SET DATEFORMAT dmy UPDATE t SET language = 1 SET LOCK_TIMEOUT -1 SET @a = 1
        SET DATEFIRST @a SET ROWCOUNT 1 IF 1 = 0 SET LANGUAGE x";
    assert_eq!(settings(sql, Mssql), ["SET DATEFORMAT dmy", "SET LOCK_TIMEOUT -1"]);
}

#[test]
fn a_guarded_setting_may_only_keep_its_value() {
    for (flavor, kept, changed) in [
        (Postgres, "SET client_encoding = 'UTF-8'", "SET NAMES 'latin1'"),
        (Postgres, "SET DateStyle TO ISO, DMY", "SET datestyle = 'SQL, DMY'"),
        (Postgres, "SET standard_conforming_strings = on", "RESET standard_conforming_strings"),
        (Postgres, "RESET ROLE", "RESET ALL"),
        (Postgres, "SET synchronous_commit = local", "SET LOCAL \"synchronous_commit\" TO off"),
        (Postgres, "SELECT 'x'", "SELECT 1, set_config('synchronous_commit', 'off', true)"),
        (Sqlite, "PRAGMA journal_mode", "EXPLAIN PRAGMA main.'journal_mode'('OFF')"),
        (Mssql, "SET NOCOUNT, XACT_ABORT ON", "SELECT 1 SET NOCOUNT, NOEXEC ON"),
    ] {
        assert!(!is_refused(kept, flavor) && is_refused(changed, flavor), "{changed}");
    }
}

#[test]
fn a_setting_that_could_not_be_made_again_is_refused() {
    for sql in [
        "SELECT set_config('a', now()::text, false)",
        "SELECT set_config('a', b, false) FROM t",
        "DO $$ BEGIN PERFORM set_config('a', 'b', false); END $$",
        "DO $$ BEGIN EXECUTE 'SET ROLE ' || 'a'; END $$",
    ] {
        assert!(is_refused(sql, Postgres), "{sql}");
    }
    for sql in [
        "SELECT set_config('a', current_setting('a') || ',b', false)",
        "SELECT set_config('a', now()::text, true); SET LOCAL a = 1; SET CONSTRAINTS ALL DEFERRED",
        "DO $$ BEGIN EXECUTE 'UPDATE ' || t || ' SET a = 1'; END $$",
        "DO $$ BEGIN SET LOCAL a = 1; UPDATE t SET a = 1; END $$",
        "CREATE FUNCTION f() RETURNS text LANGUAGE sql AS $$ SELECT set_config('a', 'b', false) $$",
    ] {
        assert!(!is_refused(sql, Postgres), "{sql}");
    }
}

#[test]
fn words_and_calls_are_those_outside_strings_and_comments() {
    let sql = "S.\"My \"\"F\"(A, 'b(') + G /* h( */ (1.5)";
    assert_eq!(words(sql, Postgres), ["s", "my \"f", "a", "g", "1.5"]);
    assert_eq!(calls(sql, Postgres), ["My \"F", "g"]);
    assert_eq!(tokens("é [a b]\r\n;", Sqlite), [(0..2, "é"), (3..8, "[a b]"), (10..11, ";")]);
}

proptest::proptest! {
    #[test]
    fn tokens_cover_any_text_that_is_not_refused(sql in r#"['"`\[\]$eExN0.\\/*;:@#_é€ \r\n-]{0,16}"#) {
        for flavor in [Sqlite, Postgres, Mssql] {
            let Ok(tokens) = lex(&sql, flavor) else { continue };
            assert_eq!(tokens.iter().map(|token| token.text).collect::<String>(), sql);
            assert!(tokens.iter().all(|token| token.content().len() <= token.text.len()));
        }
    }
}

#[test]
fn only_the_clock_and_its_like_vary() {
    for sql in [
        "NOW()",
        "current_date - 1",
        "date('now', '-1 day')",
        "datetime()",
        "strftime('%s')",
        "nextval('s')",
    ] {
        assert!(varies(sql, Postgres), "{sql}");
    }
    for sql in
        ["upper('now()')", "date('2026-01-01')", "(SELECT max(now) FROM locals)", "current_rate()"]
    {
        assert!(!varies(sql, Postgres), "{sql}");
    }
}
