from threading import Event

import pytest

import crowdabm as ca
from crowdabm.ui.dashboard import jobs
from tests.logs.test_fuse import simulate

ANSWERS, TRUTH = simulate([0.9] * 5 + [0.6] * 5, 60, per_task=5)


def test_a_job_is_shared_and_one_that_failed_is_tried_again():
    outcomes = iter([0, 4])
    key, work = object(), lambda progress: 8 / next(outcomes)
    assert isinstance(jobs.started(key, work).outcome.exception(), ZeroDivisionError)
    assert [jobs.started(key, work).outcome.result() for _ in range(2)] == [2, 2]


@pytest.mark.filterwarnings("ignore:The (truth covers|responses come)")
@pytest.mark.parametrize(
    "work", [ca.audit, lambda: ca.fuse(ANSWERS), lambda: ca.calibrate(ANSWERS, TRUTH)]
)
def test_work_that_reports_no_progress_stops_and_can_start_again(work):
    key, go = object(), Event()
    gated = jobs.stoppable(lambda: go.wait() and work())
    job = jobs.started(key, gated)
    job.is_wanted = False
    go.set()
    assert isinstance(job.outcome.exception(), jobs.Stopped)
    assert repr(jobs.started(key, gated).outcome.result()) == repr(work())
