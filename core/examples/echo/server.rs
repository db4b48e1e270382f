//! Each connection is one frame. It reads on the owner's thread, and has a worker write the answer.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, ErrorKind, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

use corogate_core::backend::{Descriptor, os::Fd};
use corogate_core::{Adapter, Context, Dispatcher, Executor, Exit, Fixed, Frame, Inbox, Notifier};
use corogate_core::{Profile, Registry, Resumed, Source, Status, TaskId, Tasks, WaitHandle};

use crate::epoll::{Epoll, receive};

type Sizes = Fixed<1, 512, 1024, 0>;
type Tables = (&'static Registry<Sizes>, &'static Inbox<Sizes>);
/// Bytes for a worker to write, and the wait that it then completes.
type Job = (Arc<TcpStream>, Vec<u8>, WaitHandle);

const WORKERS: usize = 4;

static REGISTRY: Registry<Sizes> = Registry::new();
static INBOX: Inbox<Sizes> = Inbox::new();
static NOTIFIER: OnceLock<Notifier<Tables, Arc<Descriptor<Fd>>>> = OnceLock::new();

/// The embedder's clock and timers.
#[derive(Default)]
struct Timers(BTreeSet<(Instant, TaskId)>);

impl Source for Timers {
    fn drain<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        while self.timeout() == Some(Duration::ZERO)
            && let Some((_, task)) = self.0.pop_first()
        {
            let _ = tasks.wake(task);
        }
    }

    fn timeout(&self) -> Option<Duration> {
        self.0.first().map(|(deadline, _)| deadline.saturating_duration_since(Instant::now()))
    }
}

struct Connection {
    stream: Arc<TcpStream>,
    task: TaskId,
    deadline: Instant,
    /// A worker is writing.
    job: Option<WaitHandle>,
    is_done: bool,
}

/// A frame is the number of its connection's descriptor.
struct Connections {
    open: HashMap<Frame, Connection>,
    jobs: mpsc::Sender<Job>,
    timeout: Duration,
}

impl Adapter<Tables, Timers> for Connections {
    fn is_done(&mut self, frame: Frame) -> bool {
        self.open[&frame].is_done
    }

    fn resume(&mut self, frame: Frame, context: &mut Context<'_, Tables, Timers>) -> Resumed {
        let this = self.open.get_mut(&frame).expect("the frame is live");
        context.source_mut().0.remove(&(this.deadline, this.task));
        if let Some(job) = this.job.take() {
            context.wait_finish(job).expect("the worker has posted");
            this.deadline = Instant::now() + self.timeout;
        }
        match receive(&this.stream) {
            Ok(bytes) if !bytes.is_empty() => {
                let job = context.wait_open().expect("there are more waits than tasks");
                self.jobs.send((this.stream.clone(), bytes, job)).expect("the workers run");
                Resumed::Park(*this.job.insert(job))
            }
            Err(error)
                if error.kind() == ErrorKind::WouldBlock && Instant::now() < this.deadline =>
            {
                context.source_mut().0.insert((this.deadline, this.task));
                Resumed::Suspend
            }
            _ => {
                this.is_done = true;
                Resumed::Return
            }
        }
    }

    fn destroy(&mut self, frame: Frame, context: &mut Context<'_, Tables, Timers>) {
        let this = self.open.remove(&frame).expect("the frame is live");
        if let Some(job) = this.job {
            context.wait_abandon(job).expect("the task is no longer parked");
        }
        // This also ends a worker's write. The last close takes the socket out of epoll.
        let _ = this.stream.shutdown(Shutdown::Both);
    }
}

/// Serves until SIGINT, and closes connections that are silent for `timeout`. Call it once.
pub fn serve(listener: &TcpListener, timeout: Duration) -> io::Result<Exit> {
    let doorbell = Arc::new(Descriptor::hosted(Fd::eventfd()?));
    let mut dispatcher = Dispatcher::new(Executor::new((&REGISTRY, &INBOX), Timers::default()));
    dispatcher.set_keep_alive(true);
    let gate = dispatcher.start().map_err(io::Error::other)?;
    let notifier =
        NOTIFIER.get_or_init(|| Notifier::new((&REGISTRY, &INBOX), doorbell.clone(), gate));
    extern "C" fn on_interrupt(_: libc::c_int) {
        let _ = NOTIFIER.get().map(Notifier::stop);
    }
    // SAFETY: a stop is safe in a signal handler.
    unsafe { libc::signal(libc::SIGINT, on_interrupt as *const () as libc::sighandler_t) };

    let epoll = Epoll::new()?;
    listener.set_nonblocking(true)?;
    epoll.watch(listener)?;
    epoll.watch(doorbell.calls())?;
    let (jobs, queue) = mpsc::channel::<Job>();
    let queue = Mutex::new(queue);
    let next_job = || queue.lock().ok()?.recv().ok();
    std::thread::scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| {
                while let Some((stream, bytes, job)) = next_job() {
                    let _ =
                        (&*stream).write_all(&bytes).map_err(|_| stream.shutdown(Shutdown::Both));
                    notifier.notify(job, bytes.len() as u64);
                }
            });
        }
        // Dropping it ends the workers.
        let mut connections = Connections { open: HashMap::new(), jobs, timeout };
        loop {
            let patience = match dispatcher.run_for(1000, &mut connections, &doorbell) {
                Status::Busy => Some(Duration::ZERO),
                Status::Asleep => dispatcher.timeout(),
                Status::Joining => Some(Duration::from_millis(1)),
                Status::Done(exit) => return Ok(exit),
            };
            for frame in epoll.wait(patience) {
                if let Some(connection) = connections.open.get(&frame) {
                    let _ = dispatcher.executor_mut().wake_task(connection.task);
                }
            }
            while let Ok((stream, _)) = listener.accept() {
                stream.set_write_timeout(Some(timeout))?;
                let frame = epoll.watch(&stream)?;
                // A full table or a close turns the client away.
                let Ok(task) = dispatcher.executor_mut().spawn(frame) else { continue };
                let (stream, deadline) = (Arc::new(stream), Instant::now() + timeout);
                connections.open.insert(
                    frame,
                    Connection { stream, task, deadline, job: None, is_done: false },
                );
            }
        }
    })
}
