# shellcheck shell=bash
# A throw-away certificate authority, and a certificate from it for loopback.

# make_certificates FOLDER: writes ca.pem, server.pem and server.key there.
# rustls refuses a CA's own certificate from a server, and reads names only from subjectAltName.
make_certificates() (
  mkdir -m 700 "$1" && cd "$1" || exit
  cat >openssl.cnf <<'CONFIG'
[req]
distinguished_name = subject
[subject]
[authority]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[server]
basicConstraints = critical, CA:FALSE
keyUsage = critical, digitalSignature, keyEncipherment
extendedKeyUsage = serverAuth
subjectAltName = DNS:localhost, IP:127.0.0.1
authorityKeyIdentifier = keyid
CONFIG
  openssl req -config openssl.cnf -x509 -extensions authority -sha256 -days 30 \
    -newkey rsa:2048 -nodes -subj '/CN=Onceward test CA' -keyout ca.key -out ca.pem &&
    openssl req -config openssl.cnf -new \
      -newkey rsa:2048 -nodes -subj /CN=localhost -keyout server.key -out server.csr &&
    openssl x509 -req -in server.csr -extfile openssl.cnf -extensions server -sha256 -days 30 \
      -CA ca.pem -CAkey ca.key -set_serial 2 -out server.pem
)
