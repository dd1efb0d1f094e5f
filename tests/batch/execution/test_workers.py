import multiprocessing
import os
import signal
import sys
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import pytest
from batch.folders import make_images, snapshot, statuses

from kquant import run_batch
from kquant.batch.execution import work
from kquant.batch.execution.schedule import Schedule
from kquant.batch.outcome import Outcome
from kquant.batch.planning.placement import Placement
from kquant.batch.planning.task import Task
from kquant.formats.clip import Header
from kquant.options.commands import STATS
from kquant.options.image import make_options

NAMES = [f"in/{index:02}.png" for index in range(24)]


@pytest.mark.usefixtures("start_method")
def test_workers_and_executors_give_the_same_files_in_the_same_order():
    make_images(*NAMES)
    run_batch("in", out_dir="one", k=8, jobs=1)
    assert list(statuses(run_batch("in", out_dir="three", k=8, jobs=3))) == NAMES
    assert multiprocessing.active_children() == []
    with ThreadPoolExecutor(2) as executor:
        assert list(statuses(run_batch("in", out_dir="threads", k=8, executor=executor))) == NAMES
    assert snapshot("one") == snapshot("three") == snapshot("threads")


def test_dask_spreads_a_job_over_workers_with_other_working_folders(tmp_path):
    distributed = pytest.importorskip("distributed")
    make_images(*NAMES, size=(96, 128))
    run_batch("in", out_dir="local", k=8)
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:
        client.run(os.chdir, tmp_path.parent)
        outcomes = run_batch("in", out_dir="dask", k=8, executor=client.get_executor(pure=False))
        counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
        client.run(os.chdir, tmp_path)
        inside = client.submit(run_batch, NAMES[:2], out_dir="task", k=8).result()
        executor = client.get_executor(pure=False)
    assert statuses(inside) == dict.fromkeys(NAMES[:2], "written")
    assert {outcome.status for outcome in run_batch("in", executor=executor)} == {"failed"}
    assert statuses(outcomes) == dict.fromkeys(NAMES, "written")
    assert snapshot("dask") == snapshot("local")
    assert len(counts) == 2
    assert all(counts.values())


def test_an_executor_that_is_shut_down_fails_the_files():
    make_images("a.png", "b.png")
    executor = ThreadPoolExecutor(1)
    executor.shutdown()
    assert set(statuses(run_batch(".", executor=executor)).values()) == {"failed"}


class Cancelling(Executor):
    def submit(self, call):
        future = Future()
        future.cancel()
        return future


def test_cancelled_futures_fail_the_files():
    make_images(*NAMES)
    outcomes = run_batch("in", executor=Cancelling())
    assert [outcome.reason for outcome in outcomes] == len(NAMES) * ["its work was cancelled"]


def test_a_batch_runs_in_a_process_that_may_have_no_children():
    make_images(*NAMES[:3])
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        outcomes = pool.apply(run_batch, ["in"], {"k": 4, "jobs": 2})
    assert statuses(outcomes) == dict.fromkeys(NAMES[:3], "written")


def kill_this_process():
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.skipif(sys.platform != "linux", reason="the fault reaches workers through fork")
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (kill_this_process, "killed"),
        (lambda: os._exit(3), "exit code 3"),
        (lambda: bytearray(1 << 62), "not enough memory"),
        (lambda: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_fault_in_a_worker_fails_only_its_file(monkeypatch, fault, reason):
    make_images(*NAMES)
    load = work.load_source
    monkeypatch.setattr(
        work, "load_source", lambda path, given: fault() if "/07." in path else load(path, given)
    )
    outcomes = run_batch("in", out_dir="out", k=4, jobs=2)
    assert statuses(outcomes) == dict.fromkeys(NAMES, "written") | {"in/07.png": "failed"}
    assert reason in outcomes[7].reason


class NewestFirst:
    """Workers on which the first file is slower than all others. They record what they are sent."""

    def __init__(self, slots):
        self.slots, self.running = slots, {}
        self.most_at_once = self.started = self.started_before_first = 0
        self.threads = set()

    def start(self, key, call):
        job, tasks = call.args
        self.running[key] = tasks
        self.started += len(tasks)
        self.threads.add(job.options.jobs)
        self.most_at_once = max(self.most_at_once, len(self.running))

    def next_finished(self):
        key, tasks = self.running.popitem()
        if key == 0:
            self.started_before_first = self.started
        return key, [Outcome(task.source, "ok") for task in tasks]


def run_schedule(count, side, memory):
    tasks = [Task(str(index), header=Header("png", side, side, 1)) for index in range(count)]
    workers = NewestFirst(slots=4)
    schedule = Schedule(work.Job(make_options(STATS), Placement()), tasks, workers, 4, memory)
    outcomes = schedule.outcomes(lambda outcome: outcome)
    assert [outcome.input for outcome in outcomes] == [task.source for task in tasks]
    return workers


@pytest.mark.parametrize(("gigabytes", "at_once"), [(16, 4), (3, 2), (1.5, 1), (0.5, 1)])
def test_huge_images_run_fewer_at_once_on_more_threads(gigabytes, at_once):
    workers = run_schedule(count=8, side=10_000, memory=int(gigabytes * 1e9))
    assert workers.most_at_once == at_once
    assert workers.threads == {4 // at_once}


def test_outcomes_that_wait_for_a_slow_file_do_not_grow_with_the_batch():
    few, many = (run_schedule(count, side=64, memory=10**10) for count in (1_000, 10_000))
    assert few.started_before_first == many.started_before_first < 200
