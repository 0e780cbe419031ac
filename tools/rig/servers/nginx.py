"""nginx as one process, which keeps its connections open."""

from pathlib import Path
from string import Template

from .. import programs
from ..spawn import ProcessSpec

CONFIG = Template("""
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events { worker_connections 4096; }
http {
    client_body_temp_path .;
    proxy_temp_path .;
    fastcgi_temp_path .;
    scgi_temp_path .;
    uwsgi_temp_path .;
    access_log off;
    keepalive_requests 1000000000;
    keepalive_timeout 1h;
    $site
}
""")


def spec(folder: Path, port: int, site: str) -> ProcessSpec:
    """`site` goes in the `http` block, and must listen on `port`. `folder` must exist."""
    config = folder / "nginx.conf"
    config.write_text(CONFIG.substitute(site=site))
    return ProcessSpec([programs.find("nginx"), "-p", folder, "-c", config], ready_port=port)
