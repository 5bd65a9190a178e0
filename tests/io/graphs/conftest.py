import pytest


@pytest.fixture(autouse=True)
def no_real_kegg(monkeypatch, tmp_path):
    """Only a test that starts its own server may download, and none may touch the user's cache."""
    monkeypatch.setenv("COXMRF_KEGG_URL", "nowhere://")
    monkeypatch.setenv("COXMRF_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write
