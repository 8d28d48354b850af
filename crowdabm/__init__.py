"""An agent-based simulator of a crowdsourcing market. The names below load on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "errors": "InputError",
    "experiments.sweeping": "sweep",
    "logs.fusing": "Fusion LogWarning fuse",
    "logs.reading": "read_log",
    "market.metrics": "metric",
    "market.model": "CrowdMarket",
    "market.requester": "Requester",
    "market.result": "Result",
    "market.running": "Interrupted run",
    "market.workers": "HonestWorker Spammer StatisticalWorker Worker State batched",
    "market.workers.cheats": "Colluder Learner Mimic",
    "rules.estimation": "Estimate Estimator",
    "rules.fusion": "FusionRule",
    "rules.payment": "PaymentRule",
    "rules.prospect": "answer_threshold",
    "rules.sheets": "Sheets",
    "rules.theory": "asymptotic_pc exact_pc",
    "scenario.schema": "Scenario",
    "scenario.traits": "Trait",
    "ui.report": "write_report",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME_OF)
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("crowdabm.ui.plots")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'crowdabm' has no attribute {name!r}")
    return getattr(import_module(f"crowdabm.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "plots"]
