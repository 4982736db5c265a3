"""The executor: locally, on a Dask cluster on loopback, and resuming."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from panel_files import simulate_genotypes, variant_table, write_plink
from threadpoolctl import threadpool_info

import ldlib
from ldlib import Executor, InputError, resume
from ldlib.analyse import ld_scores
from ldlib.estimate import windows

CALLS, FAIL_AT = [], set()


def scale(item, shared):
    if item in FAIL_AT:
        time.sleep(0.2)
        raise InputError(f"task {item} failed")
    CALLS.append(item)
    return item * float(shared.read_text() if hasattr(shared, "read_text") else shared)


@pytest.fixture
def interrupt(tmp_path):
    """Runs five tasks of which the last fails, and returns an executor that can take them up."""

    def run(shared):
        executor = Executor(resume=tmp_path)
        FAIL_AT.add(4)
        with pytest.raises(InputError, match="task 4 failed"):
            executor.map(scale, range(5), shared=shared)
        FAIL_AT.clear()
        CALLS.clear()
        return executor

    return run


def test_results_keep_their_order_and_each_task_has_one_blas_thread():
    def task(item, shared):
        time.sleep(0.01 * (3 - item))
        return item, {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    assert Executor(progress=True).map(task, range(3)) == [(0, {1}), (1, {1}), (2, {1})]
    assert Executor().map(task, []) == []


def test_only_unfinished_work_is_redone_and_nothing_is_left(interrupt, tmp_path):
    executor = interrupt(2)
    assert (tmp_path / "ldlib-unfinished").stat().st_mode & 0o077 == 0
    assert executor.map(scale, range(5), shared=2) == [0, 2, 4, 6, 8]
    assert CALLS == [4]
    assert not list((tmp_path / "ldlib-unfinished").iterdir())


def test_a_changed_parameter_or_file_is_never_served_from_saved_work(interrupt, tmp_path):
    assert interrupt(2).map(scale, range(5), shared=3) == [0, 3, 6, 9, 12]
    file = tmp_path / "factor"
    file.write_text("5")
    executor, before = interrupt(file), file.stat()
    file.write_text("7")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert executor.map(scale, range(5), shared=file) == [0, 7, 14, 21, 28]


def test_a_panels_fingerprint_follows_its_genotypes_and_its_table(tmp_path):
    counts = simulate_genotypes(8, 5)
    panel = ldlib.read_panel(write_plink(tmp_path / "p", counts, variant_table(5)))
    first = resume._fingerprint(panel, resume._contents)
    assert len(panel.table) == 5
    assert resume._fingerprint(panel, resume._contents) == first
    assert resume._fingerprint(replace(panel, frame=panel.frame.reverse()), resume._contents) != first
    write_plink(tmp_path / "p", 2 - counts, variant_table(5))
    assert resume._fingerprint(panel, resume._contents) != first


def test_a_result_cut_short_is_redone_and_abandoned_work_expires(interrupt, tmp_path):
    interrupt(9)
    [abandoned] = (tmp_path / "ldlib-unfinished").iterdir()
    os.utime(abandoned, (0, 0))
    executor = interrupt(2)
    assert not abandoned.exists()
    saved = next((tmp_path / "ldlib-unfinished").glob("*/*"))
    saved.write_bytes(saved.read_bytes()[:-3])
    assert executor.map(scale, range(5), shared=2) == [0, 2, 4, 6, 8]
    assert len(CALLS) == 2


def test_a_killed_process_is_resumed_by_another(tmp_path):
    program = """
import os, sys, ldlib
from ldlib import resume
from ldlib.analyse import ld_scores
from ldlib.estimate import windows
ld_scores.TASK = 8 * windows.TILE
save, saves = resume.SavedWork.save, []
def counting(*arguments):
    save(*arguments)
    saves.append(1)
    if len(saves) == int(sys.argv[2]):
        os.kill(os.getpid(), 9)
resume.SavedWork.save = counting
scores = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22"), executor=ldlib.Executor(resume=sys.argv[1]))
print(len(saves), scores.frame["ld_score"].mean())
"""
    command = [sys.executable, "-c", program, str(tmp_path)]
    assert subprocess.run([*command, "5"]).returncode == -signal.SIGKILL
    redone, mean = subprocess.run([*command, "0"], capture_output=True, text=True, check=True).stdout.split()
    whole = ldlib.compute_ld_scores(ldlib.read_panel("eur378_chr22"))
    assert int(redone) == -(-len(whole) // (8 * windows.TILE)) - 5
    assert float(mean) == pytest.approx(whole.frame["ld_score"].mean(), rel=1e-6)


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as cluster:
        yield cluster


def test_a_cluster_gives_the_local_ld_scores(cluster, monkeypatch):
    monkeypatch.setattr(ld_scores, "TASK", 16 * windows.TILE)
    panel = ldlib.read_panel("eur378_chr22")
    remote = ldlib.compute_ld_scores(panel, executor=Executor(cluster.scheduler_address))
    assert remote.frame.equals(ldlib.compute_ld_scores(panel).frame)


def test_a_cluster_shares_once_for_each_worker_and_passes_errors_on(cluster):
    def task(item, shared):
        if item < 0:
            raise InputError("a bad item")
        time.sleep(0.05)
        return os.getpid(), shared.setdefault("first seen", item)

    seen = set(Executor(cluster).map(task, range(20), shared={"data": np.ones(2_000_000)}))
    assert len(seen) == len(dict(seen)) == 2
    with pytest.raises(InputError, match="a bad item"):
        Executor(cluster).map(task, [1, -1], shared={})


def test_a_killed_worker_changes_no_result(cluster, tmp_path):
    def task(item, shared):
        weights, marker = shared
        if item == 5 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return float(np.sin(weights * item).sum())

    shared = np.arange(1000), tmp_path / "killed"
    remote = Executor(cluster.scheduler_address).map(task, range(12), shared=shared)
    assert shared[1].exists()
    assert remote == Executor().map(task, range(12), shared=shared)


def test_processes_give_what_threads_give_and_pass_an_error_on():
    def task(item, shared):
        if item < 0:
            raise InputError("below zero")
        return item * shared, os.getpid()

    values, workers = zip(*Executor().map(task, range(6), shared=3, processes=True), strict=True)
    assert values == (0, 3, 6, 9, 12, 15)
    assert os.getpid() not in workers
    with pytest.raises(InputError, match="below zero"):
        Executor().map(task, [1, -1], shared=3, processes=True)


def test_the_advice_for_a_missing_dask_names_this_python(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError) as refusal:
        Executor(object()).map(pow, [1], shared=1)
    assert f'{sys.executable} -m pip install "dask[distributed]"' in str(refusal.value)


def test_a_scheduler_that_dies_gives_one_clear_message():
    program = """
import subprocess, sys, threading, ldlib
command = "-m distributed.cli.dask_scheduler --host 127.0.0.1 --port 0 --no-dashboard --dashboard-address 127.0.0.1:0"
scheduler = subprocess.Popen([sys.executable, *command.split()], stderr=subprocess.PIPE, text=True)
address = next(line for line in scheduler.stderr if "Scheduler at" in line).split()[-1]
def kill_once_used():
    next(line for line in scheduler.stderr if "Receive client connection" in line)
    threading.Timer(1, scheduler.kill).start()
threading.Thread(target=kill_once_used).start()
try:
    ldlib.Executor(address).map(pow, [1, 2], shared=2)
except ldlib.InputError as error:
    print(error)
finally:
    scheduler.kill()
"""
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=100)
    assert "scheduler stopped answering" in process.stdout
    assert "Traceback" not in process.stderr
