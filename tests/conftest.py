import pytest
from support import photo_like


@pytest.fixture
def photo():
    return photo_like(96, 128)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("FORCE_COLOR", "NO_COLOR", "COLORTERM"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """Keeps `shrink` out of the cache of whoever runs the tests."""
    monkeypatch.setenv("KQUANT_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
