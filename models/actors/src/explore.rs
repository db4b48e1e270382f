//! stateright's Explorer, on loopback.

use std::fmt;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::panic::{AssertUnwindSafe, catch_unwind};

use stateright::Model;

use crate::Error;
use crate::model::{Actors, System};
use crate::scenarios::Scenario;

/// The fewest that reach every outcome.
const DEFAULT_PRODUCERS: usize = 2;

/// An Explorer that holds its port and is ready to serve.
pub struct Explorer {
    actors: Actors,
    address: SocketAddr,
    reserved: TcpListener,
}

/// Prepares an Explorer of a scenario on `127.0.0.1`. Port 0 takes any free port, and the default
/// is two producers.
///
/// # Errors
/// If the port is taken, the scenario or the fault is unknown, or the size is out of range.
pub fn explore(
    scenario: &str,
    producers: Option<usize>,
    fault: Option<&str>,
    port: u16,
) -> Result<Explorer, Error> {
    let scenario = Scenario::named(scenario)?;
    let system = System::new(scenario, producers.unwrap_or(DEFAULT_PRODUCERS), fault)?;
    let unusable = |cause| Error::Port { port, cause };
    let reserved = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(unusable)?;
    let address = reserved.local_addr().map_err(unusable)?;
    Ok(Explorer { actors: system.actors, address, reserved })
}

impl Explorer {
    /// Where it will serve.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until the process ends. It returns only if the server fails.
    pub fn serve(self) -> Error {
        let Self { actors, address, reserved } = self;
        // stateright binds the port itself, and panics if it cannot.
        drop(reserved);
        let _ = catch_unwind(AssertUnwindSafe(|| actors.checker().serve(address)));
        Error::Port { port: address.port(), cause: io::Error::other("the server has stopped") }
    }
}

impl fmt::Debug for Explorer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Explorer").field("address", &self.address).finish_non_exhaustive()
    }
}
