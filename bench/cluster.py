"""Two nodes on one PostgreSQL that neither manages, behind nginx with deploy/nginx.conf and TLS."""

import shutil
import socket
import ssl
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import trustme

from bench.harness import database_url
from bench.server import Server, wait_for
from openmemo_site.config import Config
from openmemo_site.home import Home
from openmemo_site.postgres.cluster import ManagedPostgres

CONFIGURATION = Path(__file__).parent.parent / "deploy" / "nginx.conf"


@dataclass
class Cluster:
    url: str
    trust: ssl.SSLContext
    nodes: list[Server]
    database_url: str


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def nginx(folder: Path, port: int, nodes: list[Server]) -> Iterator[ssl.SSLContext]:
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    certificate = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    for name in ("fullchain.pem", "key.pem"):
        certificate.write_to_path(str(folder / name))
    site = CONFIGURATION.read_text()
    for shipped, ours in {
        "listen 80": f"listen 127.0.0.1:{free_port()}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/ssl/openmemo": str(folder),
        "server 127.0.0.1:8080": f"server 127.0.0.1:{nodes[0].port}",
        "# server 10.0.0.2:8080": f"server 127.0.0.1:{nodes[1].port}",
    }.items():
        assert shipped in site
        site = site.replace(shipped, ours)
    spills = "".join(
        f"{name}_temp_path {folder}/spill;" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    whole = f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ access_log off; {spills} {site} }}"
    (folder / "nginx.conf").write_text(whole)
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx") or sys.exit("This needs nginx.")

    def answers() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"https://127.0.0.1:{port}/ready", verify=trust, trust_env=False).is_success
        return False

    with subprocess.Popen([program, "-e", folder / "nginx.log", "-c", folder / "nginx.conf"]) as process:
        try:
            wait_for(answers)
            yield trust
        finally:
            process.terminate()


@contextmanager
def cluster(folder: Path, **environment: str) -> Iterator[Cluster]:
    store, port = Server(folder / "database"), free_port()
    for name in ("logs", "run", "secrets"):
        (store.home / name).mkdir(parents=True, exist_ok=True)
    with ManagedPostgres(Home(store.home), Config()).running(), ExitStack() as stack:
        url = f"https://127.0.0.1:{port}"
        shared = {"DATABASE_URL": database_url(store), "OPENMEMO_PUBLIC_URL": url, "OPENMEMO_RATE_LIMIT": "off"}
        shared["OPENMEMO_SECRET_KEY"] = Home(store.home).secret("secret-key")
        nodes = [stack.enter_context(Server(folder / name, **shared | environment)) for name in ("one", "two")]
        for node in nodes:
            node.port = free_port()
            node.start()
        yield Cluster(url, stack.enter_context(nginx(folder, port, nodes)), nodes, shared["DATABASE_URL"])
