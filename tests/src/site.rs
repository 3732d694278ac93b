//! Everything that one test owns.

use crate::{Backend, Cluster, Db, Invocation, MysqlServer, Outcome, Report};
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tempfile::TempDir;
use toml::{Table, Value};

/// A folder, a state directory inside it, and an empty database.
///
/// Unless a test says otherwise, the job is `job`, in `job.toml`, and inserts `in.csv` into `t`.
pub struct Site {
    pub db: Db,
    folder: TempDir,
}

impl Site {
    pub fn new(backend: Backend) -> Self {
        match backend {
            Backend::Sqlite => Self::inside(&std::env::temp_dir()),
            Backend::Postgres => Self::on(&Cluster::shared()),
            Backend::Mysql => Self::on_mysql(&MysqlServer::shared()),
            Backend::Mssql => Self { db: Db::mssql(), folder: new_folder(&std::env::temp_dir()) },
        }
    }

    /// A SQLite site whose folder is in the given one.
    pub fn inside(parent: &Path) -> Self {
        let folder = new_folder(parent);
        Self { db: Db::sqlite(folder.path().join("test.db")), folder }
    }

    /// A site whose database is on the given server.
    pub fn on(cluster: &Arc<Cluster>) -> Self {
        Self { db: Db::postgres(cluster.clone()), folder: new_folder(&std::env::temp_dir()) }
    }

    /// A site whose database is on every node of the [Citus cluster](crate::citus). Its backend is
    /// PostgreSQL, and [`Db::distribute`] spreads a table.
    pub fn on_citus() -> Self {
        Self { db: Db::citus(), folder: new_folder(&std::env::temp_dir()) }
    }

    pub fn on_mysql(server: &Arc<MysqlServer>) -> Self {
        Self { db: Db::mysql(server.clone()), folder: new_folder(&std::env::temp_dir()) }
    }

    /// A new, empty site with the same kind of database.
    pub fn another(&self) -> Self {
        if self.db.is_citus() { Self::on_citus() } else { Self::new(self.db.backend()) }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn state_dir(&self) -> PathBuf {
        self.path("state")
    }

    /// Writes a file, in place if it exists, and makes the folders above it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Adds to the end of a file.
    pub fn append(&self, name: &str, content: impl AsRef<[u8]>) {
        let mut file = fs::File::options().append(true).open(self.path(name)).unwrap();
        file.write_all(content.as_ref()).unwrap();
    }

    /// The content of every file in the site, by its path from the site's folder.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let (mut files, mut pending) = (BTreeMap::new(), vec![self.folder().to_owned()]);
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else if path.is_file() {
                let name = path.strip_prefix(self.folder()).unwrap().to_owned();
                files.insert(name, fs::read(path).unwrap());
            }
        }
        files
    }

    /// Writes `job.toml`. See [`Self::named_job`].
    #[track_caller]
    pub fn job(&self, keys: &str) {
        self.named_job("job", keys);
    }

    /// Writes `NAME.toml`: the TOML in `keys`, with the site's defaults for what that leaves out.
    /// They are the whole of `[source]`, `database.url`, one rule, and each rule's `table`.
    #[track_caller]
    pub fn named_job(&self, name: &str, keys: &str) {
        fn fill(table: &mut Value, key: &str, default: &str) {
            table.as_table_mut().unwrap().entry(key).or_insert(default.into());
        }
        let mut job: Table = self.db.spell(keys).parse().expect("the job's keys are TOML");
        // MySQL takes no other CREATE in `before`.
        let before = job.get_mut("database").and_then(|it| it.get_mut("before")?.as_array_mut());
        for entry in before.filter(|_| self.db.is_mysql()).into_iter().flatten() {
            let sql = entry.as_str().unwrap_or_default().replace("TABLE IF NOT EXISTS", "TABLE");
            *entry = sql.replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS").into();
        }
        job.entry("source").or_insert(toml::toml!(path = "in.csv").into());
        fill(job.entry("database").or_insert(Table::new().into()), "url", &self.db.url());
        for rule in job.entry("apply").or_insert(vec![Table::new()].into()).as_array_mut().unwrap()
        {
            fill(rule, "table", "t");
        }
        self.write(&format!("{name}.toml"), job.to_string());
    }

    /// Writes a job that the binary printed as `job.toml`, with the password that it left out.
    pub fn printed_job(&self, text: &str) {
        let url = self.db.url();
        let Some((user, server)) = url.split_once('@') else { return self.write("job.toml", text) };
        let bare = user.rsplit_once(':').filter(|(it, _)| it.contains(':')).map_or(user, |it| it.0);
        self.write("job.toml", text.replace(&format!("{bare}@{server}"), &url));
    }

    /// `longshore` in the site's folder, which is also its home, with no arguments yet.
    pub fn bare_command(&self) -> Invocation {
        Invocation::new(crate::binary(), self.folder())
    }

    /// A shell script in the same surroundings, with `longshore` as `$0`.
    pub fn shell(&self, script: &str) -> Invocation {
        Invocation::new("sh", self.folder()).args(&["-c", script]).arg(crate::binary())
    }

    /// Builds the module `name` into the site's folder `plugins`, with `cc` and the header alone.
    /// `source` is a path in the repository.
    #[track_caller]
    pub fn build_module(&self, name: &str, source: &str, flags: &[&str]) {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        fs::create_dir_all(self.path("plugins")).unwrap();
        let mut cc = std::process::Command::new("cc");
        cc.args(["-std=c11", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]).args(flags);
        cc.arg("-I").arg(root.join("plugin-api/include")).arg(root.join(source));
        cc.arg("-o").arg(self.path(&format!("plugins/liblongshore_{name}.so")));
        assert!(cc.status().unwrap().success(), "{source} does not build");
    }

    /// `longshore --state-dir STATE ARGUMENTS`.
    pub fn command(&self, arguments: &[&str]) -> Invocation {
        self.bare_command().arg("--state-dir").arg(self.state_dir()).args(arguments)
    }

    /// `run job.toml --json`, not yet started.
    pub fn attempt(&self) -> Invocation {
        self.command(&["run", "job.toml", "--json"])
    }

    /// `run job.toml --json`, to its end.
    #[track_caller]
    pub fn run(&self) -> Outcome {
        self.attempt().finish()
    }

    /// `status job --json`.
    #[track_caller]
    pub fn status(&self) -> Report {
        self.command(&["status", "job", "--json"]).finish().report()
    }

    /// `log job --json`.
    #[track_caller]
    pub fn events(&self) -> Vec<serde_json::Value> {
        self.command(&["log", "job", "--json"]).finish().exits(0).json_lines()
    }

    /// Every row of a target's error tables, less what differs from one site to another.
    #[track_caller]
    pub fn rejects(&self, target: &str) -> Vec<String> {
        let rows = |suffix: &str, raw: &str| {
            self.db.rows(&format!(
                "SELECT '{suffix}', source, record_no, line_no, field, code, message, record{raw} \
                 FROM {target}_{suffix} ORDER BY record_no, code"
            ))
        };
        let rows = rows("ET", ", raw").into_iter().chain(rows("UV", ""));
        rows.map(|row| row.replace(self.folder().to_str().unwrap(), "")).collect()
    }
}

fn new_folder(parent: &Path) -> TempDir {
    tempfile::Builder::new().prefix("longshore-test-").tempdir_in(parent).unwrap()
}
