"""A sweep as people read it: tables of text for the terminal, and its page."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from crowdabm.errors import InputError
from crowdabm.experiments.execution import store
from crowdabm.experiments.standings import standings
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.results import files
from crowdabm.results.display import count, figure
from crowdabm.results.metrics import term
from crowdabm.rules.settings import settings_of
from crowdabm.scenario import toml
from crowdabm.scenario.groups import WORKER_KINDS
from crowdabm.scenario.schema import Scenario
from crowdabm.ui.glossary import capital, name
from crowdabm.ui.page import Page, Plot, Section, Tone
from crowdabm.ui.plots import sweep as sweep_plots
from crowdabm.ui.plots.sweep import level_text, short_names
from crowdabm.ui.reports.next_step import Plugins, on_scenario
from crowdabm.ui.reports.sweep_finding import finding

PAGE_ROWS = 300
PLOTTED_FACTORS = 6
COMPANIONS = {"cost": "cost_per_task", "honest_wage": "spammer_wage"}
TONES: dict[str, Tone] = {"best": "holds", "tied": "holds", "left out": "fails"}
TERMS = {
    "cell": "One combination of the settings that are varied.",
    "baseline": "The cell that the others are compared with.",
    "paired difference": "The gap between two cells on the same crowds, which cancels much of "
    "the luck. Judge a gap by this, not by whether two intervals overlap.",
    "warm-up": "The first rounds of a run, which are left out of its means.",
    "tied": "Its gap from the best, crowd by crowd, may be luck. So a small but steady gap is "
    "not a tie, and a larger but erratic one can be.",
}
BEST = "best.toml"

Baseline = Mapping[str, Any] | None


def write_sweep_report(
    study: Sweep,
    path: str | Path,
    metrics: Sequence[str] | None = None,
    baseline: Baseline = None,
    overwrite: bool = False,
) -> Path:
    """Write the finding, plots, means and paired differences as one self-contained HTML file."""
    return page(study, metrics, baseline).write(path, overwrite)


def page(
    study: Sweep,
    metrics: Sequence[str] | None = None,
    baseline: Baseline = None,
    plugins: Plugins = None,
) -> Page:
    """The finding is about the first metric."""
    title = "A sweep of " + ", ".join(study.factors) if 0 < len(study.factors) < 3 else "A sweep"
    if "pc" not in study.metrics:
        said = [f"None of the {count(len(study.runs), 'run')} of this sweep got a task done."]
        return Page(title, said, None, closing_sections(study), study.notes)
    shown = with_companions(study, metrics or usual_metrics(study))
    table = standings(study, shown[0])
    next_step = None
    best = best_scenario(study, table if term(shown[0]).better else standings(study))
    if best:
        by = name(_ranking_metric(shown[0]))
        sentence = f"Check the cell with the best {by} on crowds that it has not met."
        sentence = sentence if len(table) > 1 else "See one of its runs, round by round."
        advice = sentence, "run", "--seed", best.seed % 1000 + 1
        next_step = on_scenario(advice, Path(study.folder or "", BEST), best.to_dict(), plugins)

    def sections() -> Iterator[Section]:
        if plots := _plots(study, shown, baseline):
            yield Section("What happened", plots=plots)
        for heading, rows in tables(study, shown, baseline, PAGE_ROWS, table).items():
            tones = [TONES.get(standing) for standing in rows.get("standing", ())]
            is_long = heading.startswith("Paired") and len(rows) > 12
            yield Section(heading, table=rows, row_tones=tones, folded=is_long)
        yield from closing_sections(study)
        if best and study.factors:
            yield Section("The best cell's scenario", code=best.to_toml())

    said, terms = finding(study, table, shown[0]), terms_of(study.factors)
    return Page(title, said, next_step, sections, study.notes, terms)


def usual_metrics(study: Sweep, first: str = "pc") -> list[str]:
    """Hourly pay is among them, since most factors move it unasked."""
    cost = "cost_per_task" if "cost_per_task" in study.metrics else "cost"
    return [
        first,
        *(m for m in (cost, "honest_wage", "scale") if m in study.metrics and m != first),
    ]


def with_companions(study: Sweep, metrics: Sequence[str]) -> list[str]:
    """Cost per task goes with cost, and the spammers' hourly pay with the honest workers'."""
    known = study.runs.filter(COMPANIONS.values()).dropna(axis=1, how="all")
    pairs = (
        (each, COMPANIONS[each] if COMPANIONS.get(each) in known else each) for each in metrics
    )
    return list(dict.fromkeys(each for pair in pairs for each in pair))


def best_scenario(study: Sweep, ranks: pd.DataFrame) -> Scenario | None:
    """None if no cell is best, or if its scenario needs code that is not loaded."""
    for cell, levels in ranks[ranks["standing"] == "best"].to_dict("index").items():
        with suppress(InputError):
            changes = {key: _as_given(levels[key]) for key in study.factors}
            scenario = Scenario.from_dict(study.settings).replace(changes)
            if "scale" in study.metrics:
                return scenario.scaled(float(study.summarise("scale")["mean"][cell]))
            return scenario
    return None


def keep(study: Sweep, metrics: Sequence[str], baseline: Baseline) -> None:
    """Save in the sweep's folder its best cell, and what its report is to show."""
    assert study.folder
    with store.claim(study.folder, overwrite=False) as manifest:
        known = study.check_metrics(metrics) if "pc" in study.metrics else None
        shown = {"metrics": known, "baseline": baseline}
        store.write_manifest(study.folder, (manifest or {}) | {"shown": shown})
        if known and (best := best_scenario(study, standings(study, _ranking_metric(known[0])))):
            with files.staged(study.folder, BEST) as scratch:
                (scratch / BEST).write_text(best.to_toml(), encoding="utf-8")


def tables(
    study: Sweep,
    metrics: Sequence[str],
    baseline: Baseline,
    most: int,
    ranks: pd.DataFrame | None = None,
) -> dict[str, pd.DataFrame]:
    """The means and the paired differences by title, each cut to `most` rows."""
    if "pc" not in study.metrics:
        return {}
    cells = study.cells
    if not study.factors:
        summary = study.summarise(*metrics, *study.metrics)
        columns = {"figure": summary["metric"].map(name), "mean": _intervals(summary, "mean")}
        return {f"Means of {count(len(study.runs), 'run')} [95% interval]": pd.DataFrame(columns)}
    ranks = standings(study, metrics[0]) if ranks is None else ranks
    chosen, cut = cells.index, ""
    if len(cells) > most:
        better = term(metrics[0]).better
        chosen = (-better * ranks["mean"]).sort_values(kind="stable").index[:most]
        cut = f"; the {'best' if better else 'first'} {most} of {len(cells):,} cells"
    means = _wide(study, study.summarise(*metrics), "mean", cells.loc[chosen])
    if len(cells) > 1 and ranks["standing"].any() and ranks["runs"].max() > 1:
        standing = ranks["standing"][chosen].replace("behind", "").to_numpy()
        means.insert(len(study.factors), "standing", standing, allow_duplicates=True)
    found = {f"Means{' [95% interval]' * bool(ranks['runs'].max() > 1)}{cut}": means}
    if len(cells) > 1 and (baseline or sweep_plots.is_grid(cells) or len(cells) <= 12):
        levels = baseline or {key: cells[key][0] for key in cells}
        named = ", ".join(f"{key} = {level_text(level)}" for key, level in levels.items())
        gaps = study.compare(baseline, *_measured(metrics))
        found[f"Paired differences from {named}{cut}"] = _wide(
            study, gaps, "difference", cells.loc[chosen]
        )
    return found


def closing_sections(study: Sweep) -> list[Section]:
    """The failed runs, if any, and the scenario."""
    code = toml.dumps(study.settings | {"provenance": study.provenance})
    failed = Section("Failed runs", table=study.failures[:PAGE_ROWS], tone="fails")
    return [
        *[failed] * bool(len(study.failures)),
        Section("The scenario that is varied", code=code),
    ]


def terms_of(keys: Iterable[str]) -> dict[str, str]:
    """The words of any experiment, and what the schema or a kind of worker says of these keys."""
    known = {
        key: field.description for key, field in (*Scenario.model_fields.items(), *Scenario.walk())
    }
    traits = {n: t.doc for kind in WORKER_KINDS.values() for n, t in settings_of(kind).items()}
    found = {}
    for key in keys:
        trait = next(filter(None, map(traits.get, key.split(".")[2:])), "")
        found[key] = known.get(key) or (trait and f"{trait.rstrip('.')}.")
    return TERMS | {k: capital(re.sub(r"^\w[:,] ", "", text)) for k, text in found.items() if text}


def _ranking_metric(metric: str) -> str:
    return metric if term(metric).better else "pc"


def _as_given(level: Any) -> Any:
    """Tables, and levels of mixed types, are kept as text."""
    return (
        None if level == "unset" else toml.parse_value(level) if isinstance(level, str) else level
    )


def _measured(metrics: Sequence[str]) -> Sequence[str]:
    return [metric for metric in metrics if metric != "scale"] or metrics


def _plots(study: Sweep, metrics: Sequence[str], baseline: Baseline) -> list[Plot]:
    varied = sweep_plots.by_prominence(cells := study.cells)[:PLOTTED_FACTORS]
    plots: list[Plot] = []
    for metric in _measured(metrics) if varied else ():
        is_simple = len(varied) <= 2 and sweep_plots.is_grid(cells)
        plots += [partial(sweep_plots.lines, study, metric, x) for x in varied[: is_simple or None]]
        if len(varied) > 1:
            plots.append(partial(sweep_plots.heat_map, study, metric, None, None))
        if baseline:
            plots.append(partial(sweep_plots.differences, study, metric, baseline, None))
    rules = [m for m in study.metrics if m.startswith("pc_") and m != "pc_balanced"]
    if len(varied) == 1 and len(rules) > 1 and varied != ["requester.fusion"]:
        plots.append(partial(sweep_plots.lines, study, rules[: sweep_plots.LINES], None))
    return plots


def _wide(study: Sweep, table: pd.DataFrame, centre: str, cells: pd.DataFrame) -> pd.DataFrame:
    """A row for each of these cells that the table has, and a column per metric."""
    table, metrics = cells.merge(table, on=study.factors), table["metric"].nunique() or 1
    runs = table["runs"].to_numpy().reshape(-1, metrics).max(axis=1)
    wide = table[study.factors][::metrics].assign(runs=runs).map(level_text)
    wide = wide.rename(columns=short_names(study.factors))
    for metric, rows in table.groupby("metric", sort=False):
        texts = _intervals(rows, centre)
        wide.insert(wide.shape[1], name(str(metric)), texts, allow_duplicates=True)
    return wide


def _intervals(table: pd.DataFrame, centre: str) -> list[str]:
    rows = table[["metric", centre, "low", "high"]].itertuples(index=False)
    return [figure(m, mean, low, high, centre == "difference") for m, mean, low, high in rows]
