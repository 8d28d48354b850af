"""An agent-based simulator of a crowdsourcing market."""

lazy from .errors import InputError as InputError
lazy from .experiments.audit import Audit as Audit, audit as audit
lazy from .experiments.experiment_file import read_experiment as read_experiment
lazy from .experiments.optimize.optimum import Optimum as Optimum, optimize as optimize
lazy from .experiments.sensitivity import Sensitivity as Sensitivity, sensitivity as sensitivity
lazy from .experiments.standings import standings as standings
lazy from .experiments.sweep import FailedRuns as FailedRuns, sweep as sweep
lazy from .experiments.sweep_result import Sweep as Sweep, SweepInterrupted as SweepInterrupted
lazy from .logs.buying import NextBatch as NextBatch, next_tasks as next_tasks
lazy from .logs.calibrate.calibration import Calibration as Calibration, calibrate as calibrate
lazy from .logs.export import export_log as export_log
lazy from .logs.fuse import Fusion as Fusion, LogWarning as LogWarning, fuse as fuse
lazy from .logs.read.read_log import read_log as read_log
lazy from .logs.replay.replay import Replay as Replay, replay as replay
lazy from .market.collector import metric as metric
lazy from .market.engine.row import State as State, batched as batched
lazy from .market.model import CrowdMarket as CrowdMarket
lazy from .market.requester.agent import Requester as Requester
lazy from .market.run import Interrupted as Interrupted, run as run
lazy from .market.workers import (
    Colluder as Colluder,
    HonestWorker as HonestWorker,
    Learner as Learner,
    Mimic as Mimic,
    Spammer as Spammer,
    StatisticalWorker as StatisticalWorker,
    StrategicWorker as StrategicWorker,
    SurveyedWorker as SurveyedWorker,
    Worker as Worker,
)
lazy from .results.result import Result as Result
lazy from .rules.buying import Buyer as Buyer
lazy from .rules.estimation import Estimate as Estimate, Estimator as Estimator
lazy from .rules.fusion import FusionRule as FusionRule
lazy from .rules.payment import PaymentRule as PaymentRule, PeerRule as PeerRule
lazy from .rules.prospect import answer_threshold as answer_threshold
lazy from .rules.settings import Choice as Choice
lazy from .rules.sheets import Sheets as Sheets
lazy from .rules.theory.formulas import asymptotic_pc as asymptotic_pc, exact_pc as exact_pc
lazy from .scenario.schema import Scenario as Scenario
lazy from .scenario.traits import Trait as Trait
lazy from .ui import plots as plots
lazy from .ui.reports.run import write_report as write_report
lazy from .ui.reports.sweep import write_sweep_report as write_sweep_report

__version__ = "0.5.0"
__all__ = [name for name in dir() if name[0] != "_"]
