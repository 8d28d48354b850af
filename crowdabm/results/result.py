"""A run's tables, in memory and on disk."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from crowdabm.errors import InputError
from crowdabm.results import files, intervals, notes
from crowdabm.results.display import Displayed, count
from crowdabm.scenario import toml
from crowdabm.scenario.schema import Scenario, check_format

FILES = ("rounds.csv", "workers.csv", "history.csv", "summary.csv", "scenario.toml", "report.html")
COUNTS = ("round", "tasks", "worker", "sheets", "answers", "right_answers")


@dataclass(eq=False, repr=False)
class Result(Displayed):
    settings: dict[str, Any]
    """The resolved scenario as plain tables, readable without the user's own kinds and rules."""
    rounds: pd.DataFrame
    workers: pd.DataFrame
    history: pd.DataFrame | None
    """A row per worker and round, where the scenario asks for it."""
    provenance: dict[str, Any]

    @cached_property
    def scenario(self) -> Scenario:
        return Scenario.from_dict(self.settings)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """`mean`, `low` and `high` (95%) of each column of `rounds`, for this run's crowd."""
        return intervals.summarise(self.rounds)

    @property
    def ending(self) -> str | None:
        """Why the run stopped early, if it did."""
        return self.provenance.get("ending")

    @property
    def has_work(self) -> bool:
        """Whether any task was done."""
        return "pc" in self.rounds

    @property
    def posted_threshold(self) -> float:
        """T in the last round."""
        if "threshold" in self.rounds:
            return float(self.rounds["threshold"].iloc[-1])
        return self.settings["payment"]["threshold"]

    @property
    def notes(self) -> list[str]:
        """Why the market collapsed, or a figure is missing."""
        return list(notes.remarks(self))

    def save(self, folder: str | Path, overwrite: bool = False) -> Path:
        folder = Path(folder)
        files.check_free(folder, FILES, overwrite)
        tables = {"rounds": self.rounds, "workers": self.workers, "history": self.history}
        with files.staged(folder) as scratch:
            for name, table in (tables | {"summary": self.summary.reset_index()}).items():
                if table is not None:
                    files.write_csv(table, scratch / f"{name}.csv")
            text = toml.dumps(self.settings | {"provenance": self.provenance})
            (scratch / "scenario.toml").write_text(text, encoding="utf-8")
            for name in FILES:  # none of an overwritten result may linger
                (folder / name).unlink(missing_ok=True)
        return folder

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        folder = Path(folder)
        settings = toml.read(folder / "scenario.toml")
        if "provenance" not in settings:
            raise InputError(f"{folder}: not a saved result; its scenario.toml has no [provenance]")
        check_format(provenance := settings.pop("provenance"))

        def read(name: str, *needed: str) -> pd.DataFrame:
            return files.read_csv(folder / f"{name}.csv", ("group", "kind"), COUNTS, needed)

        history = read("history", "round", "earnings") if settings.get("history") else None
        rounds, workers = read("rounds", "round", "cost"), read("workers", "worker", "earnings")
        return cls(settings, rounds, workers, history, provenance)

    def _overview(self) -> tuple[str, pd.DataFrame]:
        size = f"{count(len(self.rounds), 'round')} with {count(len(self.workers), 'worker')}"
        return f"Result of {size}", self.summary.reset_index()
