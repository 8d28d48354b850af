"""A sweep's runs, and what can be said from them. The run is the unit of every interval."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from crowdabm.errors import InputError, nearest
from crowdabm.experiments import designs, statistics
from crowdabm.experiments.execution import store
from crowdabm.experiments.execution.batches import RUN_COLUMNS
from crowdabm.experiments.execution.ledger import Ledger
from crowdabm.results.display import Displayed, count
from crowdabm.results.intervals import shown_means
from crowdabm.rules.arrays import Ints


@dataclass(eq=False, repr=False)
class Sweep(Displayed):
    runs: pd.DataFrame
    """A row per run: the factors, `replicate`, `seed`, each metric's mean over rounds, `error`."""
    factors: list[str]
    settings: dict[str, Any]
    """The scenario that the factors change, as plain tables."""
    warmup: int
    provenance: dict[str, Any]
    folder: Path | None
    finished: bool
    _read_kept: Callable[[str], pd.DataFrame | None]
    reused: int = 0
    """How many of the runs were found in the folder."""
    others: int = 0
    """How many more runs the folder holds, from earlier sweeps."""
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Every run in a sweep's folder, finished or not. Users' own code is not needed."""
        ledger = Ledger(store.read_manifest(Path(folder)), Path(folder))
        return cls.of(ledger, ledger.made(), ledger.manifest["factors"])

    @classmethod
    def of(cls, ledger: Ledger, runs: Ints, keys: list[str]) -> Self:
        manifest = ledger.manifest
        return cls(
            runs=ledger.labelled(ledger.figures(runs), keys),
            factors=keys,
            settings=manifest["scenario"],
            warmup=manifest["warmup"],
            provenance=manifest["provenance"],
            folder=ledger.folder,
            finished=manifest["finished"],
            _read_kept=partial(ledger.without_runs().kept, runs, keys),
            remarks=manifest.get("remarks", []),
        )

    @cached_property
    def rounds(self) -> pd.DataFrame:
        """A row per round of each run, warm-up included, if the sweep kept them."""
        return self._kept("rounds", "keep_rounds")

    @cached_property
    def workers(self) -> pd.DataFrame:
        """A row per worker of each run, if the sweep kept them."""
        return self._kept("workers", "keep_workers")

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row per worker and round of each run, where the scenario has `history`."""
        return self._kept("history", "history = true")

    def _kept(self, name: str, switch: str) -> pd.DataFrame:
        if (table := self._read_kept(name)) is None:
            raise InputError(f"this sweep kept no {name}; run it again with {switch}")
        return table

    @property
    def metrics(self) -> list[str]:
        """The columns that are summarised, among them any that you add to `runs`."""
        numbers = self.runs.select_dtypes("number")
        return [name for name in numbers if name not in (*RUN_COLUMNS, *self.factors)]

    @property
    def cells(self) -> pd.DataFrame:
        """The factors' levels, a row per cell."""
        firsts = np.unique(self._cell_of_run(), return_index=True)[1]
        return self.runs[self.factors].iloc[firsts].reset_index(drop=True)

    @property
    def failures(self) -> pd.DataFrame:
        """The runs that raised, with their errors."""
        failed = self.runs["error"].notna()
        return self.runs.loc[failed, [*self.factors, "replicate", "seed", "error"]]

    @property
    def summary(self) -> pd.DataFrame:
        """A row per cell and metric: `runs`, `mean`, and its 95% interval `low` to `high`."""
        return self.summarise()

    def summarise(self, *metrics: str) -> pd.DataFrame:
        """The summary of these metrics, or of all."""
        tasks = statistics.tasks_scored(self.runs, self.warmup)
        figures = self.runs[self.check_metrics(metrics)]
        return self._labelled(shown_means(figures, self._cell_of_run(), tasks))

    def compare(self, baseline: Mapping[str, Any] | None = None, *metrics: str) -> pd.DataFrame:
        """Each cell minus its baseline, seed by seed: `runs`, `difference`, `low` and `high`.

        `baseline` gives levels, and defaults to the first cell. Where it leaves factors out,
        a cell is set against the baseline that shares its levels of those.
        """
        figures, cell = self.runs[self.check_metrics(metrics)], self._cell_of_run()
        replicate, partner = self.runs["replicate"], statistics.partners(self.cells, baseline)
        return self._labelled(statistics.differences(figures, cell, replicate, partner))

    def averaged(self, *factors: str) -> Self:
        """Keep these factors, and average over the others in each replicate that all cells have."""
        runs = self.runs[self.runs["error"].isna()]
        cells = runs.groupby("replicate")["seed"].transform("size")
        groups = runs[cells == cells.max()].groupby([*factors, "replicate", "seed"], sort=False)
        means = groups[[*self.metrics, "rounds_run"]].mean().reset_index()
        return replace(self, runs=means.assign(ending=None, error=None), factors=list(factors))

    def with_others(self) -> Sweep:
        """With the runs that earlier sweeps left in the folder."""
        if not (self.folder and self.others):
            return self
        return replace(Sweep.load(self.folder), remarks=self.remarks)

    @property
    def notes(self) -> list[str]:
        """What a reader of the summary should know."""
        return [*self._cautions(), *self.remarks]

    def _cautions(self) -> Iterator[str]:
        total = len(self.runs)
        if not self.finished:
            yield f"Unfinished: only {total:,} runs are done."
        if len(errors := self.runs["error"].dropna()):
            yield (
                f"{len(errors):,} of {total:,} runs failed and are left out of the means. "
                f"The commonest error: {errors.mode().iloc[0]}"
            )
        if len(endings := self.runs["ending"].dropna()):
            yield f"{len(endings):,} of {total:,} runs stopped early. {endings.mode().iloc[0]}"
            cells = self.runs.loc[endings.index, self.factors].drop_duplicates().to_dict("records")
            if self.factors:
                named = "; ".join(map(designs.name_cell, cells[:5]))
                named += f", and {count(len(cells) - 5, 'more cell')}" * (len(cells) > 5)
                yield f"Their figures cover only the rounds that they ran. They are in: {named}."

    def check_metrics(self, metrics: Sequence[str]) -> list[str]:
        """These metrics, or all if none is named. Some may come in a list."""
        known, metrics = self.metrics, np.hstack([np.empty(0, str), *metrics]).tolist()
        for metric in metrics:
            if metric not in known:
                hint = nearest(metric, known) if known else "no run has finished"
                raise InputError(f"metric: no run logs {metric!r}; {hint}")
        return list(dict.fromkeys(metrics)) or known

    def _cell_of_run(self) -> Ints:
        if not self.factors:
            return np.zeros(len(self.runs), int)
        return self.runs.groupby(self.factors, sort=False, dropna=False).ngroup().to_numpy()

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        levels = self.cells.take(table.pop("cell")).reset_index(drop=True)
        return pd.concat([levels, table], axis=1)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        heading = f"Sweep of {count(len(self.runs), 'run')} in {count(len(self.cells), 'cell')}"
        return heading, self.summarise(*{"pc"}.intersection(self.metrics))


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped an experiment. `result` holds the finished runs."""

    def __init__(self, result: Sweep) -> None:
        super().__init__(f"after {len(result.runs):,} runs, which are in this error's `result`")
        self.result = result
