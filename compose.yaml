# A gateway on PostgreSQL. See docs/install.md.
name: onceward

services:
  onceward:
    build: .
    environment:
      UPSTREAM: ${UPSTREAM:?set it to the URL of your API}
      ADMIN_TOKEN: ${ADMIN_TOKEN:?set it to a secret of 16 characters or more}
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?set it to a secret of letters and digits}
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:8081:8081
    extra_hosts:
      - host.docker.internal:host-gateway
    volumes:
      - ./packaging/compose.toml:/etc/onceward/onceward.toml:ro
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped
    # Docker's 10 seconds would cut requests off, and leave them unknown.
    stop_grace_period: 2m
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: onceward
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, onceward]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
