//! An echo server on epoll, with timeouts, a pool of worker threads, and a Ctrl-C that closes cleanly.
//!
//! `cargo run -p corogate-core --example echo -- 127.0.0.1:7000`

#[cfg(target_os = "linux")]
mod epoll;
#[cfg(target_os = "linux")]
mod server;
#[cfg(all(test, target_os = "linux"))]
mod tests;

#[cfg(target_os = "linux")]
fn main() -> std::io::Result<()> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:0".to_owned());
    let listener = std::net::TcpListener::bind(address)?;
    println!("listening on {}", listener.local_addr()?);
    let exit = server::serve(&listener, std::time::Duration::from_secs(30))?;
    println!("closed: {exit:?}");
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("this example needs epoll");
}
