import os
import socket
import time
from functools import partial

import pytest

from cyclewise.ml import workers
from cyclewise.ml.errors import ModelError


def test_a_killed_worker_is_named_and_the_next_pool_works():
    with pytest.raises(ModelError, match="worker process was killed"):
        list(workers.run_all([partial(os._exit, 1)], workers=1))
    assert list(workers.run_all([partial(pow, 2, 5)], workers=1)) == [(0, 32)]


def test_a_scheduler_that_cannot_be_reached_is_named(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ModelError, match=f"Cannot use the Dask scheduler at {address}"):
            list(workers.run_all([time.time], scheduler=address))
