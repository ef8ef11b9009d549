import os
import subprocess
import sys

import pytest
from helpers import SAMPLES, lspool
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=30, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=500, derandomize=False)
settings.load_profile("quick")

# The workers inherit these. Without them, idle threads of torch and NumPy spin on the cores that other workers need.
os.environ |= {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The path of a briefly trained model for each method."""
    folder = tmp_path_factory.mktemp("models")

    def model(method):
        path = folder / f"{method}.safetensors"
        if not path.exists():
            lspool("train", SAMPLES / "MOTIFS", "--method", method, "--epochs", 12, "-o", path)
        return path

    return model


@pytest.fixture
def cluster(tmp_path):
    """The address of a real scheduler on loopback, and its two workers, which run in another folder."""
    dask, file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path.parent}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    processes = [subprocess.Popen([*dask, "scheduler", "--port", "0", *local], **quiet)]
    try:
        processes += [
            subprocess.Popen([*dask, "worker", "--nthreads", "2", "--no-nanny", *local], **quiet) for _ in range(2)
        ]
        from distributed import Client

        with Client(scheduler_file=str(file), timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
            address = client.scheduler.address
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()
