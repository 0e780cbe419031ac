//! TLS for outgoing connections.

use std::sync::{Arc, LazyLock};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;

use crate::error::{Error, Result};

/// The system's authorities, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

/// A connector that trusts the system's authorities, and those in `extra_pem`.
pub(super) fn connector(extra_pem: Option<&[u8]>) -> Result<TlsConnector> {
    let mut roots = SYSTEM_ROOTS.clone();
    if let Some(pem) = extra_pem {
        let (added, _) = roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem).flatten());
        if added == 0 {
            return Err(Error::invalid("it holds no PEM certificate"));
        }
    }
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.map_err(Error::invalid)?.with_root_certificates(roots).with_no_client_auth();
    Ok(Arc::new(config).into())
}
