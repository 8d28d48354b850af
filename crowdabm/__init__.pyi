from .errors import InputError as InputError
from .experiments.audit import Audit as Audit, audit as audit
from .experiments.experiment_file import read_experiment as read_experiment
from .experiments.optimize.optimum import Optimum as Optimum, optimize as optimize
from .experiments.sensitivity import Sensitivity as Sensitivity, sensitivity as sensitivity
from .experiments.standings import standings as standings
from .experiments.sweep import FailedRuns as FailedRuns, sweep as sweep
from .experiments.sweep_result import Sweep as Sweep, SweepInterrupted as SweepInterrupted
from .logs.buying import NextBatch as NextBatch, next_tasks as next_tasks
from .logs.calibrate.calibration import Calibration as Calibration, calibrate as calibrate
from .logs.export import export_log as export_log
from .logs.fuse import Fusion as Fusion, LogWarning as LogWarning, fuse as fuse
from .logs.read.read_log import read_log as read_log
from .logs.replay.replay import Replay as Replay, replay as replay
from .market.collector import metric as metric
from .market.engine.row import State as State, batched as batched
from .market.model import CrowdMarket as CrowdMarket
from .market.requester.agent import Requester as Requester
from .market.run import Interrupted as Interrupted, run as run
from .market.workers import (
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
from .results.result import Result as Result
from .rules.buying import Buyer as Buyer
from .rules.estimation import Estimate as Estimate, Estimator as Estimator
from .rules.fusion import FusionRule as FusionRule
from .rules.payment import PaymentRule as PaymentRule, PeerRule as PeerRule
from .rules.prospect import answer_threshold as answer_threshold
from .rules.settings import Choice as Choice
from .rules.sheets import Sheets as Sheets
from .rules.theory.formulas import asymptotic_pc as asymptotic_pc, exact_pc as exact_pc
from .scenario.schema import Scenario as Scenario
from .scenario.traits import Trait as Trait
from .ui import plots as plots
from .ui.reports.run import write_report as write_report
from .ui.reports.sweep import write_sweep_report as write_sweep_report

__version__: str
