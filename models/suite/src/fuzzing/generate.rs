//! From bytes to a scenario file.
//!
//! Calls picked one by one almost never get through a handshake or a close. So the owner gets
//! phrases of the protocol, out of which a call is now and then dropped, and between which stray
//! calls fall. Results depend on the schedule, so any of these may turn out to be out of turn.

use corogate_seq::fuzz::Choices;

const HEADING: &str = "# A generated race.\nmay-stay-asleep\nlinearizable\n";

/// In phrases, `E`, `W`, `K`, `T` and `F` stand for one name each, and `V` for a new value.
const RAW_SETUP: [&str; 6] =
    ["arm-idle E", "request E", "post W V", "seal E", "bind E", "bind E; post W V; poll"];
const RAW_OWNER: [&str; 12] = [
    "arm-idle E; commit-sleep E; block; leave-idle E; acknowledge E",
    "arm-idle E; leave-idle E; acknowledge E; seal E; quiesce E; retire E",
    "leave-idle E; acknowledge E; seal E; quiesce E; join E; quiesce E; retire E",
    "seal E; quiesce E; retire E; register; bind E",
    "acknowledge E; observe E; acknowledge E",
    "acknowledge E; bind E; poll; observe E; wait-outcome W",
    "poll; observe E; wait-outcome W",
    "wait-close W; wait-quiesce W; wait-take W; wait-retire W; wait-open",
    "wait-close W; poll; wait-close W; wait-quiesce W; wait-take W; wait-retire W",
    "next; wait-take W; can-release",
    "wait-open; wait-close W; wait-outcome W",
    "wait-abandon W; poll; take-abandoned; wait-open",
];
const DRIVER_SETUP: [&str; 5] = [
    "run-ready",
    "run-ready; prepare-sleep",
    "next; checked F not-done",
    "notify W E V",
    "request E",
];
const DRIVER_OWNER: [&str; 15] = [
    "prepare-sleep; block; wake",
    "prepare-sleep; wake",
    "wake; run-ready",
    "run-ready; destroyed F",
    "next; resumed F return; checked F not-done; resumed F yield",
    "wait-close W; wait-quiesce W; poll; wait-outcome W",
    "wake; begin-teardown; confirm-close; join; confirm-close",
    "begin-close; confirm-close; register; bind E",
    "run-ready; confirm-terminal; register; bind E",
    "wake-task T; waker T; spawn to yield",
    "cancel T; run-ready; wait-abandon W; take-abandoned",
    "keep-alive; run-ready; prepare-sleep; wake; is-stopping; end-keep-alive",
    "timer T; prepare-sleep; timeout; block; wake",
    "keep-alive; cancel T; run-ready; spawn to suspend; waker T; end-keep-alive",
    "poll; wait-take W; wait-close W; wait-quiesce W; wait-retire W; wait-open",
];
const PLANS: [&str; 8] = [
    "spawn to park W",
    "spawn",
    "spawn to park W then park W",
    "spawn to yield then park W",
    "spawn to suspend",
    "spawn to await then park W then panic V",
    "spawn to suspend then yield then suspend",
    "spawn to await then yield then return then park W",
];
/// The last two need a waker.
const PRODUCER: [&str; 11] = [
    "stop E",
    "request E",
    "notify W E V",
    "request E",
    "notify W E V",
    "post W V",
    "post W V; request E",
    "pin E; request E; unpin E",
    "pin E; observe E; unpin E",
    "notify-wake K E",
    "post-wake K",
];
/// An earlier life of a gate's slot and a wait's, which leaves old handles.
const EARLIER_LIFE: &str = "register; seal E; quiesce E; retire E; \
    wait-open; wait-close W; wait-quiesce W; wait-take W; wait-retire W";
/// Neither ever names anything.
const MADE_UP: [&str; 2] = ["0:0", "1:99"];

/// The letters of names, each with the call that creates one.
const KINDS: [(&str, &str); 5] =
    [("E", "register"), ("W", "wait-open"), ("K", "waker"), ("T", "spawn"), ("F", "spawn")];
const WAITS: usize = 1;
const WAKERS: usize = 2;
const TASKS: usize = 3;

struct Writer<'a> {
    choices: Choices<'a>,
    text: String,
    /// By kind: how many names exist at most, and the one that this phrase is about.
    counts: [u32; 5],
    subjects: [u32; 5],
    values: usize,
}

/// A scenario file, and the bytes that are left for its schedule.
pub(super) fn scenario(input: &[u8]) -> (String, &[u8]) {
    let (choices, text) = (Choices::new(input), HEADING.to_owned());
    let mut writer = Writer { choices, text, counts: [0; 5], subjects: [0; 5], values: 0 };
    let has_driver = writer.choices.below(2) == 1;
    writer.settings();
    writer.setup(has_driver);
    for producer in 1..=1 + writer.choices.below(3) {
        writer.producer(producer);
    }
    writer.owner(has_driver);
    (writer.text, writer.choices.rest())
}

impl Writer<'_> {
    fn settings(&mut self) {
        for setting in ["word-bits 32\n", "generation-bits 2\n"] {
            if self.choices.one_in(4) {
                self.text += setting;
            }
        }
    }

    /// No call here that creates a name is refused, so the producers can use them all.
    fn setup(&mut self, has_driver: bool) {
        if self.choices.one_in(4) {
            self.phrase(EARLIER_LIFE, "", false);
        }
        self.phrase(if has_driver { "register; bind E" } else { "register" }, "", false);
        let extra = ["wait-open", "wait-open", "wait-open; wait-open", "wait-open; register"];
        let extra = self.choices.pick(&extra[..if has_driver { 3 } else { 4 }]);
        self.phrase(extra, "", false);
        for _ in 0..if has_driver { 1 + self.choices.below(2) } else { 0 } {
            let plan = self.choices.pick(&PLANS);
            self.phrase(plan, "", false);
            if plan.contains("suspend") {
                self.subjects[TASKS] = self.counts[TASKS];
                self.call("waker T", "");
            }
        }
        for _ in 0..self.choices.below(3) {
            let phrase = self.choices.pick(if has_driver { &DRIVER_SETUP } else { &RAW_SETUP });
            self.phrase(phrase, "", false);
        }
    }

    fn producer(&mut self, number: u32) {
        self.text += &format!("thread p{number}\n");
        let usable = PRODUCER.len() - if self.counts[WAKERS] == 0 { 2 } else { 0 };
        for _ in 0..=self.choices.below(2) {
            let phrase = self.choices.pick(&PRODUCER[..usable]);
            if self.choices.one_in(24) {
                let handle = self.choices.pick(&MADE_UP);
                self.phrase(&phrase.replace(['E', 'W'], handle), "  ", false);
            } else {
                self.phrase(phrase, "  ", false);
            }
        }
    }

    fn owner(&mut self, has_driver: bool) {
        self.text += "thread owner\n";
        let phrases: &[_] = if has_driver { &DRIVER_OWNER } else { &RAW_OWNER };
        for _ in 0..self.choices.below(3) + u32::from(!has_driver) {
            let phrase = self.choices.pick(phrases);
            self.phrase(phrase, "  ", true);
            if self.choices.one_in(4) {
                let others: &[_] =
                    if has_driver && self.choices.one_in(2) { &RAW_OWNER } else { phrases };
                let calls: Vec<_> = self.choices.pick(others).split("; ").collect();
                let stray = self.choices.pick(&calls);
                self.phrase(stray, "  ", false);
            }
        }
        if has_driver {
            self.call("run", "  ");
        }
        if self.choices.one_in(3) {
            for wait in 1..=self.counts[WAITS] {
                self.subjects[WAITS] = wait;
                let calls = ["wait-close W", "wait-quiesce W", "wait-take W", "wait-retire W"];
                calls.into_iter().for_each(|call| self.call(call, "  "));
            }
            self.call("free-tables", "  ");
        } else {
            // What the race left behind has to fit the spec too.
            self.text += "finally\n";
            self.phrase("observe E; poll; wait-outcome W; wait-close W", "  ", false);
        }
    }

    /// Writes calls that are all about the same things, mostly the newest.
    fn phrase(&mut self, phrase: &str, indent: &str, has_gaps: bool) {
        for kind in 0..KINDS.len() {
            let count = self.counts[kind];
            let is_any = count > 1 && self.choices.one_in(3);
            self.subjects[kind] = if is_any { 1 + self.choices.below(count) } else { count };
        }
        for (index, call) in phrase.split("; ").enumerate() {
            if !(has_gaps && index > 0 && self.choices.one_in(12)) {
                self.call(call, indent);
            }
        }
    }

    fn call(&mut self, call: &str, indent: &str) {
        let words = call.split(' ').map(|word| match KINDS.iter().position(|it| it.0 == word) {
            Some(kind) => format!("{}{}", word.to_lowercase(), self.subjects[kind]),
            None if word == "V" => {
                self.values += 1;
                self.values.to_string()
            }
            None => word.to_owned(),
        });
        let words: Vec<_> = words.collect();
        self.text += &format!("{indent}{}\n", words.join(" "));
        for kind in (0..KINDS.len()).filter(|kind| KINDS[*kind].1 == words[0]) {
            self.counts[kind] += 1;
            self.subjects[kind] = self.counts[kind];
        }
    }
}
