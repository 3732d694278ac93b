//! The service's main loop: start-up, signals, systemd, and stopping.

use super::config::Config;
use super::drop_directories::DropDirectories;
use super::http::Http;
use super::lock::locked;
use super::log::{Level, log};
use super::protocol::SOCKET;
use super::shared::{BEAT, Service};
use super::spool::own_spool;
use super::wake::Wake;
use longshore_engine::StateDir;
use longshore_file::folder::Folder;
use longshore_model::fault::{Fault, Result};
use longshore_model::state::Phase;
use sd_notify::NotifyState;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use std::fs::{DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// How long jobs get to checkpoint. One that takes longer is cut off, which it survives.
const STOPPING: Duration = Duration::from_secs(7);
const SWEEP: Duration = Duration::from_secs(3600);

/// The command line's part of the configuration.
pub struct Options {
    pub config: Option<PathBuf>,
    pub watch: Vec<PathBuf>,
    pub plugin_dirs: Vec<PathBuf>,
}

struct Daemon {
    service: Arc<Service>,
    options: Options,
    drops: DropDirectories,
    http: Http,
    wakes: Receiver<Wake>,
    /// The last status that systemd was told.
    status: String,
    next_sweep: Instant,
}

/// Runs until SIGTERM or Ctrl-C.
pub fn serve(state: &StateDir, options: Options) -> Result<()> {
    longshore_host::keeper::inherit()
        .map_err(|error| Fault::job(format!("cannot take over what systemd held: {error}")))?;
    let (wake, wakes) = mpsc::channel();
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])
        .map_err(|error| Fault::job(format!("cannot listen for signals: {error}")))?;
    let signalled = wake.clone();
    std::thread::spawn(move || {
        for signal in &mut signals {
            _ = signalled.send(if signal == SIGHUP { Wake::Reload } else { Wake::Stop });
        }
    });
    let config = options.config()?;
    let unusable = |error: io::Error| {
        Fault::job(format!("cannot use {}: {error}", state.path().display()))
            .advise("Check --state-dir and its permissions.")
    };
    let folder = occupy(state).map_err(unusable)?.ok_or_else(|| {
        Fault::job(format!("a service is running on {} already", state.path().display()))
            .advise("Stop it, or give this one another --state-dir.")
    })?;
    let service = Arc::new(Service {
        state: state.clone(),
        config: Mutex::new(config.into()),
        queue: Mutex::default(),
        claiming: Mutex::default(),
        wake: wake.clone(),
        beat: Mutex::new(Instant::now()),
        complaints: Default::default(),
    });
    let mut drops = DropDirectories::new(wake);
    drops.watch(&service, &service.config());
    service.recover(drops.spools())?;
    service.listen(&folder).map_err(unusable)?;
    let joiner = service.clone();
    let joiner =
        std::thread::Builder::new().name("joiner".into()).spawn(move || joiner.keep_joining());
    joiner.map_err(|error| Fault::job(format!("no thread: {error}")))?;
    let mut daemon = Daemon {
        service,
        options,
        drops,
        http: Http::default(),
        wakes,
        status: String::new(),
        next_sweep: Instant::now(),
    };
    daemon.http.configure(&daemon.service);
    daemon.tell(&[NotifyState::Ready]);
    log(Level::Info, format!("ready: {}", daemon.status));
    daemon.run();
    daemon.stop();
    _ = std::fs::remove_file(folder.entry(SOCKET));
    Ok(())
}

/// Makes the state directory and locks it. `None` if another service has it.
fn occupy(state: &StateDir) -> io::Result<Option<Folder>> {
    DirBuilder::new().recursive(true).mode(0o750).create(state.path())?;
    let folder = Folder::open(state.path())?;
    let submitted = folder.child_within(own_spool(state).file_name().unwrap_or_default(), 0o700)?;
    // The service's group may enter the state directory to reach the socket, but may not read
    // submitted jobs.
    submitted.as_file().set_permissions(Permissions::from_mode(0o700))?;
    match folder.as_file().try_lock() {
        Err(std::fs::TryLockError::WouldBlock) => Ok(None),
        locked => locked.map(|()| Some(folder)).map_err(io::Error::from),
    }
}

impl Options {
    fn config(&self) -> Result<Config> {
        let mut config = Config::read(self.config.as_deref())?;
        config = config.with_plugin_dirs(&self.plugin_dirs);
        for folder in &self.watch {
            let made = DirBuilder::new().recursive(true).mode(0o755).create(folder);
            config.watch.push(made.and_then(|()| Path::canonicalize(folder)).map_err(|error| {
                Fault::job(format!("cannot watch {}: {error}", folder.display()))
                    .advise("Correct --watch.")
            })?);
        }
        config.warnings().for_each(|warning| log(Level::Warning, warning));
        Ok(config)
    }
}

impl Daemon {
    fn run(&mut self) {
        let beat = sd_notify::watchdog_enabled().map_or(BEAT, |limit| BEAT.min(limit / 3));
        let mut next_beat = Instant::now();
        loop {
            self.drops.collect(&self.service);
            let now = Instant::now();
            self.service.dispatch();
            self.sweep_if_due();
            if now >= next_beat {
                (*locked(&self.service.beat), next_beat) = (now, now + beat);
                self.tell(&[NotifyState::Watchdog]);
                self.log_waits();
            } else {
                self.tell(&[]);
            }
            let due = self
                .service
                .queue()
                .next_due(now)
                .unwrap_or(next_beat)
                .min(next_beat)
                .min(self.drops.next_due());
            let first = self.wakes.recv_timeout(due.saturating_duration_since(Instant::now()));
            // The batch is bounded, so that a flood of events cannot keep the loop from the rest.
            for wake in
                first.into_iter().chain(self.wakes.try_iter().take(10_000)).collect::<Vec<_>>()
            {
                match wake {
                    Wake::Hint(hint) => self.drops.hear(hint),
                    Wake::Queue => {}
                    Wake::Reload => self.reload(),
                    Wake::Stop => return,
                }
            }
        }
    }

    /// Logs why running jobs are waiting. A job retries by itself for a while before the queue
    /// hears of its trouble.
    fn log_waits(&self) {
        for ticket in self.service.queue().tickets() {
            let Some(live) = ticket.control.as_ref().map(|it| it.live().clone()) else { continue };
            if let Some(why) = live.waiting.filter(|_| live.phase != Phase::Setup) {
                let why = self.service.loggable(ticket.job.as_str(), &why);
                self.service
                    .complaints
                    .make_at(Level::Warning, format!("{}: waiting: {why}", ticket.job));
            }
        }
    }

    fn sweep_if_due(&mut self) {
        if Instant::now() >= self.next_sweep {
            let service = self.service.clone();
            self.next_sweep = Instant::now() + SWEEP;
            _ = std::thread::Builder::new().name("sweep".into()).spawn(move || service.sweep());
        }
    }

    fn reload(&mut self) {
        let since = NotifyState::monotonic_usec_now().into_iter();
        self.tell(&[NotifyState::Reloading].into_iter().chain(since).collect::<Vec<_>>());
        match self.options.config() {
            Ok(config) => {
                self.drops.watch(&self.service, &config);
                *locked(&self.service.config) = config.into();
                self.http.configure(&self.service);
                self.drops.scan_soon();
                self.next_sweep = Instant::now();
                log(Level::Info, "the configuration is reloaded");
            }
            Err(fault) => log(Level::Error, format!("the configuration stays as it was: {fault}")),
        }
        self.tell(&[NotifyState::Ready]);
    }

    fn stop(&mut self) {
        self.tell(&[NotifyState::Stopping]);
        self.http.report_stopping();
        self.service.queue().stop();
        let deadline = Instant::now() + STOPPING;
        while self.service.queue().running() > 0 {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                return log(
                    Level::Warning,
                    "stopped without waiting longer for a job; it resumes at its last checkpoint",
                );
            };
            _ = self.wakes.recv_timeout(left);
        }
        log(Level::Info, "stopped");
    }

    /// Sends `news` to systemd, with the status if that has changed.
    fn tell(&mut self, news: &[NotifyState]) {
        let (running, all) = {
            let queue = self.service.queue();
            (queue.running(), queue.tickets().len())
        };
        let status = format!("{running} running, {} queued", all - running);
        let changed = (status != self.status).then_some(NotifyState::Status(&status));
        let message: Vec<_> = news.iter().cloned().chain(changed).collect();
        if !message.is_empty()
            && let Err(error) = sd_notify::notify(&message)
        {
            self.service.complaints.make(format!("cannot notify systemd: {error}"));
        }
        self.status = status;
    }
}
