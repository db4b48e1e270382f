//! The program on a bare Cortex-M3. The owner sleeps in WFI, and its producers are handlers.
//!
//! Any interrupt ends a WFI, so the ring matters only for one that comes just before it. The timer
//! fires once, so that nothing hides the loss of such a ring.

#![no_std]
#![no_main]

use cortex_m::peripheral::syst::SystClkSource;
use cortex_m::peripheral::{SCB, SYST};
use cortex_m::{Peripherals, asm};
use cortex_m_rt::{entry, exception};
use cortex_m_semihosting::{debug, hprintln};
use panic_semihosting as _;
use port_cortex_m::DOORBELL;
use port_program::{Port, Program, When, produce};

/// A millisecond at the board's 25 MHz.
const DELAY: u32 = 25_000;

fn timer() -> SYST {
    // SAFETY: the owner touches the timer only while it is off, and its handler only while it is on.
    unsafe { Peripherals::steal() }.SYST
}

fn start_producer(when: When) {
    hprintln!("asleep");
    match when {
        When::BeforeBlock => {
            SCB::set_pendsv();
            asm::dsb();
            asm::isb();
        }
        When::WhileBlocked => {
            let mut timer = timer();
            timer.set_clock_source(SystClkSource::Core);
            timer.set_reload(DELAY);
            timer.clear_current();
            timer.enable_interrupt();
            timer.enable_counter();
        }
    }
}

#[exception]
fn PendSV() {
    produce(&DOORBELL);
}

#[exception]
fn SysTick() {
    timer().disable_counter();
    produce(&DOORBELL);
}

#[entry]
fn main() -> ! {
    Program::start().run(&Port { backend: &DOORBELL, start_producer });
    hprintln!("closed");
    debug::exit(debug::EXIT_SUCCESS);
    unreachable!("the emulator has exited");
}
