//! The program on FreeRTOS. The owner sleeps on its task notification, which an interrupt and a
//! task of lower priority take turns to give.
//!
//! That task's ring switches to the owner at once. So it is still inside at the terminal close,
//! and the join ends only if the owner really gives up the processor.

#![no_std]
#![no_main]

use core::ffi::c_void;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use corogate_core::backend::{Event, EventCalls, Pause};
use cortex_m::interrupt::InterruptNumber;
use cortex_m::peripheral::NVIC;
use cortex_m::{Peripherals, asm};
use cortex_m_rt::{entry, exception};
use cortex_m_semihosting::{debug, hprintln};
use panic_semihosting as _;
use port_program::{Port, Program, When, produce};

/// The tasks' priorities, which `kernel/glue.c` also takes as their names.
const PRODUCER: u32 = 1;
const OWNER: u32 = 2;

/// `portMAX_DELAY`
const FOR_EVER: u32 = u32::MAX;

unsafe extern "C" {
    safe fn task_create(priority: u32, entry: extern "C" fn(*mut c_void) -> !);
    safe fn task_notify(priority: u32);
    safe fn task_wait(ticks: u32);
    safe fn driver_give();
    safe fn driver_take() -> u32;
    safe fn vTaskDelay(ticks: u32);
    safe fn vTaskStartScheduler() -> !;
}

#[unsafe(no_mangle)]
extern "C" fn kernel_assertion_failed(line: i32) {
    panic!("an assertion of the kernel failed, in line {line}");
}

/// The owner's task notification, a sticky event. It has an index of its own.
struct Notification;

static PAUSES: AtomicU32 = AtomicU32::new(0);

impl EventCalls for Notification {
    fn wait(&self) {
        task_wait(FOR_EVER);
    }

    fn wait_for(&self, timeout: Duration) {
        // A tick is a millisecond.
        let ticks = timeout.as_nanos().div_ceil(1_000_000);
        task_wait(ticks.min((FOR_EVER - 1).into()) as u32);
    }

    fn signal(&self) {
        task_notify(OWNER);
    }
}

impl Pause for Notification {
    /// A yield would never let a task of lower priority run.
    fn pause(&self) {
        PAUSES.fetch_add(1, Relaxed);
        vTaskDelay(1);
    }
}

static DOORBELL: Event<AtomicU32, Notification> = Event::new(AtomicU32::new(0), Notification);

/// The board's first interrupt, which only software raises here.
#[derive(Clone, Copy)]
struct Device;

// SAFETY: the number is always the same, and the board has that interrupt.
unsafe impl InterruptNumber for Device {
    fn number(self) -> u16 {
        0
    }
}

#[exception]
unsafe fn DefaultHandler(interrupt: i16) {
    assert_eq!(interrupt, Device.number().cast_signed());
    produce(&DOORBELL);
}

fn start_producer(when: When) {
    hprintln!("asleep");
    match when {
        When::BeforeBlock => {
            NVIC::pend(Device);
            asm::dsb();
            asm::isb();
        }
        When::WhileBlocked => task_notify(PRODUCER),
    }
}

extern "C" fn producer(_: *mut c_void) -> ! {
    loop {
        task_wait(FOR_EVER);
        produce(&DOORBELL);
    }
}

extern "C" fn owner(_: *mut c_void) -> ! {
    driver_give();
    Program::start().run(&Port { backend: &DOORBELL, start_producer });
    assert_eq!(driver_take(), 1, "the doorbell neither takes a driver's count nor leaves its own");
    assert_ne!(PAUSES.load(Relaxed), 0, "the join had to wait for the producer's ring to return");
    hprintln!("closed");
    debug::exit(debug::EXIT_SUCCESS);
    unreachable!("the emulator has exited");
}

#[entry]
fn main() -> ! {
    // SAFETY: nothing else runs yet, and this priority is low enough to call the kernel.
    unsafe {
        Peripherals::steal().NVIC.set_priority(Device, 0xc0);
        NVIC::unmask(Device);
    }
    task_create(PRODUCER, producer);
    task_create(OWNER, owner);
    vTaskStartScheduler()
}
