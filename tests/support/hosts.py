"""Hosts on one machine: each has its own network, hostname, processes and /tmp/ray.

They hang on one bridge, which has a network namespace of its own, so none has a route out and the machine's
network is not touched. All their processes end when the one that made them does.
"""

import functools
import os
import secrets
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import minio_server

_PROGRAMS = ("unshare", "nsenter", "ip", "mount", "hostname")
_START_ATTEMPTS = 3  # on a busy machine, a node may miss a fixed deadline of Ray's
_NOBODY = "02:00:00:00:00:ff"  # frames for this address vanish, as behind a firewall that drops
_OWN = ["--net", "--uts", "--mount", "--pid"]
# Its first process waits for its input to end, and meanwhile reaps the others.
_BOOT = """set -e
hostname "$1"
mount --bind "$2/hosts" /etc/hosts
mount --bind /dev/null /etc/resolv.conf
mkdir -p /tmp/ray "$2/$1/ray"
mount --bind "$2/$1/ray" /tmp/ray
ip link set lo up
echo up
cat
exit"""


@functools.cache
def why_not():
    """What this machine lacks, if anything."""
    if missing := [name for name in _PROGRAMS if not shutil.which(name)]:
        return f"needs Linux's {', '.join(missing)}"
    attempt = "ip link add name switch type bridge && ip link add name left type veth peer name right"
    tried = subprocess.run(
        ["unshare", *_OWN, "--fork", "--mount-proc", "sh", "-c", attempt], capture_output=True, text=True
    )
    if tried.returncode:
        return f"needs the right to make network namespaces, as root has ({tried.stderr.strip()})"
    return None if minio_server.is_installed() else minio_server.ABSENT


class Host:
    def __init__(self, network, name):
        self.name, self.address, self.folder = name, network.addresses[name], network.folder / name
        self._network, self._started = network, []
        self._machine = subprocess.Popen(
            ["unshare", *_OWN, "--kill-child", "--mount-proc", "sh", "-c", _BOOT, "sh", name, network.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert (said := self._machine.stdout.readline()) == b"up\n", said
        self.pid = int(Path(f"/proc/{self._machine.pid}/task/{self._machine.pid}/children").read_text())

    def run(self, *command):
        subprocess.run(self._inside(command), check=True)

    def start(self, command, environment, **streams):
        with open(self.folder / "output.log", "ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **streams}
            bare = {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
            self._started.append(subprocess.Popen(self._inside(command), env=bare | environment, **streams))
        return self._started[-1]

    def cut_from(self, *others):
        """Packets between them are lost, with no refusal."""
        for one, other in self._both_ways(others):
            one.run("ip", "neigh", "replace", other.address, "lladdr", _NOBODY, "dev", "eth0")

    def join_again(self, *others):
        for one, other in self._both_ways(others):
            one.run("ip", "neigh", "del", other.address, "dev", "eth0")

    def power_off(self):
        """The cable goes first, so that no peer hears of a closed connection."""
        self._network.unplug(self)
        self.end()

    def end(self):
        if self._machine.poll() is None:
            os.kill(self.pid, signal.SIGKILL)  # and with it, the kernel ends the host's other processes
        for process in (*self._started, self._machine):
            process.wait()

    def _both_ways(self, others):
        return [pair for other in others for pair in ((self, other), (other, self))]

    def _inside(self, command):
        return ["nsenter", "--target", str(self.pid), *_OWN, *map(str, command)]


class Network:
    def __init__(self, folder, names):
        self.folder, self.hosts = Path(folder), {}
        self.addresses = {name: f"10.0.0.{number}" for number, name in enumerate(["switch", *names], 1)}
        lines = [
            f"{address} {name}\n" for name, address in {"localhost": "127.0.0.1", **self.addresses}.items()
        ]
        (self.folder / "hosts").write_text("".join(lines))
        self._switch = Host(self, "switch")
        self._switch.run("ip", "link", "add", "name", "switch", "up", "type", "bridge")

    def power_on(self, name):
        self.hosts[name] = host = Host(self, name)
        mac = f"02:00:00:00:00:{int(host.address.rpartition('.')[2]):02x}"
        cable = ["ip", "link", "add", "name", name, "up", "master", "switch", "type", "veth"]
        far_end = ["peer", "name", "eth0", "address", mac, "netns", str(host.pid)]
        subprocess.run(["nsenter", "--target", str(self._switch.pid), "--net", *cable, *far_end], check=True)
        host.run("sh", "-c", f"ip address add {host.address}/24 dev eth0 && ip link set eth0 up")
        return host

    def unplug(self, host):
        del self.hosts[host.name]
        self._switch.run("ip", "link", "del", "dev", host.name)

    def close(self):
        for host in (*self.hosts.values(), self._switch):
            host.end()


class Cluster:
    """MinIO on the host "bucket", and Ray with its own defaults on "head" and the workers."""

    def __init__(self, folder, workers, head_works=False):
        self.network = Network(folder, ["bucket", "head", *workers])
        self.hosts, self.workers, self._head_works = self.network.hosts, workers, head_works
        self.objects = self.network.folder / "bucket" / "data"
        self.store = "s3://drills/store"
        self.environments = {}  # more for the nodes on these hosts
        self._token = secrets.token_hex(32)

    def start(self):
        host = self.network.power_on("bucket")
        (self.objects / "drills").mkdir(parents=True)  # on a single drive, that makes a bucket
        host.start(*minio_server.command(f"{host.address}:9000", self.objects))
        self.start_ray()

    def start_ray(self):
        self._ray("head", "--head", "--port=6379", "--include-dashboard=false", "--no-monitor")
        for name in self.workers:
            self.join(name)

    def join(self, name):
        self._ray(name, "--address=head:6379")

    def python(self, name, arguments, environment=(), **streams):
        """Run a program of this folder on a host, with the settings of a node."""
        host = self.hosts[name]
        (host.folder / "ray_bootstrap_config.yaml").write_text("{}\n")  # or Ray asks for cloud metadata
        settings = {
            **minio_server.Minio(9000, self.objects, self.network.addresses["bucket"]).environment,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": self._token,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "OMP_NUM_THREADS": "1",
            "RAY_worker_niceness": "0",  # or whatever else the machine runs would starve the actors
        }
        command = [sys.executable, Path(__file__).with_name("host_programs.py"), host.address, *arguments]
        return host.start(command, settings | dict(environment), **streams)

    def close(self):
        self.network.close()

    def _ray(self, name, *options):
        cpus = int(name != "head" or self._head_works)  # and as many GPUs, which Ray takes on trust
        sizes = [f"--num-cpus={cpus}", f"--num-gpus={cpus}", f"--object-store-memory={80 << 20}"]
        for _ in range(_START_ATTEMPTS):
            host = self.network.power_on(name)
            command = ["ray", "start", f"--node-ip-address={host.address}", "--include-log-monitor=false"]
            if self.python(name, [*command, *sizes, *options], self.environments.get(name, ())).wait() == 0:
                return
            host.power_off()
        raise RuntimeError(f"Ray did not start: {(host.folder / 'output.log').read_text()[-2000:]}")
