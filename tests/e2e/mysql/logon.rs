//! Reaching the server, and what it is not given.

use super::with_table;
use longshore_tests::{Listener, MysqlServer, Outcome, Site};
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

fn import(site: &Site, url: &str) -> Outcome {
    site.write("in.csv", format!("id\n{}\n", fastrand::u32(..1 << 30)));
    site.command(&["import", "in.csv", "--into", url, "--table", "t"]).finish()
}

#[test]
fn a_password_comes_from_the_url_or_the_environment_and_is_never_shown() {
    let site = with_table("id integer PRIMARY KEY");
    let name = site.db.name();
    site.db.exec(&format!(
        "CREATE USER {name}@'127.0.0.1' IDENTIFIED BY 'open/sesame';
         GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, CREATE TEMPORARY TABLES
             ON {name}.* TO {name}@'127.0.0.1'"
    ));
    let url = |password: &str| {
        site.db.url().replace("mysql://root", &format!("mariadb://{name}{password}"))
    };

    assert!(!import(&site, &url(":shut-sesame")).exits(8).says("Access denied").mentions("sesame"));
    import(&site, &url("")).exits(8).says("MYSQL_PWD");
    assert!(!import(&site, &url(":open%2Fsesame")).exits(0).mentions("sesame"));
    site.write("in.csv", "id\n-1\n");
    let bare = site.command(&["import", "in.csv", "--into", &url(""), "--table", "t"]);
    bare.env("MYSQL_PWD", "open/sesame").finish().exits(0);

    assert_eq!(site.db.count("t"), 2);
}

#[test]
fn each_ssl_mode_checks_what_it_says() {
    let keys = tempfile::tempdir().unwrap();
    let certify = |name: &str, how: &str| {
        let script = format!(
            "openssl req -config /dev/null -x509 -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 \
             -nodes -subj /CN={name} -keyout {name}.key -out {name}.crt {how}"
        );
        let made =
            std::process::Command::new("sh").args(["-c", &script]).current_dir(&keys).output();
        assert!(made.unwrap().status.success());
    };
    let for_host = |host| format!("-CA ca.crt -CAkey ca.key -addext subjectAltName={host}");
    for authority in ["ca", "other"] {
        certify(authority, "-addext basicConstraints=critical,CA:TRUE");
    }
    certify("server", &for_host("DNS:elsewhere.invalid"));
    let at = keys.path().display();
    let server =
        MysqlServer::private(&format!("--ssl-cert={at}/server.crt --ssl-key={at}/server.key"));
    let site = Site::on_mysql(&server);
    site.db.exec(
        "CREATE TABLE t (id integer PRIMARY KEY);
         CREATE USER secure@'127.0.0.1' REQUIRE SSL; GRANT ALL ON *.* TO secure@'127.0.0.1'",
    );
    let with = |query: String| {
        import(&site, &format!("{}?{query}", site.db.url().replace("root@", "secure@")))
    };

    with(String::new()).exits(0);
    with("ssl-mode=REQUIRED".into()).exits(0);
    with("ssl-mode=DISABLED".into()).exits(8).says("Access denied");
    with(format!("ssl-mode=VERIFY_CA&ssl-ca={at}/ca.crt")).exits(0);
    with(format!("ssl-mode=VERIFY_CA&ssl-ca={at}/other.crt")).exits(8).says("TLS handshake failed");
    with("ssl-mode=VERIFY_IDENTITY".into()).exits(8).says("ssl-ca=FILE");
    with(format!("ssl-ca={at}/ca.crt")).exits(8).says("not valid for name");
    certify("server", &for_host("IP:127.0.0.1"));
    site.db.exec("FLUSH LOGS");
    server.crash();
    server.start();
    with(format!("ssl-ca={at}/ca.crt")).exits(0);
    import(
        &site,
        &format!("mysql://root@/{}?socket={}", site.db.name(), server.socket().display()),
    )
    .exits(0);
}

/// Stands before the server, and answers the first statement that has `words` by asking for `secret.txt`.
/// Returns also all that the client sends.
fn greedy(site: &Site, words: &'static str) -> (Listener, Arc<Mutex<Vec<u8>>>) {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let shared = heard.clone();
    let listener = Listener::before(&site.db, move |client, server| {
        let is_due = AtomicBool::new(false);
        let pump = |mut from: &TcpStream, mut to: &TcpStream, pass: &dyn Fn(&[u8]) -> Vec<u8>| {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                _ = to.write_all(&pass(&buffer[..length]));
            }
            _ = to.shutdown(Shutdown::Both);
        };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                pump(server, client, &|answer| match is_due.swap(false, SeqCst) {
                    true => b"\x0b\0\0\x01\xfbsecret.txt".to_vec(),
                    false => answer.to_vec(),
                });
            });
            pump(client, server, &|request| {
                let has = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(words);
                let mut heard = shared.lock().unwrap();
                is_due.store(has(request) && !has(&heard), SeqCst);
                heard.extend(request);
                request.to_vec()
            });
        });
    });
    (listener, heard)
}

#[test]
fn the_server_never_gets_a_file_that_it_asks_for() {
    let site = Site::on_mysql(&MysqlServer::private("--local-infile=ON"));
    site.db.exec("CREATE TABLE t (id integer PRIMARY KEY)");
    site.write("secret.txt", "31337\n");
    // The last comes after a LOAD DATA. It costs the connection, and the load is tried again.
    for (id, words, status) in
        [(1, "SET NAMES", 8), (2, "LOAD DATA", 0), (3, "RELEASE SAVEPOINT", 0)]
    {
        let (listener, heard) = greedy(&site, words);
        site.write("in.csv", format!("id\n{id}\n"));

        let outcome =
            site.command(&["import", "in.csv", "--into", listener.url(), "--table", "t"]).finish();

        assert!(outcome.exits(status).mentions("never hands over") || status == 0);
        let heard = String::from_utf8_lossy(&heard.lock().unwrap()).into_owned();
        assert!(heard.contains(words) && !heard.contains("31337\n"), "{words}");
    }
    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["2", "3"]);
}
