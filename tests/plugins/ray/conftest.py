import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

import debate
from tests.plugins.ray.project import Project

HIDING = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
HIDING += ['mount -t tmpfs none "$0" && exec "$@"']
# Ray reads it once in a process.
TOKEN = secrets.token_hex(32)


@pytest.fixture(scope="package", autouse=True)
def ray_folder():
    """Keeps every Ray on loopback, and out of the home folder. Its sockets need a short path."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_TOKEN", TOKEN)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
        # Ray lowers its workers' priority, so other tests would starve them.
        patch.setenv("RAY_worker_niceness", "0")
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.delenv("RAY_AUTH_MODE", raising=False)
        yield Path(folder)


@pytest.fixture(scope="package")
def drivers_disk(tmp_path_factory):
    """The cluster finds this folder empty, wherever the system has mount namespaces."""
    return tmp_path_factory.mktemp("driver")


@pytest.fixture(scope="package")
def cluster(ray_folder, drivers_disk, tmp_path_factory):
    hiding = [*HIDING, drivers_disk]
    hidden = shutil.which("unshare") and not subprocess.call([*hiding, "true"])
    command = [*(hiding if hidden else ()), sys.executable, Path(__file__).with_name("nodes.py")]
    folder = tmp_path_factory.mktemp("workers")
    environment = os.environ | {"TMPDIR": str(folder), "CUDA_VISIBLE_DEVICES": "7"}
    # Or the cluster would take a busy test machine for a dead one.
    environment |= {"RAY_health_check_timeout_ms": "60000", "RAY_memory_monitor_refresh_ms": "0"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes) as nodes:

        def ready():
            for line in nodes.stdout:
                if line.startswith("ready "):
                    return line.split()[1]
            pytest.fail("The cluster didn't start. Its standard error says why.")

        def add_node():
            print(file=nodes.stdin, flush=True)
            ready()

        yield SimpleNamespace(address=ready(), hidden=hidden, folder=folder, add_node=add_node)


@pytest.fixture
def project(drivers_disk, tmp_path, monkeypatch):
    folder = drivers_disk / tmp_path.name
    folder.mkdir()
    monkeypatch.chdir(folder)
    yield Project(folder, notes=tmp_path)
    sys.modules.pop("beside", None)
    if module := sys.modules.pop("debate_plugin_file_stand_ins", None):
        debate.unregister(module)
