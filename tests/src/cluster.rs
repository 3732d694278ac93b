//! Throwaway PostgreSQL servers on loopback.

use crate::keeper::Keeper;
use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

/// The superuser needs no password, so that the harness gets in whatever a test asks of other roles.
const SUPERUSER_ACCESS: &str = "local all postgres trust\nhost all postgres 127.0.0.1/32 trust\n";

/// A server with the superuser `postgres`. It is removed when it is dropped or this process ends.
pub struct Cluster {
    folder: PathBuf,
    port: u16,
    keeper: Keeper,
}

impl Cluster {
    /// The server for every test that leaves the server itself alone.
    pub fn shared() -> Arc<Self> {
        static SHARED: LazyLock<Arc<Cluster>> = LazyLock::new(Cluster::private);
        SHARED.clone()
    }

    /// A server of the caller's own, to crash or to configure.
    pub fn private() -> Arc<Self> {
        // A copy costs far less than `initdb`. All copies have the same system identifier.
        static TEMPLATE: LazyLock<Cluster> = LazyLock::new(|| {
            Cluster::made_by(
                r#""$BIN/initdb" -D data -U postgres -A trust -E UTF8 --no-locale --no-sync"#,
            )
        });
        Self::made_by(&format!("cp -Rp '{}/data' data", TEMPLATE.folder.display())).started()
    }

    /// A hot standby that follows this server.
    pub fn standby(&self) -> Arc<Self> {
        let primary = format!("-h '{}' -p {} -U postgres", self.folder.display(), self.port);
        Self::made_by(&format!(r#""$BIN/pg_basebackup" {primary} -D data -R -c fast --no-sync"#))
            .started()
    }

    /// Returns once this standby takes writes.
    pub fn promote(&self) {
        self.must(r#""$BIN/pg_ctl" promote -D data"#);
    }

    /// A server that has not been started. `command` makes the data directory.
    fn made_by(command: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("longshore-pg-").tempdir().unwrap().keep();
        let keeper = Keeper::new(&folder, r#""$BIN/pg_ctl" stop -D data -m immediate"#, |shell| {
            shell.env("BIN", server_programs());
            // The server refuses to run as root.
            if folder.metadata().unwrap().uid() == 0 {
                let (user, group) = (postgres_id("-u"), postgres_id("-g"));
                chown(&folder, Some(user), Some(group)).unwrap();
                shell.uid(user).gid(group);
            }
        });
        let cluster = Self { folder, port: 0, keeper };
        cluster.must(command);
        cluster
    }

    fn started(mut self) -> Arc<Self> {
        self.append_settings(&format!(
            "listen_addresses = '127.0.0.1'\nunix_socket_directories = '{}'\n\
             timezone = 'UTC'\nfsync = off",
            self.folder.display()
        ));
        // Another process may take a free port before the server does.
        let started = (0..5).any(|_| {
            self.port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            self.keeper.obeys(&self.start_command())
        });
        assert!(started, "PostgreSQL did not start:\n{}", self.log());
        Arc::new(self)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn socket_folder(&self) -> &Path {
        &self.folder
    }

    /// Stops the server with no shutdown checkpoint, so that the next start runs recovery.
    pub fn crash(&self) {
        self.must(r#""$BIN/pg_ctl" stop -D data -m immediate"#);
    }

    /// Returns once the server takes connections, on the same port as before.
    pub fn start(&self) {
        self.must(&self.start_command());
    }

    /// Adds lines to `postgresql.conf`, and restarts.
    pub fn configure(&self, settings: &str) {
        self.append_settings(settings);
        self.restart();
    }

    /// Sets the `pg_hba.conf` lines for every role but the superuser, and restarts.
    pub fn authenticate(&self, rules: &str) {
        self.install("pg_hba.conf", format!("{SUPERUSER_ACCESS}{rules}\n"));
        self.restart();
    }

    /// Puts a file, such as a TLS key, into the data directory as the server's own.
    pub fn install(&self, name: &str, content: impl AsRef<[u8]>) {
        let (path, owner) = (self.folder.join("data").join(name), self.folder.metadata().unwrap());
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        chown(&path, Some(owner.uid()), Some(owner.gid())).unwrap();
    }

    /// Puts the tables that are created from now on under `folder`.
    pub fn keep_tables_in(&self, folder: &Path) {
        let (tables, port) = (folder.join("tables").display().to_string(), self.port);
        let create = format!("CREATE TABLESPACE apart LOCATION '{tables}'");
        let psql = format!(r#""$BIN/psql" -h "$FOLDER" -p {port} -U postgres"#);
        self.must(&format!(r#"mkdir '{tables}' && {psql} -c "{create}""#));
        self.configure("default_tablespace = 'apart'");
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.join("log")).unwrap_or_default()).into_owned()
    }

    fn restart(&self) {
        self.must(r#""$BIN/pg_ctl" stop -D data -m fast"#);
        self.start();
    }

    fn start_command(&self) -> String {
        format!(r#""$BIN/pg_ctl" start -D data -o "-p {}""#, self.port)
    }

    fn append_settings(&self, settings: &str) {
        let file = fs::File::options().append(true).open(self.folder.join("data/postgresql.conf"));
        writeln!(file.unwrap(), "{settings}").unwrap();
    }

    fn must(&self, command: &str) {
        assert!(self.keeper.obeys(command), "{command} failed:\n{}", self.log());
    }
}

/// A program of the installation that the servers run from, such as `psql`.
pub fn postgres_program(name: &str) -> PathBuf {
    server_programs().join(name)
}

/// The first installation on PATH, else the newest in Debian's place for them.
fn server_programs() -> PathBuf {
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut debian: Vec<_> = debian
        .filter_map(|entry| Some((entry.file_name().to_str()?.parse::<u32>().ok()?, entry.path())))
        .collect();
    debian.sort();
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .chain(debian.into_iter().rev().map(|(_, path)| path.join("bin")))
        .find_map(|folder| Some(folder.join("initdb").canonicalize().ok()?.parent()?.to_owned()))
        .expect("PostgreSQL's server is not installed; tests/run installs it")
}

fn postgres_id(which: &str) -> u32 {
    let output = Command::new("id").args([which, "postgres"]).output().unwrap();
    let id = String::from_utf8_lossy(&output.stdout).trim().parse();
    id.expect("as root, the tests need a user named postgres to run the server")
}
