//! The instructions behind the core's `Wfi` backend, on a Cortex-M3 or later.
//!
//! The core needs a compare-exchange, which the Cortex-M0, M0+ and M1 lack.

#![no_std]

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::compiler_fence;

use corogate_core::backend::{InterruptCalls, Pause, Wfi};
use cortex_m::{asm, interrupt};

/// The processor that the owner runs on.
pub struct Processor;

impl InterruptCalls for Processor {
    fn mask(&self) {
        interrupt::disable();
    }

    fn wait_for_interrupt(&self) {
        asm::dsb();
        asm::wfi();
        compiler_fence(SeqCst);
    }

    fn unmask(&self) {
        // SAFETY: the owner runs outside any critical section.
        unsafe { interrupt::enable() };
        // Without this, a pending handler may run only some instructions later.
        asm::isb();
    }
}

impl Pause for Processor {
    /// A handler always ends before the owner goes on, so no producer is ever left inside.
    fn pause(&self) {}
}

/// The doorbell.
pub static DOORBELL: Wfi<AtomicU32, Processor> = Wfi::new(AtomicU32::new(0), Processor);
