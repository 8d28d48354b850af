from threading import Event

from crowdabm.ui.dashboard import chores


def test_a_chore_is_shared_and_one_that_failed_is_tried_again():
    outcomes = iter([0, 4])
    key, work = object(), lambda progress: 8 / next(outcomes)
    assert isinstance(chores.started(key, work).outcome.exception(), ZeroDivisionError)
    assert [chores.started(key, work).outcome.result() for _ in range(2)] == [2, 2]


def test_one_that_is_no_longer_wanted_stops_and_can_start_again():
    key, go = object(), Event()

    def work(progress):
        go.wait()
        progress(0.5)
        return "done"

    chore = chores.started(key, work)
    chore.is_wanted = False
    go.set()
    assert isinstance(chore.outcome.exception(), chores.Stopped)
    assert chores.started(key, work).outcome.result() == "done"
