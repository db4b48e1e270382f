//! Starts workers as cores come free, and stops them at a limit.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use super::child::{Child, Event};
use super::limits::{Watch, own_memory};
use super::progress::Snapshot;
use super::worker::Request;
use super::{Job, Update};
use crate::cli::output::results::NOT_STARTED;

/// The longest time between two looks at the limits.
const TICK: Duration = Duration::from_millis(50);

pub(super) struct Supervisor<'a, J: Job> {
    jobs: &'a [J],
    threads: usize,
    updates: Sender<Update<J::Output>>,
    running: BTreeMap<usize, Child<J>>,
    /// The first job that has not been started.
    next: usize,
    ended: usize,
    ended_work: u64,
    violations: usize,
    /// What has ended the whole run.
    stop: Option<String>,
    /// Set once the default limit on memory has ended a job.
    memory_stop: Option<String>,
}

impl<'a, J: Job> Supervisor<'a, J> {
    pub fn new(jobs: &'a [J], threads: usize, updates: Sender<Update<J::Output>>) -> Self {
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
            memory_stop: None,
        }
    }

    /// Ends each job exactly once. Returns what cut the run short.
    pub fn run(mut self, watch: &Watch) -> Option<String> {
        let (events, received) = mpsc::channel();
        loop {
            self.keep_limits(watch);
            self.start_more(&events);
            if self.ended == self.jobs.len() {
                return self.stop.or(self.memory_stop);
            }
            let _ = self.updates.send(Update::Progress(self.snapshot()));
            if let Ok((index, event)) = received.recv_timeout(TICK) {
                self.handle(index, event);
            }
        }
    }

    fn keep_limits(&mut self, watch: &Watch) {
        self.running.values_mut().for_each(Child::kill_if_overdue);
        if self.stop.is_some() {
            return;
        }
        if let Some(why) = watch.exceeded(self.memory(), self.violations) {
            self.running.values_mut().for_each(|child| child.stop(&why));
            for index in std::mem::replace(&mut self.next, self.jobs.len())..self.jobs.len() {
                let reason = format!("{NOT_STARTED}: cut short by {why}");
                self.end(index, self.jobs[index].unfinished(reason, 0, 0.0));
            }
            self.stop = Some(why);
        } else if let Some(why) = watch.over_default_memory(self.memory()) {
            self.stop_largest(why);
        }
    }

    /// One search that is too large is no reason to give up the others.
    fn stop_largest(&mut self, why: String) {
        if self.running.values().any(Child::is_stopping) {
            return;
        }
        if let Some(largest) = self.running.values_mut().max_by_key(|child| child.memory) {
            largest.stop(&why);
            self.memory_stop = Some(why);
        }
    }

    fn start_more(&mut self, events: &Sender<(usize, Event<J::Output>)>) {
        while let Some(job) = self.jobs.get(self.next) {
            let (index, threads) = (self.next, job.threads(self.jobs, self.threads));
            let busy: usize = self.running.values().map(|child| child.threads).sum();
            if busy + threads > self.threads {
                return;
            }
            self.next += 1;
            let request = Request { job: job.clone(), threads };
            match Child::spawn(&request, index, events.clone()) {
                Ok(child) => drop(self.running.insert(index, child)),
                Err(cause) => {
                    self.end(index, job.unfinished(format!("no worker process: {cause}"), 0, 0.0))
                }
            }
        }
    }

    fn handle(&mut self, index: usize, event: Event<J::Output>) {
        let Some(mut child) = self.running.remove(&index) else { return };
        match event {
            Event::Message(message) => {
                child.receive(message);
                self.running.insert(index, child);
            }
            Event::Closed(last_error) => {
                self.end(index, child.finish(&self.jobs[index], &last_error));
            }
        }
    }

    fn end(&mut self, index: usize, output: J::Output) {
        self.ended += 1;
        self.violations += usize::from(J::is_violation(&output));
        self.ended_work += J::work(&output);
        let _ = self.updates.send(Update::Ended(index, output));
    }

    fn memory(&self) -> u64 {
        own_memory() + self.running.values().map(|child| child.memory).sum::<u64>()
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot {
            ended: self.ended,
            violations: self.violations,
            work: self.ended_work + self.running.values().map(|child| child.work).sum::<u64>(),
            memory: self.memory(),
            current: self.running.keys().next().map(|index| self.jobs[*index].label()),
        }
    }
}
