import pytest

import crowdabm as ca
from crowdabm.rules.registry import Registry


@pytest.fixture
def tiny():
    changes = {"crowd.honest.count": 8, "crowd.spammers.count": 2, "task.per_round": 30}
    return ca.Scenario().replace({"rounds": 3, **changes})


@pytest.fixture
def own_code():
    """Forget the kinds, rules and metrics that a test defines."""
    assert ca.CrowdMarket  # which enters the built-in ones
    before = {noun: dict(registry) for noun, registry in Registry.every.items()}
    yield
    for noun, entries in before.items():
        Registry.every[noun].clear()
        Registry.every[noun].update(entries)
