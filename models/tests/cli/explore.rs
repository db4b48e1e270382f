//! `corogate explore`

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use crate::shell::Shell;

fn status_page(address: &str) -> std::io::Result<String> {
    let mut attempts = (0..600).map(|_| {
        thread::sleep(Duration::from_millis(50));
        TcpStream::connect(address)
    });
    let mut stream = attempts.find(Result::is_ok).unwrap_or_else(|| TcpStream::connect(address))?;
    stream.write_all(b"GET /.status HTTP/1.0\r\n\r\n")?;
    let mut page = String::new();
    stream.read_to_string(&mut page).map(|_| page)
}

#[test]
fn it_serves_the_model_on_loopback() {
    let shell = Shell::new();
    let mut server = shell.command("explore late-join --port 0").spawn().unwrap();
    let line = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = line.split('/').nth(2).filter(|address| address.starts_with("127.0.0.1:"));
    let page = address.map(status_page);
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(page.expect(&line).unwrap().contains("state_count"));
}

#[test]
fn a_taken_port_is_an_error() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    Shell::new().run(&format!("explore late-join --port {port}"), 2).complains("is taken");
}
