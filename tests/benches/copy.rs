//! Times `copy` into PostgreSQL, beside the programs that are used for that.
//!
//! `cargo bench -p longshore-tests --bench copy -- [ROWS [TURNS]] [postgres|mysql|sqlite|memory]`. The rows
//! are shared among ten tables. pgcopydb, pgloader and sling run if they are on PATH.

use longshore_tests::bench::{self, Loader, Turns};
use longshore_tests::{Backend, MysqlServer, Site, postgres_program};
use std::process::Command;

const TABLES: u64 = 10;

fn main() {
    let Some([rows, turns]) = bench::start([5_000_000, 3]) else { return };
    let (turns, rows) = (Turns::new(turns), rows / TABLES);
    let cases = ["postgres", "mysql", "sqlite", "memory"];
    let is_named = |case: &str| std::env::args().any(|word| word == case);
    let takes = |case| is_named(case) || !cases.into_iter().any(is_named);
    println!(
        "{} rows; medians of {} turns. `client` and `server` are CPU seconds.",
        rows * TABLES,
        turns.count
    );
    if takes("memory") {
        memory(&turns);
    }
    if !cases[..3].iter().any(|case| takes(case)) {
        return;
    }
    let first = Site::on(&turns.cluster);
    (0..TABLES).for_each(|table| first.db.exec(&filled(table, rows)));
    first.db.exec("VACUUM ANALYZE");
    let compare = |title: &str, loaders: &[Loader]| {
        let is_there = |(name, _): &&Loader| name.contains(' ') || *name == "copy" || has(name);
        let loaders = Vec::from_iter(loaders.iter().filter(is_there).copied());
        let sums = |site: &Site| {
            let sql = |table| {
                format!("SELECT count(*), sum(length(note)), round(sum(amount)) FROM t{table}")
            };
            Vec::from_iter((0..TABLES).map(|table| site.db.value(&sql(table))))
        };
        let expected = sums(&first);
        turns.compare(title, &|_| {}, &loaders, &|site, name| {
            assert_eq!(sums(site), expected, "{name}")
        });
    };
    if takes("postgres") {
        let loaders: [Loader; 3] = [
            ("pg_dump into psql", &|site| dump(&first, site)),
            ("copy", &|site| copy(&first, site)),
            ("pgcopydb", &|site| pgcopydb(&first, site)),
        ];
        compare("from PostgreSQL", &loaders);
    }
    let mysql = || Site::on_mysql(&MysqlServer::private("--innodb-buffer-pool-size=2G"));
    let others: [(_, _, &dyn Fn() -> Site); 2] = [
        ("mysql", "from MySQL", &mysql),
        ("sqlite", "from SQLite", &|| Site::new(Backend::Sqlite)),
    ];
    for (_, title, source) in others.into_iter().filter(|it| takes(it.0)) {
        let from = source();
        bench::measure(copy(&first, &from), 0);
        from.db.exec("DROP TABLE longshore_loads; DROP TABLE longshore_deliveries; DROP TABLE longshore_targets");
        // pgloader does not know the collation that the copy has chosen.
        for table in (0..TABLES).filter(|_| from.db.is_mysql()) {
            from.db.exec(&format!(
                "ALTER TABLE t{table} CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci"
            ));
        }
        let loaders: [Loader; 3] = [
            ("pgloader", &|site| pgloader(&from, site)),
            ("copy", &|site| copy(&from, site)),
            ("sling", &|site| sling(&from, site)),
        ];
        compare(title, &loaders);
    }
}

/// Each has a primary key, and an indexed foreign key to the table before it.
fn filled(table: u64, rows: u64) -> String {
    format!(
        "CREATE TABLE t{table} AS SELECT id, (id * 7919::bigint % {rows} + 1)::int AS parent, id % 1000 AS quantity,
            ('name ' || id % 50000)::varchar(40) AS name, (id % 1000000 / 100.0)::numeric(12, 2) AS amount,
            date '2020-01-01' + id % 2000 AS day, timestamp '2020-01-01' + id * interval '37 seconds' AS at,
            md5(id::text) || ' and more' AS note FROM generate_series(1, {rows}) AS id;
        ALTER TABLE t{table} ADD PRIMARY KEY (id), ADD FOREIGN KEY (parent) REFERENCES t{};
        CREATE INDEX ON t{table} (parent)",
        table.saturating_sub(1)
    )
}

/// Only the last column of its tables matters.
fn memory(turns: &Turns) {
    let table = |n| {
        format!(
            "CREATE TABLE t{n} AS SELECT id, md5(id::text) FROM generate_series(1, 100) AS id; ALTER TABLE t{n} ADD PRIMARY KEY (id)"
        )
    };
    let (many, long) = (Site::on(&turns.cluster), Site::on(&turns.cluster));
    (0..1000).for_each(|n| many.db.exec(&table(n)));
    long.db.exec(
        "CREATE TABLE t0 AS SELECT id, repeat(md5(id::text), 1562500) FROM generate_series(1, 6) AS id;
         CREATE TABLE t999 AS SELECT id, repeat::bytea FROM t0",
    );
    let mysql = Site::on_mysql(&MysqlServer::private("--max-allowed-packet=256M"));
    let sqlite = Site::new(Backend::Sqlite);
    let verified = |from: &Site, into: &Site| {
        let mut command = copy(from, into);
        command.arg("--verify");
        command
    };
    let megabytes = [&mysql, &sqlite]
        .map(|into| bench::measure(verified(&long, into), 0).peak_bytes / 1_000_000);
    println!("\n50 MB values into MySQL and SQLite: {megabytes:?} MB");
    let loaders: [Loader; 4] = [
        ("1,000 tables", &|site| verified(&many, site)),
        ("50 MB values", &|site| verified(&long, site)),
        ("the same from MySQL", &|site| verified(&mysql, site)),
        ("the same from SQLite", &|site| verified(&sqlite, site)),
    ];
    turns
        .compare("with --verify", &|_| {}, &loaders, &|site, _| assert!(site.db.count("t999") > 0));
}

fn has(program: &str) -> bool {
    Command::new(program).arg("--help").env("SLING_DISABLE_TELEMETRY", "true").output().is_ok()
}

fn copy(from: &Site, into: &Site) -> Command {
    into.command(&["copy", "--from", &from.db.url(), "--into", &into.db.url()]).into_command()
}

fn dump(from: &Site, into: &Site) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#""$1" "$3" | "$2" -Xq -v ON_ERROR_STOP=1 "$4""#, "sh"]);
    shell.args(["pg_dump", "psql"].map(postgres_program)).args([from.db.url(), into.db.url()]);
    shell
}

fn pgcopydb(from: &Site, into: &Site) -> Command {
    let mut command = Command::new("pgcopydb");
    command
        .args(["clone", "--source", &from.db.url(), "--target", &into.db.url(), "--dir"])
        .arg(into.path("work"));
    command.stderr(std::process::Stdio::null());
    command
}

/// It makes a schema of a MySQL database's name, and puts that on the search path.
fn pgloader(from: &Site, into: &Site) -> Command {
    let mut command = Command::new("pgloader");
    command.arg("--root-dir").arg(into.path("work"));
    command.args([from.db.url().replace("sqlite:", "sqlite://"), into.db.url()]);
    command
}

/// It makes no keys and no indexes.
fn sling(from: &Site, into: &Site) -> Command {
    let schema = if from.db.is_mysql() { from.db.name() } else { "main" };
    let streams = String::from_iter((0..TABLES).map(|table| format!("  {schema}.t{table}:\n")));
    let head = "source: OLD\ntarget: NEW\ndefaults: { mode: full-refresh, object: 'public.{stream_table}' }";
    into.write("all.yaml", format!("{head}\nstreams:\n{streams}"));
    let mut command = Command::new("sling");
    command.args(["run", "-r"]).arg(into.path("all.yaml")).stderr(std::process::Stdio::null());
    command
        .env("OLD", from.db.url().replace("sqlite:", "sqlite://"))
        .env("NEW", into.db.url() + "?sslmode=disable");
    command.env("SLING_DISABLE_TELEMETRY", "true").env("SLING_HOME_DIR", into.path("work"));
    command
}
