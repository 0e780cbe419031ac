FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo install --locked --path crates/onceward-cli --all-features --root /out \
    && python3 scripts/lib/notices.py > /out/THIRD-PARTY-NOTICES

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/onceward --shell /usr/sbin/nologin onceward \
    && install -d -o onceward -m 700 /var/lib/onceward
COPY --from=build /out/bin/onceward /usr/local/bin/
COPY --from=build /source/LICENSE-* /out/THIRD-PARTY-NOTICES /usr/share/doc/onceward/

USER 10001
# The default database is a SQLite file here. The variable says so, as systemd would, since the config is elsewhere.
ENV STATE_DIRECTORY=/var/lib/onceward
WORKDIR /var/lib/onceward
VOLUME /var/lib/onceward
EXPOSE 8080 8081 8082
ENTRYPOINT ["onceward"]
CMD ["serve", "--config", "/etc/onceward/onceward.toml"]
