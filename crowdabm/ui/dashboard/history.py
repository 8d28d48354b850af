"""The owner's work, step by step, and the private file that keeps it between starts."""

import os
import time
from contextlib import suppress
from hashlib import sha256
from itertools import count, groupby
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, ValidationError

from crowdabm.errors import InputError

MOST_STEPS, MOST_BYTES = 200, 20_000_000

Keys = tuple[str, ...]
"""The way to a value. Not dotted, since a group's name may hold dots."""


class Edit(NamedTuple):
    keys: Keys
    value: Any
    """None takes the key out."""
    fault: str = ""


class Snapshot(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    settings: dict[str, Any]
    """Always those of a valid scenario."""
    pinned: dict[str, Any]
    held: tuple[Edit, ...] = ()
    """Edits that do not fit the settings, or not yet."""

    def but(self, **changes: Any) -> Snapshot:
        return self.model_copy(update=changes)

    def without(self, bad: Edit) -> Snapshot:
        return self.but(held=tuple(edit for edit in self.held if edit[:2] != bad[:2]))


class Timeline(BaseModel):
    start: dict[str, Any]
    """What the scenario file held when it was last read."""
    steps: list[Snapshot]
    undone: list[Snapshot] = []

    @property
    def now(self) -> Snapshot:
        return self.steps[-1]

    def add(self, step: Snapshot) -> None:
        if step != self.now:
            room = min(MOST_STEPS, 1 + MOST_BYTES // len(step.model_dump_json()))
            self.steps, self.undone = [*self.steps[-room:], step], []

    def back(self) -> Timeline:
        """Without the last edit that is held, whenever it was made; or else one step back."""
        now, steps = self.now, self.steps[:-1]
        if now.held:
            steps = [same for same, _ in groupby(step.without(now.held[-1]) for step in self.steps)]
        if not steps:
            raise InputError("There is nothing to undo.")
        return Timeline(start=self.start, steps=steps, undone=[*self.undone, now])

    def forward(self) -> Timeline:
        if not self.undone:
            raise InputError("There is nothing to redo.")
        *undone, step = self.undone
        return Timeline(start=self.start, steps=[*self.steps, step], undone=undone)


class Store:
    """One file for each scenario file or folder, and another for each dashboard already on it."""

    def __init__(self, subject: Path) -> None:
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "crowdabm")
        name = sha256(bytes(subject.resolve())).hexdigest()[:16]
        try:
            home.mkdir(parents=True, exist_ok=True)
            home.chmod(0o700)
            for self.number in count(1):
                self.path = home / f"{name}-{self.number}.json"
                self.lock = FileLock(self.path.with_suffix(".lock"), thread_local=False)
                with suppress(Timeout):
                    self.lock.acquire(blocking=False)
                    return
        except OSError as error:
            raise InputError(
                f"{home}: cannot keep your work here ({error.strerror}); "
                "set XDG_STATE_HOME to a folder of your own"
            ) from None

    def load(self) -> Timeline | None:
        if not self.path.exists():
            return None
        with suppress(OSError, ValidationError):
            if (history := Timeline.model_validate_json(self.path.read_bytes())).steps:
                return history
        aside = self.path.replace(self.path.with_suffix(f".damaged-{time.time_ns()}"))
        raise InputError(f"Your saved work is damaged, so this is a new start. It is now {aside}")

    def save(self, history: Timeline) -> None:
        with NamedTemporaryFile(dir=self.path.parent, delete=False) as file:  # its owner's alone
            file.write(history.model_dump_json().encode())
        Path(file.name).replace(self.path)
