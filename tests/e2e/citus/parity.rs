//! The same jobs on Citus and on one server give the same rows, counts and rejects.

use longshore_tests::{Backend, Site, assert_same_rows};

on_citus!(
    a_distributed_table_ends_as_an_ordinary_one,
    a_reference_table_ends_as_an_ordinary_one,
    a_local_table_in_the_metadata_ends_as_an_ordinary_one,
    a_partitioned_distributed_table_ends_as_an_ordinary_one,
    a_table_that_is_distributed_by_text_ends_as_an_ordinary_one,
    a_table_that_is_distributed_by_a_domain_ends_as_an_ordinary_one,
    a_distribution_column_may_come_from_an_expression,
    several_targets_may_each_be_distributed_otherwise,
);

const RECORDS: u64 = 600;

const ROUTES: [&str; 5] = [
    "route = 'direct'",
    "route = 'staged'",
    "route = 'overlapped'",
    "commit = 'checkpointed'\ncheckpoint.rows = 280",
    "operator = 'stream'\nstream.pack = 280",
];

/// Each with whether it can take any route.
const RULES: [(&str, bool); 9] = [
    ("mode = 'insert'", true),
    ("mode = 'upsert'", true),
    ("mode = 'update'", true),
    ("mode = 'delete', key = ['id']", true),
    ("mode = 'upsert', set = { n = 'n + :n' }, when = ':n <> 7'", true),
    ("mode = 'replace', max_deleted = '100%'", false),
    ("mode = 'sync', max_deleted = '100%'", false),
    ("mode = 'sync', max_deleted = '100%', scope = \"note < 'note 5'\"", false),
    ("mode = 'replace', max_deleted = '100%', scope = 'n < 50'", false),
];

/// A site on the cluster, and one on an ordinary server.
pub struct Twins(pub [Site; 2]);

impl Twins {
    /// `spreading` is run on the cluster alone.
    pub fn new(site: Site, tables: &str, spreading: &str) -> Self {
        let twins = Self([site, Site::new(Backend::Postgres)]);
        twins.exec(tables);
        spreading.split(';').for_each(|sql| twins.0[0].db.exec(sql));
        twins
    }

    pub fn exec(&self, sql: &str) {
        self.0.iter().for_each(|site| site.db.exec(sql));
    }

    /// Runs a job on both, and compares all that it leaves in `tables`.
    #[track_caller]
    pub fn compare(&self, job: &str, input: &str, tables: &[&str]) {
        let [found, expected] = self.0.each_ref().map(|site| {
            site.write("in.csv", input);
            site.job(&format!("error_limit = 100000\n{job}"));
            let outcome = site.attempt().arg("--again").finish();
            assert!(outcome.mentions("\"finished\""), "{job}\n{outcome}");
            let mut seen = vec![format!("{:?} {}", outcome.counts(), outcome.route())];
            for table in tables {
                seen.extend(site.db.rows(&format!("SELECT r::text FROM {table} AS r ORDER BY 1")));
                if site.db.has_table(&format!("{table}_uv")) {
                    seen.extend(site.rejects(table));
                    site.db.exec(&format!("DROP TABLE {table}_et, {table}_uv"));
                }
            }
            // One server shows the row that a NULL was in, and a coordinator has none to show.
            let is_null_key =
                |row: &String| row.contains("|id|not_null|") || row.contains("(id) = (null)");
            let brief = |row: &String| row.split('|').take(4).collect();
            seen.iter_mut().filter(|row| is_null_key(row)).for_each(|row| *row = brief(row));
            seen.extend(site.db.tables());
            seen
        });
        assert_same_rows(&found, &expected, job);
    }
}

/// Keys repeat, and some records have no key, no note, a number that breaks the CHECK, or none at all.
fn input(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let record = |_| {
        let (id, n) = (random.u64(..2 * RECORDS), random.u64(..100));
        match random.u8(..60) {
            0 => format!(",{n},note {n}\n"),
            1 => format!("{id},{n},\n"),
            2 => format!("{id},-1,note {n}\n"),
            3 => format!("{id},many,note {n}\n"),
            _ => format!("{id},{n},note {n}\n"),
        }
    };
    "id,n,note\n".to_owned() + &(0..RECORDS).map(record).collect::<String>()
}

fn table(id: &str) -> String {
    format!("CREATE TABLE t (id {id} PRIMARY KEY, n integer CHECK (n >= 0), note text NOT NULL)")
}

/// `more` is added to each rule. With `stride` 1, each rule takes every route that it can.
fn try_all(twins: &Twins, more: &str, stride: usize) {
    let fill = format!(
        "TRUNCATE t; INSERT INTO t SELECT 2 * i, i % 100, 'note ' || i % 100 FROM generate_series(0, {RECORDS}) AS i"
    );
    for (index, (rule, takes_any)) in RULES.into_iter().enumerate() {
        let routes = ROUTES[..if takes_any { ROUTES.len() } else { 2 }].iter();
        for route in routes.skip(index % stride.min(2)).step_by(stride) {
            twins.exec(&fill);
            twins.compare(
                &format!("{route}\napply = [{{ {rule}{more} }}]"),
                &input(index as u64),
                &["t"],
            );
        }
    }
    for route in &ROUTES[..2] {
        twins.exec("TRUNCATE t");
        let job = format!("operator = 'load'\n{route}\napply = [{{ mode = 'insert'{more} }}]");
        twins.compare(&job, &(input(1) + "1,1,twice\n1,1,twice\n"), &["t"]);
    }
    // A sync deletes only if it knows every record's key.
    let keyed: String =
        input(2).lines().filter(|it| !it.starts_with(',')).flat_map(|it| [it, "\n"]).collect();
    twins.exec(&fill);
    twins.compare(&format!("apply = [{{ {}{more} }}]", RULES[6].0), &keyed, &["t"]);
}

/// Two nights of `history` into a table `h`, which `spreading` spreads.
fn try_history(twins: &Twins, partitions: &str, spreading: &str, more: &str) {
    twins.exec(&format!(
        "CREATE TABLE h (id integer, n integer CHECK (n >= 0), note text NOT NULL, kept text, \
         since date, until date, PRIMARY KEY (id, since)) {partitions}"
    ));
    twins.0[0].db.exec(spreading);
    for day in 1..=2 {
        let periods = format!("{{ from = 'since', to = 'until', at = \"DATE '2026-01-0{day}'\" }}");
        let job =
            format!("apply = [{{ table = 'h', mode = 'history', history = {periods}{more} }}]");
        twins.compare(&job, &input(day), &["h"]);
        twins.exec("UPDATE h SET kept = id::text");
    }
}

const BY_ID: &str = "SELECT create_distributed_table('t', 'id')";
const HISTORY_BY_ID: &str = "SELECT create_distributed_table('h', 'id')";

fn a_distributed_table_ends_as_an_ordinary_one(site: Site) {
    let twins = Twins::new(site, &table("integer"), BY_ID);
    try_all(&twins, "", 1);
    try_history(&twins, "", HISTORY_BY_ID, "");
}

fn a_reference_table_ends_as_an_ordinary_one(site: Site) {
    let twins = Twins::new(site, &table("integer"), "SELECT create_reference_table('t')");
    try_all(&twins, "", 1);
    try_history(&twins, "", "SELECT create_reference_table('h')", "");
}

fn a_local_table_in_the_metadata_ends_as_an_ordinary_one(site: Site) {
    try_all(
        &Twins::new(site, &table("integer"), "SELECT citus_add_local_table_to_metadata('t')"),
        "",
        3,
    );
}

fn a_partitioned_distributed_table_ends_as_an_ordinary_one(site: Site) {
    // The highest keys have no partition.
    let partitions = |table: &str| {
        format!(
            "PARTITION BY RANGE (id); \
             CREATE TABLE {table}_low PARTITION OF {table} FOR VALUES FROM (0) TO (400); \
             CREATE TABLE {table}_high PARTITION OF {table} FOR VALUES FROM (400) TO (1201)"
        )
    };
    let twins = Twins::new(site, &format!("{} {}", table("bigint"), partitions("t")), BY_ID);
    try_all(&twins, "", 2);
    try_history(&twins, &partitions("h"), HISTORY_BY_ID, "");
}

fn a_table_that_is_distributed_by_text_ends_as_an_ordinary_one(site: Site) {
    try_all(&Twins::new(site, &table("varchar(8) COLLATE \"POSIX\""), BY_ID), "", 3);
}

fn a_table_that_is_distributed_by_a_domain_ends_as_an_ordinary_one(site: Site) {
    let tables = format!("CREATE DOMAIN code AS integer CHECK (VALUE <> 77); {}", table("code"));
    try_all(&Twins::new(site, &tables, BY_ID), "", 3);
}

fn a_distribution_column_may_come_from_an_expression(site: Site) {
    let twins = Twins::new(site, &table("integer"), BY_ID);
    let more = ", values = { id = 'CAST(:id AS integer) + 1' }";
    try_all(&twins, more, 3);
    try_history(&twins, "", HISTORY_BY_ID, more);
}

fn several_targets_may_each_be_distributed_otherwise(site: Site) {
    let tables = format!(
        "{}; CREATE TABLE notes (note text PRIMARY KEY, n integer); CREATE TABLE ns (n integer PRIMARY KEY); \
         CREATE TABLE log (id integer, n integer)",
        table("integer")
    );
    let spreading = format!(
        "{BY_ID}; SELECT create_distributed_table('notes', 'note', shard_count => 3), create_reference_table('ns')"
    );
    let twins = Twins::new(site, &tables, &spreading);
    let rules = "apply = [{ mode = 'upsert' }, { table = 'notes', mode = 'upsert', when = ':note IS NOT NULL' }, \
        { table = 'ns', duplicates = 'ignore' }, { table = 'log' }]";
    for (seed, route) in (0..).zip(ROUTES) {
        twins.compare(&format!("{route}\n{rules}"), &input(seed), &["t", "notes", "ns", "log"]);
    }
}
