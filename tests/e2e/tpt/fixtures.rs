//! Scripts that run, each beside the job file that it converts to.

use super::{command, run, run_both_ways, script};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    defined_operators_create_load_and_tidy,
    an_untidy_script_of_templates_and_variables,
    case_where_and_every_kind_of_dml,
    insert_without_a_schema_reads_a_glob_and_archives_it,
    the_text_format_is_fixed_width,
    the_reader_s_attributes_are_followed,
    a_cast_is_a_reject_even_on_the_way_into_a_text_column,
    a_field_that_is_a_number_in_one_place_is_still_text_in_another,
    placeholders_defaults_and_division_give_the_same_on_every_database,
    an_access_module_and_an_odbc_source_are_longshore_s_modules,
    error_and_work_tables_are_named_as_listed_and_else_by_default,
);

fn schema(site: &Site) -> &'static str {
    site.db.pick("public", "public", "dbo")
}

fn defined_operators_create_load_and_tidy(site: Site) {
    let set_up = |site: &Site| {
        site.write("job.tpt", include_str!("scripts/classic.tpt").replace("public", schema(site)));
        let file = b"head\n 1|ada|03/02/2026|1|12.5|x\n2|b\xD6b|28/02/2026|2|7|\n3|c|31/02/2026|1|1|\n1|d|01/01/2026|1|1|\n";
        site.write("in/staff.txt", file);
    };
    let report = run_both_ways(&site, set_up, &[], 4).report();

    let expected = ["1|ADA!|2026-02-03|1|1250|file", "2|BÖB!|2026-02-28|2|700|seen"];
    let rows = site.db.rows("SELECT * FROM staff ORDER BY 1");
    assert_eq!(Vec::from_iter(rows.iter().map(|it| it.trim_end())), expected);
    assert_eq!(site.db.value("SELECT line_no, code FROM staff_e1"), "4|invalid_date");
    assert_eq!((site.db.count("staff_e2"), report.counts.rejected), (1, 2));
    assert_eq!(report.notes.iter().filter(|note| note.contains("PrivateLogName")).count(), 1);
    site.command(&["rejects", "job", "--database", &site.db.url()])
        .finish()
        .exits(0)
        .says("2 rejects");
    assert_eq!(run(&site).arg("--again").finish().exits(4).counts(), report.counts);
    assert_eq!((site.db.count("staff"), site.db.count("staff_e1")), (2, 1));
}

fn an_untidy_script_of_templates_and_variables(site: Site) {
    let set_up = |site: &Site| {
        site.db.exec("CREATE TABLE orders (n integer, day date, remark text)");
        site.write(
            "job.tpt",
            format!("\u{feff}{}", include_str!("scripts/untidy.tpt").replace('\n', "\r\n")),
        );
        site.write("schema.inc", include_str!("scripts/schema.inc"));
        site.write("vars", "/* weaker than -u */ SourceFileName = 'wrong.txt'\n,Instances = 2\nLoadTargetTable='orders'");
        site.write("in.txt", "id;placed;note\n1;03-Feb-2026;\"a;b\"\n2;;\n");
    };
    let flags = ["-v", "vars", "-u", "SourceFileName='in.txt', TargetUserPassword='hunter2'"];

    let outcome = run_both_ways(&site, set_up, &flags, 0);

    assert_eq!(
        site.db.rows("SELECT * FROM orders ORDER BY 1"),
        ["1|2026-02-03|a;b", "2|NULL|NULL"]
    );
    let warnings: Vec<_> =
        outcome.report().notes.into_iter().filter(|it| it.contains("no effect")).collect();
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    assert!(!command(&site, "convert").args(&flags).finish().says("job.tpt:").mentions("hunter2"));
}

fn case_where_and_every_kind_of_dml(site: Site) {
    for operator in ["UPDATE", "STREAM"] {
        let site = site.another();
        let set_up = |site: &Site| {
            site.db.exec(
                "CREATE TABLE accounts (id integer PRIMARY KEY, balance integer, region text);
                 CREATE TABLE audit (id integer, what text, op text);
                 INSERT INTO accounts VALUES (1, 100, 'old'), (5, 5, 'gone')",
            );
            site.write("job.tpt", include_str!("scripts/changes.tpt"));
            let records =
                "U,1,10,x\nU,2,,\nD,5,,\nD,6,,\nR,1,,north\nR,7,,\nI,3,,west\nI,3,,east\nI,99,,\n";
            site.write("changes.txt", records.replace(',', "~|"));
        };
        run_both_ways(&site, set_up, &["-u", &format!("Operator={operator}")], 4);

        assert_eq!(
            site.db.rows("SELECT * FROM accounts ORDER BY 1"),
            ["1|110|no", "2|0|none", "3|0|west"]
        );
        assert_eq!(site.db.rows("SELECT * FROM audit ORDER BY 1"), ["1|big|NULL", "2|feed|NULL"]);
        assert_eq!(site.db.rows("SELECT line_no FROM accounts_UV ORDER BY 1"), ["6", "8"]);
    }
}

fn insert_without_a_schema_reads_a_glob_and_archives_it(site: Site) {
    for (every_file, expected) in [("N", &["1|a", "2|b", "3|c"][..]), ("Y", &["1|a", "3|c"])] {
        let site = site.another();
        let set_up = |site: &Site| {
            site.db.exec("CREATE TABLE t (id integer, note text)");
            site.write("a.dat", "id|note\n1|a\n");
            site.write("b.dat", "2|b\n3|c\n");
            site.write("job.tpt", "DEFINE JOB job (APPLY $INSERT TO OPERATOR ($UPDATE) SELECT * FROM OPERATOR ($FILE_READER););");
        };
        let variables = format!(
            "TargetTable='t', TargetWorkingDatabase='{}', FileReaderFileName='*.dat', SkipRows=1, \
             FileReaderSkipRowsEveryFile='{every_file}', FileReaderArchiveDirectoryPath='old'",
            schema(&site)
        );
        run_both_ways(&site, set_up, &["-u", &variables], 0);

        assert_eq!(site.db.rows("SELECT * FROM t ORDER BY 1"), expected);
        assert!(site.path("old/b.dat").exists());
    }
}

fn load(site: &Site, columns: &str, script: &str, file: &str, status: i32) -> Vec<String> {
    let site = site.another();
    let set_up = |site: &Site| {
        site.db.exec(&format!("CREATE TABLE t ({columns})"));
        site.write("job.tpt", script);
        site.write("in.txt", file);
    };
    run_both_ways(&site, set_up, &[], status);
    site.db.rows("SELECT * FROM t ORDER BY 1")
}

const TEXTS: &str = "a text, b text, c text";

fn the_text_format_is_fixed_width(site: Site) {
    let script = script("$INSERT 't'", "$LOAD", "Format = 'Text'")
        .replace("VARCHAR(5), b VARCHAR(30)", "CHAR(2), b CHAR(3)");
    assert_eq!(load(&site, TEXTS, &script, "1 é rest\n22xyz|\n", 0), ["1|é|rest", "22|xyz||"]);
}

fn the_reader_s_attributes_are_followed(site: Site) {
    for (attributes, file, expected) in [
        ("", "\"a\"|b,c| d\n", "\"a\"|b,c| d"),
        ("TextDelimiter = 'TAB', TrimColumns = 'Both'", "a \t b\tc\n", "a|b|c"),
        ("TextDelimiterHex = '01'", "a\x01b\x01c\n", "a|b|c"),
        ("EscapeTextDelimiter = '\\'", "a|b\\|b|c\n", "a|b|b|c"),
        (
            "QuotedData = 'Yes', OpenQuoteMark = '''', CloseQuoteMark = ''''",
            "'a'|'b''|'|'c'\n",
            "a|b'||c",
        ),
        ("AcceptMissingColumns = 'Y'", "a\n", "a|NULL|NULL"),
        ("AcceptExcessColumns = 'YesWithoutLog'", "a|b|c|d\n", "a|b|c"),
        ("TruncateColumnData = 'Yes'", "abcdéf|b|c\n", "abcd|b|c"),
    ] {
        let script = script("('INSERT INTO t (:a, :b, :c);')", "$STREAM", attributes);
        assert_eq!(load(&site, TEXTS, &script, file, 0), [expected], "{attributes}");
    }
}

fn a_cast_is_a_reject_even_on_the_way_into_a_text_column(site: Site) {
    let dml = "('INSERT INTO t VALUES (CAST(:a AS INTEGER), CAST(TRIM(:b) AS DATE), \
               :c (TIMESTAMP(3), FORMAT ''DD.MM.YYYYBHH:MI:SS.S(3)''));')";
    let file = "007|2026-02-03|03.02.2026 14:30:05.250\nx|2026-02-03|\n2|2026-02-30|\n3||soon\n";
    let rows = load(&site, "a text, b text, c timestamp", &script(dml, "$UPDATE", ""), file, 4);
    assert_eq!(rows, ["7|2026-02-03|2026-02-03 14:30:05.25"]);
}

fn a_field_that_is_a_number_in_one_place_is_still_text_in_another(site: Site) {
    let dml = "CASE WHEN a > 5 AND a <> '009' THEN ('INS t (:a, :a + 1, CAST(:c AS DATE) || '' '' || :c)') END";
    let rows = load(&site, TEXTS, &script(dml, "$UPDATE", ""), "007||20260203\n009||\n1||\n", 0);
    // SQL Server has no decimal without a scale.
    let sum = site.db.pick("8", "8", "8.0000000000");
    assert_eq!(rows, [format!("007|{sum}|2026-02-03 20260203")]);
}

fn placeholders_defaults_and_division_give_the_same_on_every_database(site: Site) {
    let dates = "1|00000000|\n2|20260203|\n3|03/02/2026|\n4||\n";
    let numbers = "1|NA|\n2|1999|\n3|x|\n4||\n";
    for (value, column, file, expected) in [
        (
            "CASE WHEN :b = ''00000000'' THEN NULL ELSE CAST(:b AS DATE FORMAT ''YYYYMMDD'') END",
            "date",
            dates,
            "NULL 2026-02-03 NULL",
        ),
        ("CAST(NULLIF(:b, ''00000000'') AS DATE)", "date", dates, "NULL 2026-02-03 NULL"),
        (
            "COALESCE(NULLIF(:b, ''00000000''), ''1900-01-01'')",
            "date",
            dates,
            "1900-01-01 2026-02-03 1900-01-01",
        ),
        ("CASE WHEN :b IN (''?'', ''NA'') THEN 0 ELSE :b END", "integer", numbers, "0 1999 NULL"),
        ("CASE :b WHEN ''NA'' THEN NULL ELSE :b END", "integer", numbers, "NULL 1999 NULL"),
        ("NULLIF(:b, ''NA'') / 100", "decimal(9,2)", numbers, "NULL 19.99 NULL"),
    ] {
        let script = script(&format!("('INS t (:a, {value})')"), "$UPDATE", "");
        let rows = load(&site, &format!("a integer, b {column}"), &script, file, 4);
        assert_eq!(
            rows.iter().map(|row| &row[2..]).collect::<Vec<_>>().join(" "),
            expected,
            "{value}"
        );
    }
}

fn an_access_module_and_an_odbc_source_are_longshore_s_modules(site: Site) {
    let piped = script(
        "$INSERT 't'",
        "$LOAD",
        "AccessModuleName = 'pipe', AccessModuleInitStr = 'command=\"cat in.txt\"'",
    );
    assert_eq!(
        load(&site, TEXTS, &piped.replace("FileName = 'in.txt', ", ""), "a|b|c\n", 0),
        ["a|b|c"]
    );

    site.write("job.tpt", script("$INSERT 't'", "$LOAD", "AccessModuleName = 'np_axsmod.so'"));
    command(&site, "convert").finish().says("module = \"pipe\"\npath = \"in.txt\"");

    let origin = Site::new(Backend::Postgres);
    let odbc = format!(
        "$ODBC(s) ATTR (ConnectString = '{}', SelectStmt = 'SELECT 1 AS c, 2 AS x, NULL AS a;')",
        origin.db.url()
    );
    let script = script("('INS t (c, b, a) VALUES (:c, :b, :a)')", "$LOAD", "")
        .replace("$FILE_READER(s) ATTR (FileName = 'in.txt', )", &odbc);
    assert_eq!(load(&site, TEXTS, &script, "", 0), ["1|2|NULL"]);
    site.write("job.tpt", script.replacen('@', ":hunter2@", 1));
    assert!(
        !command(&site, "convert")
            .finish()
            .exits(0)
            .says("${env:SOURCE_URL_1}")
            .mentions("hunter2")
    );
}

fn error_and_work_tables_are_named_as_listed_and_else_by_default(site: Site) {
    let listed = "VARCHAR ErrorTable1 = ['bad_1'], VARCHAR ErrorTable2 = ['bad_2'], VARCHAR WorkTable = ['stage_1', 'stage_2'],";
    let cases = [
        ("", "one_et one_uv one_wt three_et three_uv three_wt two_et two_uv two_wt"),
        (listed, "bad_1 bad_2 stage_1 stage_2 three_et three_uv three_wt two_et two_uv"),
    ];
    for ((lists, expected), array) in
        cases.into_iter().flat_map(|case| [(case, "VARCHAR"), (case, "VARCHAR ARRAY")])
    {
        let site = site.another();
        ["one", "two", "three"]
            .iter()
            .for_each(|table| site.db.exec(&format!("CREATE TABLE {table} ({TEXTS})")));
        let attributes = format!(
            "{lists} VARCHAR TargetTable = ['one', 'two', 'three'], VARCHAR PauseAcq = 'Y', LogTable = 'log'"
        );
        let consumer = format!("$UPDATE ATTR ({})", attributes.replace("VARCHAR", array));
        site.write(
            "job.tpt",
            script("($INSERT 'three'), ($INSERT 'one'), ($INSERT 'two')", &consumer, ""),
        );
        site.write("in.txt", "a|b|c\n");

        run(&site).finish().exits(12);

        let tables = site.db.tables().into_iter().map(|table| table.to_lowercase());
        let mut own: Vec<_> = tables
            .filter(|table| table.contains('_') && !table.starts_with("longshore_"))
            .collect();
        own.sort();
        assert_eq!(own.join(" "), expected);
        run(&site).finish().exits(0);
    }
}

#[test]
fn the_service_finds_the_connection_by_tdpid_and_takes_scripts_of_any_name() {
    let site = Site::new(Backend::Postgres);
    site.db.exec(&format!("CREATE TABLE t ({TEXTS})"));
    site.configure("variables.Target = 't'");
    let text = |name: &str| {
        let text = script(
            "('INS ' || @Target || ' (:a, :b, :c)')",
            "$UPDATE ATTR (TdpId = 'DB')",
            "DirectoryPath = '..'",
        );
        text.replace("JOB job", &format!("JOB {name}"))
    };
    site.write("in.txt", "a|b|c\n");
    site.write("drop/data.txt", "DEFINE|what|a JOB is\n");
    site.write("scripts/third", text("third"));
    let _daemon = site.serve();

    site.drop_file("first.tpt", text("first"));
    site.drop_file("second.txt", format!("/* a script */ {}", text("second")));
    site.drop_file("fourth.tpt", "DEFINE JOB fourth (INCLUDE '/etc/passwd');");
    site.command(&["submit", "scripts/third", "--wait"]).finish().exits(0);

    for name in ["first", "second"] {
        site.await_status(name, |report| report.state == "finished");
    }
    let refused = site.await_status("fourth", |report| report.state == "refused");
    assert!(refused.error.unwrap().contains("outside the folders"));
    assert!(site.db.count("t") == 3 && site.path("drop/data.txt").exists());
}

on_each_server!(a_teradata_database_is_a_schema_however_it_is_named);

fn a_teradata_database_is_a_schema_however_it_is_named(site: Site) {
    let ddl = "APPLY ('SET SESSION DATABASE stage; CT t (a CHAR(1), b CLOB, c LONG VARCHAR) PRIMARY INDEX (a);'), \
               ('CREATE TABLE mart.copy AS (SEL * FROM t) WITH NO DATA; DEL t ALL; RENAME TABLE mart.copy TO mart.u') \
               TO OPERATOR ($DDL); APPLY";
    let script =
        script("($INSERT 't'), ($INSERT 'mart.u')", "$UPDATE ATTR (WorkingDatabase = 'stage')", "");
    ["stage", "mart"].iter().for_each(|name| site.db.exec(&format!("CREATE SCHEMA {name}")));
    site.write("job.tpt", script.replace("APPLY", ddl));
    site.write("in.txt", "a|b|c\n");

    run(&site).finish().exits(0);

    assert_eq!(site.db.rows("SELECT * FROM stage.t UNION ALL SELECT * FROM mart.u"), ["a|b|c"; 2]);
}
