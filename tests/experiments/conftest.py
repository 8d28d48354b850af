import pytest

import crowdabm as ca


@pytest.fixture
def tiny():
    changes = {"crowd.honest.count": 8, "crowd.spammers.count": 2, "task.per_round": 30}
    return ca.Scenario().replace({"rounds": 3, "requester.compare": ["majority"], **changes})
