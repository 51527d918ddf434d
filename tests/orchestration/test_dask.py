import os
import signal
import time

from distributed import Client, LocalCluster


def test_a_cluster_gives_the_same_numbers_even_when_a_worker_is_killed(
    user, undisturbed, small_study
):
    user.write("studies/small.toml", small_study)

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
    for table in ("metrics", "tuning_trials", "shap_values"):
        rows = f"from {table} order by all"
        assert user.sql(rows) == undisturbed.sql(rows) != []
