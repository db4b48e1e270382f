//! Made-up traces, one for each shape of failure.

mod builder;
pub mod programs;

use builder::Builder;
use corogate_trace::{
    Cure, Engine, Location, Ordering, Starved, StepKind, Strengthening, Trace, Version1,
};

pub fn all() -> Vec<(&'static str, Trace)> {
    vec![
        ("lost-wake", lost_wake()),
        ("overwrite", overwrite()),
        ("doorbell-tail", doorbell_tail()),
        ("stale-read", stale_read()),
        ("starvation", starvation()),
        ("crowd", crowd(7)),
        ("messages", messages()),
        ("ring", programs::ring(0)),
        ("last-drop", programs::last_drop()),
        ("early-store", programs::early_store()),
        ("aba", programs::aba()),
        ("deadlock", programs::deadlock()),
        ("markup", with_every_text(MARKUP)),
    ]
}

pub const MARKUP: &str = "</script><img src=x><!-- &lt; \"a\"; #b %%{c}%% \x1b[31m\r\n\u{202e}世界";

fn executor(scenario: &str, producers: usize, fault: &str) -> Builder {
    let names: Vec<String> = (1..=producers).map(|n| format!("producer {n}")).collect();
    let threads: Vec<&str> = ["owner"].into_iter().chain(names.iter().map(|n| &**n)).collect();
    let mut b = Builder::new(scenario, "Producers notify while the owner works.", &threads);
    b.trace.parameters.producers = Some(producers);
    b.trace.fault = Some(fault.into());
    b.word("gate[1]", "Live+Bound gen=1").word("admission[1]", "pins=0 gen=1");
    b.word("wait.posted", "empty").word("wait[1]", "none gen=1");
    b.word("wait.value[1]", "0").word("wait.link[1]", "empty");
    b
}

impl Builder {
    fn gate(&mut self, flags: &str) -> &mut Self {
        self.load("gate[1]").exchange("gate[1]", &format!("Live+Bound{flags} gen=1"))
    }

    fn pins(&mut self, pins: usize) -> &mut Self {
        self.exchange("admission[1]", &format!("pins={pins} gen=1"))
    }

    fn post(&mut self) -> &mut Self {
        self.call("notify w1 e1").exchange("wait[1]", "Claimed gen=1").store("wait.value[1]", "7");
        self.load("wait.posted").store("wait.link[1]", "empty").exchange("wait.posted", "w1")
    }

    fn look_around(&mut self) -> &mut Self {
        self.load("gate[1]").load("admission[1]").load("wait.posted")
    }
}

/// The owner does not drain again after its acknowledge.
pub fn lost_wake() -> Trace {
    let mut b = executor("post-vs-sleep", 2, "no-recheck-after-ack");
    b.on(2).call("request e1").pins(1).gate("+Requested").pins(0).returns("published");
    b.on(0).call("prepare-sleep").look_around();
    b.on(1).post().gate("+Requested").returns("coalesced");
    b.on(0).gate("").gate("+IdleArmed").load("admission[1]").gate("+IdleArmed").returns("sleep");
    b.call("block").blocks("the doorbell");
    b.breaks("no-lost-wake", "the owner is blocked, but the notify of w1 has finished")
}

/// The owner stores IdleArmed over a request.
pub fn overwrite() -> Trace {
    let mut b = executor("post-vs-sleep", 1, "arm-overwrites-request");
    b.on(0).call("prepare-sleep").look_around().look_around();
    b.on(1).post().gate("+Requested").returns("published");
    b.on(0).store("gate[1]", "Live+Bound+IdleArmed gen=1").faulted();
    b.gate("+IdleArmed").returns("sleep").call("block").blocks("the doorbell");
    b.breaks("no-lost-wake", "the owner is blocked, but the notify of w1 has finished")
}

/// The doorbell is freed between a request and its ring.
pub fn doorbell_tail() -> Trace {
    let mut b = executor("producer-pinning", 1, "join-skips-doorbell-tail");
    b.on(0).call("prepare-sleep").look_around().gate("+IdleArmed").returns("sleep");
    b.on(1).call("request e1").pins(1).gate("+IdleArmed+Requested").pins(0).faulted();
    b.on(0)
        .call("wake")
        .gate("+Requested")
        .returns("")
        .call("poll")
        .look_around()
        .gate("")
        .returns("");
    b.call("close").gate("+Closed").load("admission[1]");
    b.event(StepKind::Note, "frees the doorbell").returns("complete");
    b.on(1).event(StepKind::Wake, "rings the doorbell");
    b.breaks("no-touch-after-release", "producer 1 rings a doorbell that was freed")
}

/// Under weak memory the owner does not see a post.
pub fn stale_read() -> Trace {
    let mut b = executor("idle-handshake", 1, "coalesce-only-loads");
    b.trace.engine = Engine::Loom;
    b.on(1).post().load("gate[1]").returns("coalesced");
    b.on(0).call("prepare-sleep").gate("+IdleArmed").load("wait.posted");
    b.last().before = Some(b.value("empty"));
    b.gate("+IdleArmed").returns("sleep").call("block").blocks("the doorbell");
    b.breaks("no-lost-wake", "the owner is blocked, but the notify of w1 has finished")
}

/// Requests keep the owner in its poll.
pub fn starvation() -> Trace {
    let mut b = executor("endless-requests", 1, "unbounded-settle");
    b.on(0).call("poll").look_around();
    b.trace.loop_start = Some(b.trace.steps.len());
    b.on(1).call("request e1").pins(1).gate("+Requested").pins(0).returns("published");
    b.on(0).gate("").load("wait.posted");
    b.trace.starved = vec![Starved::Thread(0)];
    b.breaks("owner-makes-progress", "the owner's poll never ends")
}

/// Many producers are inside at once.
pub fn crowd(producers: usize) -> Trace {
    let mut b = executor("request-vs-close", producers, "quiesce-ignores-pin");
    b.trace.engine = Engine::Shuttle;
    b.trace.seed = Some(u64::MAX);
    for producer in 1..=producers {
        b.on(producer).call("request e1").pins(producer);
    }
    b.on(0).call("close").gate("+Closed").load("admission[1]").faulted();
    b.on(producers).failed_exchange("gate[1]").pins(producers - 1).returns("closed");
    b.on(0).gate("+Closed+Quiesced").returns("complete");
    b.breaks("pin-holds-close", "e1 is quiesced while producers are inside")
}

/// An actor model delivers one message twice.
pub fn messages() -> Trace {
    let mut b = Builder::new("stale-destroy", "A destroy is answered late.", &["owner", "adapter"]);
    b.trace.engine = Engine::Actors;
    b.trace.scenario_text = Some("thread owner\n\tdestroyed f1\n".into());
    b.on(0).call("next").event(StepKind::Note, "").returns("destroy f1");
    b.event(StepKind::Send, "destroy f1").last().peer = Some(1);
    b.on(1).event(StepKind::Deliver, "destroy f1").event(StepKind::Note, "destroys frame f1");
    b.event(StepKind::Choice, "the platform repeats the message");
    b.event(StepKind::Deliver, "destroy f1").event(StepKind::Note, "destroys frame f1");
    b.breaks("destroy-once", "frame f1 is destroyed twice")
}

/// A trace with `text` in every field that holds any.
pub fn with_every_text(text: &str) -> Trace {
    let mut b = Builder::new(text, text, &[text, text]);
    let some = || Some(text.to_owned());
    (b.trace.fault, b.trace.scenario_text) = (some(), some());
    b.trace.version_1 = Some(Version1 { possibly_spurious: some() });
    b.trace.parameters.other.insert(text.into(), text.into());
    b.word(text, text).word(text, text).on(0).call(text).load(text);
    b.on(1).call(text).update(text, text, &format!("new {text}")).returns(text);
    b.on(0).event(StepKind::Note, text).blocks(text);
    let mut trace = b.breaks(text, text);
    trace.steps.iter_mut().flat_map(|step| &mut step.location).for_each(|at| at.file = text.into());
    let location = Location { file: text.into(), line: 40 };
    trace.failed_at = Some(location.clone());
    trace.starved = vec![Starved::Task(text.into())];
    let (from, to) = (Ordering::Acquire, Ordering::SeqCst);
    let change = Strengthening { location, operation: text.into(), from, to };
    trace.cure = Some(Cure::Strengthen(vec![change]));
    trace.embed_sources(|_| Some(format!("{text}\n").repeat(200)));
    trace
}
