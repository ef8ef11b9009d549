import pytest
from helpers import SAMPLES, lspool
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=500, derandomize=False)
settings.load_profile("quick")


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
