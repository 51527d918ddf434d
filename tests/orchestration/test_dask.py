import os
import signal
import time

from distributed import Client, LocalCluster

NUMBERS = "select * exclude (result_key) from {} order by all"


def test_a_cluster_gives_the_same_numbers_even_when_a_worker_is_killed(
    user, serving, small_study, tmp_path
):
    local = serving.copy(tmp_path / "local")
    for each in (user, local):
        each.write("studies/small.toml", small_study)
    local.run("run")

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        user.write("settings.toml", f'dask_scheduler = "{cluster.scheduler_address}"')
        processes = client.run(os.getpid)
        run = user.start("run")
        while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
            assert run.poll() is None, run.communicate()
            time.sleep(0.05)
        os.kill(processes[busy[0]], signal.SIGKILL)
        remarks = run.communicate(timeout=600)[1]
    assert run.returncode == 0, remarks
    assert user.sql(NUMBERS.format("metrics")) == local.sql(NUMBERS.format("metrics")) != []
    assert user.sql("from shap_values order by all") == local.sql("from shap_values order by all")
