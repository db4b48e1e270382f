//! The backend check passes right backends, and catches a wrong one for each modelled primitive.

use corogate::Ordering::*;
use corogate::platform::{self, DescriptorCalls, Errno, EventCalls, FutexCalls, InterruptCalls};
use corogate::{AtomicBool, AtomicU32, Check, Replay, Verdict, spin_until};
use corogate_core::Backend;
use corogate_core::backend::Progress::{self, Later, Now};
use corogate_core::backend::{Descriptor, Event, Hosted, SystemError, Wfi};

use crate::{expect, expect_violation};

type Call<T> = Box<dyn Fn() -> T + Send + Sync>;

/// A backend of closures.
struct Made {
    ring: Call<()>,
    wait: Call<Result<Progress, SystemError>>,
    join: Call<Progress>,
    pause: Call<()>,
}

fn made(ring: impl Fn() + Send + Sync + 'static, wait: impl Fn() + Send + Sync + 'static) -> Made {
    let wait = Box::new(move || {
        wait();
        Ok(Now)
    });
    Made { ring: Box::new(ring), wait, join: Box::new(|| Now), pause: Box::new(|| {}) }
}

impl Backend for Made {
    fn ring(&self) {
        (self.ring)();
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        (self.wait)()
    }

    fn join(&self) -> Progress {
        (self.join)()
    }

    fn pause(&self) -> Progress {
        (self.pause)();
        Now
    }
}

fn flag() -> AtomicU32 {
    AtomicU32::new("flag", 0)
}

/// A right backend, and its event.
fn on_event() -> (Made, platform::Event) {
    let event = platform::Event::sticky();
    (made(move || event.signal(), move || event.wait()), event)
}

/// A right backend, and its descriptor.
fn on_counter() -> (Made, platform::Descriptor) {
    let counter = platform::Descriptor::counter();
    let ring = move || spin_until(|| counter.write() != Err(Errno::Interrupted));
    (made(ring, move || _ = counter.poll().and_then(|()| counter.read())), counter)
}

#[test]
fn the_backends_of_the_core_hold_on_the_other_primitives() {
    let wfi = Check::interrupt_backend("wfi", |interrupts| Wfi::new(flag(), interrupts));
    expect(&wfi.also(crate::ENGINES[1]), Verdict::Holds, "loom: bounded");
    let checks = [
        Check::backend("pipe", || Descriptor::blocking(platform::Descriptor::pipe(2))),
        Check::backend("park", || Event::new(flag(), platform::Event::sticky())),
        Check::hosted_backend("level-triggered", || {
            let counter = platform::Descriptor::counter();
            (Descriptor::hosted(counter), move || _ = counter.poll())
        }),
    ];
    for check in checks {
        expect(&check, Verdict::Holds, "");
    }
}

#[test]
fn the_bases_of_the_wrong_backends_hold() {
    let spinning = || {
        let flag = flag();
        made(move || _ = flag.swap(1, Release), move || spin_until(|| flag.swap(0, Acquire) == 1))
    };
    for make in [|| on_event().0, || on_counter().0, spinning] {
        expect(&Check::backend("base", make), Verdict::Holds, "");
    }
}

#[test]
fn a_futex_woken_before_its_word_is_set_loses_a_wake() {
    let check = Check::backend("wake-first", || {
        let word = flag();
        let futex = platform::Futex::on(word);
        let ring = move || {
            futex.wake(&word);
            word.swap(1, Release);
        };
        made(ring, move || {
            futex.wait(&word, 0).unwrap();
            word.swap(0, Acquire);
        })
    });
    let report = expect_violation(&check, "no-lost-wake", "blocked on the futex");
    assert!(matches!(check.replay(report.trace().unwrap()), Replay::StillFails { .. }));
}

#[test]
fn a_ring_that_skips_the_system_call_loses_a_wake_only_under_weak_memory() {
    let check = Check::backend("skip-if-awake", || {
        let (flag, asleep) = (flag(), AtomicBool::new("asleep", false));
        let event = platform::Event::sticky();
        let ring = move || {
            flag.store(1, Release);
            if asleep.load(Acquire) {
                event.signal();
            }
        };
        made(ring, move || {
            asleep.store(true, Release);
            if flag.load(Acquire) == 0 {
                event.wait();
            }
            asleep.store(false, Release);
            flag.swap(0, Acquire);
        })
    });
    expect(&check.clone().memory(corogate::MemoryModel::Sc), Verdict::Holds, "");
    expect_violation(&check, "no-lost-wake", "stale");
}

#[test]
fn a_counter_drained_before_the_poll_loses_a_wake() {
    let check = Check::backend("drain-first", || {
        let (right, counter) = on_counter();
        made(right.ring, move || {
            let _ = counter.read();
            let _ = counter.poll();
        })
    });
    expect_violation(&check, "no-lost-wake", "blocked on the descriptor");
}

#[test]
fn a_write_that_is_not_retried_after_a_signal_loses_a_wake() {
    let check = Check::backend("no-retry", || {
        let (right, counter) = on_counter();
        Made { ring: Box::new(move || _ = counter.write()), ..right }
    });
    expect_violation(&check, "no-lost-wake", "EINTR");
}

#[test]
fn a_wait_may_not_take_eagain_for_a_failure() {
    let check = Check::backend("eagain", || {
        let (right, counter) = on_counter();
        let wait = move || match counter.poll().and_then(|()| counter.read()) {
            Err(Errno::WouldBlock) => Err(SystemError(11)),
            _ => Ok(Now),
        };
        Made { wait: Box::new(wait), ..right }
    });
    expect_violation(&check, "wait-never-gives-up", "code 11");
}

#[test]
fn a_descriptor_closed_in_the_join_meets_the_tail_of_a_ring() {
    let check = Check::backend("early-close", || {
        let (right, counter) = on_counter();
        let join = move || {
            counter.close();
            Now
        };
        Made { join: Box::new(join), ..right }
    });
    expect_violation(&check, "no-touch-after-release", "`write` is called on a closed descriptor");
}

#[test]
fn an_edge_alone_keeps_no_ring() {
    let check = Check::backend("bare-edge", || {
        let edge = platform::Event::edge();
        made(move || edge.signal(), move || edge.wait())
    });
    expect_violation(&check, "no-lost-wake", "blocked on the event");
}

#[test]
fn a_look_before_the_mask_loses_an_interrupt() {
    let check = Check::interrupt_backend("late-mask", |interrupts| {
        let flag = flag();
        made(
            move || _ = flag.swap(1, Release),
            move || {
                if flag.swap(0, Acquire) == 0 {
                    interrupts.mask();
                    interrupts.wait_for_interrupt();
                    interrupts.unmask();
                }
            },
        )
    });
    expect_violation(&check, "no-lost-wake", "blocked on an interrupt");
}

#[test]
fn a_host_that_is_scheduled_only_once_misses_the_second_sleep() {
    let check = Check::hosted_backend("once", || {
        let (turn, scheduled) = (platform::Event::sticky(), AtomicBool::new("scheduled", false));
        let ring = move || {
            if !scheduled.swap(true, AcqRel) {
                turn.signal();
            }
        };
        (Hosted(ring), move || turn.wait())
    });
    expect_violation(&check, "no-lost-wake", "blocked on the event");
}

#[test]
fn a_backend_that_answers_later_needs_a_host() {
    expect(&Check::backend("hostless", || Hosted(|| {})), Verdict::Incomplete, "hosted_backend");
}

#[test]
fn a_wait_that_never_blocks_is_within_the_contract() {
    let check = Check::backend("busy", || {
        let flag = flag();
        made(move || flag.store(1, Release), || {})
    });
    expect(&check, Verdict::Holds, "");
}

#[test]
fn a_bare_loop_around_a_system_call_is_bounded() {
    let check = Check::backend("bare-retry", || {
        let (right, counter) = on_counter();
        Made {
            ring: Box::new(move || while counter.write() == Err(Errno::Interrupted) {}),
            ..right
        }
    });
    expect(&check.memory(corogate::MemoryModel::Sc), Verdict::Bounded, "spurious");
}

#[test]
fn a_ring_that_touches_no_model_is_vacuous() {
    expect(&Check::backend("idle", || made(|| {}, || {})), Verdict::Vacuous, "still under way");
}

#[test]
fn a_ring_may_not_wait_for_the_owner() {
    let check = Check::backend("rendezvous", || {
        let flag = flag();
        let ring = move || spin_until(|| flag.swap(1, AcqRel) == 0);
        made(ring, move || spin_until(|| flag.swap(0, AcqRel) == 1))
    });
    expect_violation(&check, "ring-never-blocks", "`ring` waits");
}

#[test]
fn a_pause_may_not_wait_for_a_ring() {
    let check = Check::backend("pause-on-doorbell", || {
        let (right, event) = on_event();
        Made { pause: Box::new(move || event.wait()), ..right }
    });
    expect_violation(&check, "join-ends", "`pause` must return without a ring");
}

#[test]
fn a_join_must_be_answered_in_the_end() {
    let check = Check::backend("never-joined", || {
        let gone = flag();
        let join = move || if gone.load(Acquire) == 1 { Now } else { Later };
        Made { join: Box::new(join), ..on_event().0 }
    });
    expect_violation(&check, "join-ends", "the backend's join");
}
