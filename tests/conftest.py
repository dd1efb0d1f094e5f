import pytest
from support import photo_like


@pytest.fixture
def photo():
    return photo_like(96, 128)
