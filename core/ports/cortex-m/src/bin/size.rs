//! Links what a runtime uses of the core, and nothing else, so that its size can be read. It is
//! never run. `black_box` stands for the runtime's own code, and keeps every path alive.

#![no_std]
#![no_main]

use core::hint::black_box;
use core::mem::MaybeUninit;

use corogate_core::{Adapter, Context, Dispatcher, Executor, Frame, Notifier, Policy, Resumed};
use port_cortex_m::DOORBELL;
use port_program::{TABLES, Tables};

struct Opaque;

impl Adapter<Tables> for Opaque {
    fn is_done(&mut self, frame: Frame) -> bool {
        black_box(frame) == Frame(0)
    }

    fn resume(&mut self, frame: Frame, context: &mut Context<'_, Tables>) -> Resumed {
        let (task, wait) = black_box(Default::default());
        let _ = black_box(context.spawn(frame));
        let _ = black_box(context.wake_handle(task));
        let _ = black_box(context.wake_task(task));
        let _ = black_box(context.wait_open());
        let _ = black_box(context.wait_close(wait));
        let _ = black_box(context.wait_quiesce(wait));
        let _ = black_box(context.wait_finish(wait));
        black_box(context.should_yield());
        black_box(Resumed::Yield)
    }

    fn destroy(&mut self, frame: Frame, _: &mut Context<'_, Tables>) {
        black_box(frame);
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // Static, so that it counts as RAM. `entry` turns it into a unique reference.
    static mut DISPATCHER: MaybeUninit<Dispatcher<Tables>> = MaybeUninit::uninit();

    let dispatcher = black_box(DISPATCHER.write(Dispatcher::new(Executor::new(TABLES, ()))));
    loop {
        dispatcher.set_policy(black_box(Policy::LAST_TASK));
        let notifier = Notifier::new(TABLES, &DOORBELL, dispatcher.start().unwrap_or_default());
        black_box(notifier.notify(black_box(Default::default()), black_box(0)));
        black_box(notifier.wake(black_box(Default::default())));
        let _ = black_box(dispatcher.run(&mut Opaque, &DOORBELL));
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    cortex_m::asm::udf()
}
