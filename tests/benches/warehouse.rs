//! Times `sync`, `history` and steps that commit together, on PostgreSQL, beside the same by hand.
//!
//! `cargo bench -p longshore-tests --bench warehouse -- [ROWS [TURNS]] [sync|history|together]`. The
//! loaders take turns, each on a fresh copy of the tables. dlt runs if `python3` can import it.

use longshore_tests::bench::{self, Input, Loader, Shape, Store, Turns};
use longshore_tests::{Site, postgres_program};
use std::process::Command;

const VALUES: [&str; 6] = ["quantity", "name", "amount", "day", "at", "note"];

/// Its default `scd2` strategy, from Arrow batches, which is its fast way to read a file.
const DLT: &str = r#"
import dlt, sys, pyarrow as pa, pyarrow.csv as csv, pyarrow.compute as pc
types = dict(id=pa.int32(), quantity=pa.int32(), amount=pa.decimal128(12, 2), at=pa.timestamp("us"))

@dlt.resource(name="t", write_disposition=dict(disposition="merge", strategy="scd2", row_version_column_name="version"))
def rows():
    for batch in csv.open_csv(sys.argv[1], convert_options=csv.ConvertOptions(column_types=types)):
        texts = [pc.cast(column, pa.string()) for column in batch.columns]
        yield batch.append_column("version", pc.binary_join_element_wise(*texts, "|"))

# dlt wants a password, though the server asks for none.
target = dlt.destinations.postgres(sys.argv[2].replace("postgres://postgres@", "postgresql://postgres:unused@", 1))
dlt.pipeline("bench", pipelines_dir="dlt", destination=target, dataset_name="dlt").run(rows(), loader_file_format="csv")
"#;

struct Bench {
    store: Store,
    rows: u64,
    turns: Turns,
}

type Case = (&'static str, fn(&Bench));

fn main() {
    let Some([rows, turns]) = bench::start([2_000_000, 3]) else { return };
    let bench = Bench { store: Store::open(), rows, turns: Turns::new(turns) };
    let cases: [Case; 3] = [("sync", sync), ("history", history), ("together", together)];
    let is_named = |case: &str| std::env::args().any(|word| word == case);
    let takes_all = !cases.iter().any(|it| is_named(it.0));
    println!("{rows} rows; medians of {turns} turns. `client` and `server` are CPU seconds.");
    cases.iter().filter(|it| takes_all || is_named(it.0)).for_each(|it| it.1(&bench));
}

/// Of each 300 keys, the table has one with another value and lacks one, and it has one that is not in the file.
fn sync(bench: &Bench) {
    let (input, rows) = (bench.input(), bench.rows);
    let set_up = |site: &Site| {
        site.db.exec(&input.table());
        run(psql(site, &[copy("t", &input)]));
        site.db.exec(
            "UPDATE t SET quantity = -1 WHERE id % 300 = 0; UPDATE t SET id = -id WHERE id % 300 = 1;
            CREATE TABLE old AS SELECT xmin::text AS version FROM t WHERE id IN (-1, 2)",
        );
    };
    let by_hand = |site: &Site, kind: &str| {
        let set = VALUES.map(|it| format!("{it} = s.{it}")).join(", ");
        let merge = format!(
            "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED AND {} THEN UPDATE SET {set} \
             WHEN NOT MATCHED THEN INSERT VALUES (s.id, {})",
            differs(),
            of("s")
        );
        let delete = "DELETE FROM t WHERE NOT EXISTS (SELECT FROM s WHERE s.id = t.id)".into();
        psql(site, &staged(kind, &input, [merge, delete]))
    };
    let check = |site: &Site, name: &str| {
        input.check(&site.db, 0..0, name);
        let written = site.db.value("SELECT count(*) FROM t WHERE xmin::text NOT IN (TABLE old)");
        assert_eq!(
            written,
            (rows / 300 + rows.div_ceil(300)).to_string(),
            "{name} wrote other rows than the changed"
        );
    };
    let loaders: [Loader; 3] = [
        (r"\copy, MERGE, DELETE", &|site| by_hand(site, "")),
        ("the same, in a temporary table", &|site| by_hand(site, "TEMP")),
        ("sync", &|site| job(site, &input, "mode = 'sync'")),
    ];
    bench.turns.compare("sync, 1% changed", &set_up, &loaders, &check);
}

fn history(bench: &Bench) {
    let (input, rows) = (bench.input(), bench.rows);
    let has_dlt = Command::new("python3")
        .args(["-c", "import dlt, pyarrow"])
        .output()
        .is_ok_and(|it| it.status.success());
    let set_up = |site: &Site| {
        site.db.exec(&input.table().replace(" PRIMARY KEY", ""));
        run(psql(site, &[copy("t", &input)]));
        site.db.exec("UPDATE t SET quantity = -1 WHERE id % 10 = 0");
        run(psql(
            site,
            &[format!(r"\copy t TO '{}' (FORMAT csv, HEADER)", site.path("old.csv").display())],
        ));
        site.db.exec(
            "ALTER TABLE t ADD valid_from timestamp DEFAULT '2020-01-01', ADD valid_to timestamp;
            ALTER TABLE t ALTER valid_from DROP DEFAULT, ADD PRIMARY KEY (id, valid_from)",
        );
    };
    let by_hand = |site: &Site, kind: &str| {
        let close = format!(
            "UPDATE t SET valid_to = now() FROM s WHERE t.id = s.id AND valid_to IS NULL AND {}",
            differs()
        );
        let add = "INSERT INTO t SELECT *, now() FROM s WHERE NOT EXISTS (SELECT FROM t WHERE t.id = s.id AND valid_to IS NULL)";
        psql(site, &staged(kind, &input, [close, add.into()]))
    };
    let dlt = |site: &Site| {
        let load = |file: &std::path::Path| {
            let mut python = Command::new("python3");
            python
                .current_dir(site.folder())
                .env("RUNTIME__DLTHUB_TELEMETRY", "false")
                .env("DLT_DATA_DIR", site.folder());
            python.args(["-c", DLT]).arg(file).arg(site.db.url());
            python
        };
        run(load(&site.path("old.csv")));
        site.db
            .exec("DROP TABLE t; CREATE VIEW t AS SELECT *, _dlt_valid_to AS valid_to FROM dlt.t");
        site.db.exec("VACUUM ANALYZE");
        load(&input.path())
    };
    let check = |site: &Site, name: &str| {
        let found = site.db.value("SELECT count(*), count(valid_to), count(*) FILTER (WHERE quantity < 0 AND valid_to IS NULL) FROM t");
        assert_eq!(found, format!("{}|{}|0", rows + rows / 10, rows / 10), "{name}");
    };
    let loaders: [Loader; 4] = [
        (r"\copy, UPDATE, INSERT", &|site| by_hand(site, "")),
        ("the same, in a temporary table", &|site| by_hand(site, "TEMP")),
        ("history", &|site| {
            job(
                site,
                &input,
                "mode = 'history', history = { from = 'valid_from', to = 'valid_to' }",
            )
        }),
        ("dlt's scd2", &dlt),
    ];
    bench.turns.compare(
        "history, 10% changed",
        &set_up,
        &loaders[..3 + usize::from(has_dlt)],
        &check,
    );
}

/// Five files of a fifth of the rows each, for five tables that hold as many already.
fn together(bench: &Bench) {
    let share = bench.rows / 5;
    let input = bench.store.input(Shape::Ordered, 1..=share);
    let tables = ["a", "b", "c", "d", "e"];
    let set_up = |site: &Site| {
        site.db.exec(&input.table());
        run(psql(site, &[copy("t", &input)]));
        for table in tables {
            site.db.exec(&format!("CREATE TABLE {table} (LIKE t INCLUDING ALL); INSERT INTO {table} SELECT -id, {} FROM t", of("t")));
        }
    };
    let steps = |site: &Site, of_job: &str, of_step: &str| {
        let step = |table| {
            format!(
                "[[step]]\n{of_step}\nsource.path = {:?}\napply = [{{ table = '{table}' }}]\n",
                input.path()
            )
        };
        site.write(
            "job.toml",
            format!("{of_job}\ndatabase.url = '{}'\n{}", site.db.url(), tables.map(step).concat()),
        );
        site.attempt().into_command()
    };
    let check = |site: &Site, name: &str| {
        assert_eq!(tables.map(|it| site.db.count(it)), [2 * share; 5], "{name}")
    };
    let loaders: [Loader; 3] = [
        ("one by one", &|site| steps(site, "", "")),
        ("one by one, staged", &|site| steps(site, "", "route = 'staged'")),
        ("together", &|site| steps(site, "commit = 'together'", "")),
    ];
    bench.turns.compare("five files", &set_up, &loaders, &check);
}

impl Bench {
    fn input(&self) -> Input {
        self.store.input(Shape::Ordered, 1..=self.rows)
    }
}

fn job(site: &Site, input: &Input, rule: &str) -> Command {
    site.job(&format!("source.path = {:?}\napply = [{{ {rule} }}]", input.path()));
    site.attempt().into_command()
}

/// The `statements`, between filling a table `s` of this `kind` and dropping it.
fn staged(kind: &str, input: &Input, statements: [String; 2]) -> Vec<String> {
    let create = format!("CREATE {kind} TABLE s AS SELECT id, {} FROM t LIMIT 0", of("t"));
    [&[create, copy("s", input), "ANALYZE s".into()], &statements[..], &["DROP TABLE s".into()]]
        .concat()
}

fn of(table: &str) -> String {
    VALUES.map(|column| format!("{table}.{column}")).join(", ")
}

fn differs() -> String {
    format!("({}) IS DISTINCT FROM ({})", of("t"), of("s"))
}

fn copy(table: &str, input: &Input) -> String {
    format!(r"\copy {table} FROM '{}' (FORMAT csv, HEADER)", input.path().display())
}

/// In one transaction.
fn psql(site: &Site, statements: &[String]) -> Command {
    let mut psql = Command::new(postgres_program("psql"));
    psql.env_clear().args(["-Xq1", "-v", "ON_ERROR_STOP=1", "-d", &site.db.url()]);
    psql.args(statements.iter().flat_map(|statement| ["-c", statement]));
    psql
}

fn run(command: Command) {
    bench::measure(command, 0);
}
