import pytest


@pytest.fixture(params=["join", "accumulate"])
def strategy(request):
    return request.param
