"""Compose's services without a Docker engine.

Each runs its own command, as its own user, on a read-only root with just its own mounts. This machine's programs
stand in for the images, and all services share one private network that has nothing but loopback.
"""

import ctypes
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.needs import ROOT, need_program, need_root

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()
ENTRY_POINTS = {"prom/prometheus": "prometheus", "prom/alertmanager": "prometheus-alertmanager"}
_CLONE_NEWNET = 0x40000000


def compose(*overrides, root=ROOT, **variables):
    """The result of `docker-compose config`."""
    files = [root / "docker-compose.yml", *(root / f"deploy/compose/{name}.yml" for name in overrides)]
    command = [need_program("docker-compose"), *(f"--file={file}" for file in files), "config", "--format=json"]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def project(*overrides, **keys):
    result = compose(*overrides, **keys)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


@contextmanager
def private_network():
    """For this thread, and for the processes that it starts."""
    need_root()
    ip, libc = need_program("ip"), ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as usual:
        assert libc.unshare(_CLONE_NEWNET) == 0
        try:
            subprocess.run([ip, "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(usual.fileno(), _CLONE_NEWNET) == 0


class Stack:
    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        shutil.copytree(ROOT / "deploy", folder / "deploy")
        shutil.copy(ROOT / "docker-compose.yml", folder)
        self.services = project(root=folder)["services"]
        (folder / "hosts").write_text(f"127.0.0.1 localhost {' '.join(self.services)}\n")

    def start(self, name, *more):
        service = self.services[name]
        entry = [need_program(ENTRY_POINTS[service["image"].partition(":")[0]])] if "image" in service else []
        with (self.folder / f"{name}.log").open("a") as log:
            command = [*self._container(name), *entry, *service["command"], *more]
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log)
        return self.processes[name]

    def run(self, name, *command):
        return subprocess.run([*self._container(name), *command], capture_output=True, text=True)

    def healthy(self, name):
        assert self.processes[name].poll() is None, self.log(name)
        kind, *command = self.services[name]["healthcheck"]["test"]
        assert kind == "CMD"
        return self.run(name, *command).returncode == 0

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def close(self):
        for name in list(self.processes):
            self.kill(name)

    def _container(self, name):
        service = self.services[name]
        user, group = service["user"].split(":")
        words = [need_program("bwrap"), "--die-with-parent", "--unshare-pid", "--clearenv"]
        words += ["--proc", "/proc", "--dev", "/dev", "--dir", "/etc", "--ro-bind", self.folder / "hosts", "/etc/hosts"]
        for path in service["tmpfs"]:
            words += ["--perms", "1777", "--tmpfs", path]
        system = ("/usr", "/bin", "/lib", "/lib64", "/sys", "/etc/alternatives", "/etc/ld.so.cache")
        for path in (*system, sys.base_prefix, sys.prefix, ROOT):
            words += ["--perms", "755", "--dir", Path(path).parent, "--ro-bind-try", path, path]
        for mount in service["volumes"]:
            source = mount["source"] if mount["type"] == "bind" else self._volume(mount, service)
            words += ["--perms", "755", "--dir", Path(mount["target"]).parent]
            words += ["--ro-bind" if mount.get("read_only") else "--bind", source, mount["target"]]
        if "build" in service:
            home, workdir = re.search(r"HOME=(\S+)\n.*\nWORKDIR (\S+)", DOCKERFILE).groups()
            words += ["--setenv", "HOME", home, "--dir", workdir, "--chdir", workdir]
        words += ["--remount-ro", "/", "--setenv", "PATH", f"{sys.prefix}/bin:/usr/bin"]
        groups = ",".join([group, *service.get("group_add", ())])
        return [*map(str, words), "setpriv", f"--reuid={user}", f"--regid={group}", f"--groups={groups}", "--nnp"]

    def _volume(self, mount, service):
        """As in Docker, a new volume is like the image's folder that it first covers, or else root's."""
        volume = self.folder / "volumes" / mount["source"]
        if not volume.exists():
            volume.mkdir(0o755, parents=True)
            user, group, mode, folders = re.search(r"install -d -o (\d+) -g (\d+) -m (\d+) (.*)", DOCKERFILE).groups()
            if "image" in service:
                os.chown(volume, *map(int, service["user"].split(":")))
            elif mount["target"] in folders.split():
                os.chown(volume, int(user), int(group))
                volume.chmod(int(mode, 8))
        return volume
