import pytest

from tests.service.stored_rolls import Mill


@pytest.fixture
def mill(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Mill(tmp_path)
