//! The server, driven over loopback.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use corogate_core::Exit;

const TIMEOUT: Duration = Duration::from_secs(2);

#[test]
fn it_echoes_times_out_and_closes_on_an_interrupt() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = thread::spawn(move || crate::server::serve(&listener, TIMEOUT).unwrap());
    let connect = || {
        let client = TcpStream::connect(address).unwrap();
        client.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        client
    };

    thread::scope(|scope| {
        for number in 0..8_usize {
            scope.spawn(move || {
                let sent: Vec<u8> = (0..200_000).map(|at| (at / 7 + number) as u8).collect();
                let (client, mut echoed) = (connect(), Vec::new());
                thread::scope(|scope| {
                    scope.spawn(|| (&client).read_to_end(&mut echoed).unwrap());
                    (&client).write_all(&sent).unwrap();
                    client.shutdown(Shutdown::Write).unwrap();
                });
                assert!(echoed == sent, "client {number} got other bytes back");
            });
        }
    });

    // The server has no task now. Nothing but the deadline can end the next one's sleep.
    let began = Instant::now();
    assert_eq!(connect().read(&mut [0]).unwrap(), 0);
    assert!(began.elapsed() >= TIMEOUT);

    let (mut open, mut echoed) = (connect(), [0; 2]);
    open.write_all(b"hi").unwrap();
    open.read_exact(&mut echoed).unwrap();
    assert_eq!(&echoed, b"hi");
    // SAFETY: the server has installed its handler, which runs on this thread.
    assert_eq!(unsafe { libc::raise(libc::SIGINT) }, 0);
    assert_eq!(server.join().unwrap(), Exit::Stopped);
    assert_eq!(open.read(&mut echoed).unwrap(), 0);
}
