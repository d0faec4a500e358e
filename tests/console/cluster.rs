//! A PostgreSQL server of a test's own, which it may crash.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, process::Command};

use tempfile::TempDir;

pub struct Cluster {
    folder: TempDir,
    /// Further flags of the server.
    options: String,
}

impl Cluster {
    /// It listens only on a socket in its folder, so no other test can take its port while it is down.
    pub fn create() -> Self {
        let folder = tempfile::Builder::new().prefix("toolward-pg-").tempdir_in("/tmp").unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        // What is acknowledged must survive even on a server that is set up to lose its last commits.
        let options = format!("-h '' -k {} -c synchronous_commit=off", folder.path().display());
        let cluster = Self { folder, options };
        cluster
            .run("initdb", &["-D", "data", "-U", "toolward", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]);
        cluster.start();
        cluster
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://toolward@/{database}?host={}", self.folder.path().display())
    }

    pub fn execute(&self, sql: &str) {
        self.run("psql", &[&self.url("postgres"), "-c", sql]);
    }

    /// Restarts it with a certificate for localhost. Returns its port there, and the file of the certificate's CA.
    pub fn offer_tls(&mut self) -> (u16, String) {
        let new = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2";
        let leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost";
        for args in [
            format!("{new} -subj /CN=authority -keyout ca.key -out ca.pem"),
            format!("{new} -subj /CN=server -keyout data/server.key -out data/server.crt {leaf}"),
        ] {
            self.run("openssl", &args.split(' ').collect::<Vec<_>>());
        }
        self.crash();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        self.options += &format!(" -h 127.0.0.1 -p {port} -c ssl=on");
        self.start();
        (port, self.folder.path().join("ca.pem").display().to_string())
    }

    /// After `offer_tls`, lets in only a client with a certificate. Returns the options that name one.
    pub fn demand_certificate(&mut self) -> String {
        let new = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2 -subj /CN=toolward";
        let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -keyout client.key -out client.pem";
        self.run("openssl", &format!("{new} {signed}").split(' ').collect::<Vec<_>>());
        fs::write(self.folder.path().join("data/pg_hba.conf"), "hostssl all all all cert").unwrap();
        self.crash();
        self.options += " -c ssl_ca_file=../ca.pem";
        self.start();
        format!("sslcert={0}/client.pem&sslkey={0}/client.key", self.folder.path().display())
    }

    pub fn start(&self) {
        self.run("pg_ctl", &["start", "-D", "data", "-l", "log", "-t", "120", "-o", &self.options]);
    }

    /// Stops it with no checkpoint, so that its next start is a crash recovery.
    pub fn crash(&self) {
        self.run("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]);
    }

    /// PostgreSQL refuses to run as root.
    fn command(&self, program: &str) -> Command {
        let is_root = rustix::process::geteuid().is_root();
        let mut command = Command::new(if is_root { "runuser" } else { program });
        command
            .args(if is_root { vec!["-u", "postgres", "--", program] } else { Vec::new() })
            .current_dir(&self.folder);
        command
    }

    #[track_caller]
    fn run(&self, program: &str, args: &[&str]) {
        let output = self.command(program).args(args).output().expect("PostgreSQL's programs should be on PATH");
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output();
    }
}
