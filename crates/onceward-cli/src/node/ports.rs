//! A node's ports, which stay open through every reload.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use anyhow::Result;
use onceward_server::config::Config;
use onceward_server::listener::{App, Draining, Port, Switch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

#[derive(Default)]
pub(super) struct Ports {
    /// Where the gateway, the intake and the admin API listen.
    pub addresses: BTreeMap<&'static str, SocketAddr>,
    /// Whether the intake is on the gateway's port.
    pub is_shared: bool,
    pub draining: Draining,
    /// The ports that have had no app yet.
    idle: BTreeMap<&'static str, Port>,
    switches: BTreeMap<&'static str, Switch>,
    serving: TaskTracker,
    stop: CancellationToken,
}

impl Ports {
    pub fn open(config: &Config) -> Result<Self> {
        let gateway = config.gateway.as_ref().map(|gateway| gateway.listen.0);
        let intake = config.intake.as_ref().map(|intake| intake.listen.0);
        let shared = intake.filter(|address| Some(*address) == gateway && address.port() != 0);
        let mut ports = Self { is_shared: shared.is_some(), ..Self::default() };
        ports.addresses.extend(shared.map(|address| ("intake", address)));
        for (name, purpose, address) in [
            ("gateway", "gateway", gateway),
            ("intake", "intake", intake.filter(|_| shared.is_none())),
            ("admin", "admin API", config.admin.as_ref().map(|admin| admin.listen.0)),
        ] {
            let Some(address) = address else { continue };
            let port = Port::open(purpose, address)?;
            ports.addresses.insert(name, port.address);
            ports.idle.insert(name, port);
        }
        Ok(ports)
    }

    /// Gives the port's next requests to `app`, if there is such a port.
    pub fn serve(&mut self, name: &'static str, app: App) {
        if let Some(port) = self.idle.remove(name) {
            let switch = Switch::new(app);
            self.serving.spawn(port.serve(switch.clone(), self.draining.clone(), self.stop.clone()));
            self.switches.insert(name, switch);
        } else if let Some(switch) = self.switches.get(name) {
            switch.set(app);
        }
    }

    /// Takes no more connections. The future waits for the open requests.
    pub fn close(&self) -> impl Future<Output = ()> {
        self.stop.cancel();
        self.serving.close();
        self.serving.wait()
    }
}
