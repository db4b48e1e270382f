//! Starts workers as cores come free, and stops them at a limit.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use super::Update;
use super::child::{Child, Event};
use super::limits::{Watch, own_memory};
use super::progress::Snapshot;
use super::worker::Order;
use crate::cli::check::job::{Done, Job};
use crate::cli::results::Entry;
use crate::suite::Verdict;

/// The longest time between two looks at the limits.
const TICK: Duration = Duration::from_millis(50);
/// How long a worker has to hand in what it has found before it is killed.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct Supervisor<'a> {
    jobs: &'a [Job],
    threads: usize,
    updates: Sender<Update>,
    running: BTreeMap<usize, Child>,
    /// The first job that has not been started.
    next: usize,
    ended: usize,
    ended_work: u64,
    violations: usize,
    stop: Option<(String, Instant)>,
}

impl<'a> Supervisor<'a> {
    pub fn new(jobs: &'a [Job], threads: usize, updates: Sender<Update>) -> Self {
        let running = BTreeMap::new();
        Self {
            jobs,
            threads,
            updates,
            running,
            next: 0,
            ended: 0,
            ended_work: 0,
            violations: 0,
            stop: None,
        }
    }

    /// Ends each job exactly once. Returns what cut the run short.
    pub fn run(mut self, watch: &Watch) -> Option<String> {
        let (events, received) = mpsc::channel();
        loop {
            self.keep_limits(watch);
            self.start_more(&events);
            if self.ended == self.jobs.len() {
                return self.stop.map(|(why, _)| why);
            }
            let _ = self.updates.send(Update::Progress(self.snapshot()));
            if let Ok((index, event)) = received.recv_timeout(TICK) {
                self.handle(index, event);
            }
        }
    }

    fn keep_limits(&mut self, watch: &Watch) {
        match &self.stop {
            Some((_, since)) if since.elapsed() > GRACE => {
                self.running.values_mut().for_each(Child::kill);
            }
            Some(_) => {}
            None => {
                let Some(why) = watch.exceeded(self.memory(), self.violations) else { return };
                self.running.values_mut().for_each(|child| child.tell(&why));
                for index in std::mem::replace(&mut self.next, self.jobs.len())..self.jobs.len() {
                    let reason = format!("{}: cut short by {why}", Entry::NOT_STARTED);
                    self.end(index, self.jobs[index].incomplete(reason));
                }
                self.stop = Some((why, Instant::now()));
            }
        }
    }

    fn start_more(&mut self, events: &Sender<(usize, Event)>) {
        while let Some(job) = self.jobs.get(self.next) {
            let (index, threads) = (self.next, self.threads_for(job));
            let busy: usize = self.running.values().map(|child| child.threads).sum();
            if busy + threads > self.threads {
                return;
            }
            self.next += 1;
            let order = Order { work: job.work.clone(), blank: job.blank.clone(), threads };
            match Child::spawn(&order, index, events.clone()) {
                Ok(child) => drop(self.running.insert(index, child)),
                Err(cause) => {
                    self.end(index, job.incomplete(format!("no worker process: {cause}")))
                }
            }
        }
    }

    /// Many searches scale best with one core each. A few share out all the cores.
    fn threads_for(&self, job: &Job) -> usize {
        let peers = self.jobs.iter().filter(|other| other.blank.engine == job.blank.engine);
        if job.is_parallel() { usize::max(1, self.threads / peers.count()) } else { 1 }
    }

    fn handle(&mut self, index: usize, event: Event) {
        let Some(mut child) = self.running.remove(&index) else { return };
        match event {
            Event::Said(message) => {
                child.hear(message);
                self.running.insert(index, child);
            }
            Event::Closed(last_words) => {
                let stopped_by = self.stop.as_ref().map(|(why, _)| why.as_str());
                let done = child.finish(&self.jobs[index], &last_words, stopped_by);
                self.end(index, done);
            }
        }
    }

    fn end(&mut self, index: usize, done: Done) {
        self.ended += 1;
        self.violations += usize::from(done.report.verdict == Verdict::Violated);
        self.ended_work += done.report.states;
        let _ = self.updates.send(Update::Ended(index, Box::new(done)));
    }

    fn memory(&self) -> u64 {
        own_memory() + self.running.values().map(|child| child.memory).sum::<u64>()
    }

    fn snapshot(&self) -> Snapshot {
        let oldest = self.running.keys().next().map(|index| &self.jobs[*index].blank);
        Snapshot {
            ended: self.ended,
            violations: self.violations,
            work: self.ended_work + self.running.values().map(|child| child.work).sum::<u64>(),
            memory: self.memory(),
            current: oldest.map(|it| format!("{} on {}", it.scenario, it.engine)),
        }
    }
}
