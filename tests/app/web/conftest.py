import pytest

from tests.app.web.visiting import Visitor, workbench


@pytest.fixture(scope="module")
def site(serving, tmp_path_factory):
    user = serving.copy(tmp_path_factory.mktemp("web"))
    with workbench(user) as (_, address):
        yield user, address


@pytest.fixture
def visitor(site):
    return Visitor(site[1])
