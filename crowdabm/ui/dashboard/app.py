"""The page: controls at the side, and one of four views. Streamlit runs it after every edit."""

from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from crowdabm.errors import InputError
from crowdabm.experiments.designs import digest
from crowdabm.experiments.sweep_result import Sweep
from crowdabm.results.display import count
from crowdabm.scenario.schema import Scenario
from crowdabm.ui.dashboard import controls, exhibits, show, work
from crowdabm.ui.dashboard.draft import Draft, differences, sweepable

state = st.session_state
KEEP: dict[str, Any] = {"persist_state": "session"}
"""A view's own controls keep their values while another view is shown."""
LISTED = 5


def page(start: Scenario, name: str) -> None:
    st.set_page_config("crowdabm", layout="wide", initial_sidebar_state=380)
    show.style()
    if "draft" not in state:
        state.draft, state.pinned = Draft(start, name), start
    draft: Draft = state.draft
    try:
        scenario, fault = draft.check(), None
    except InputError as error:
        scenario, fault = draft.last_valid, str(error)
    with st.sidebar:
        controls.sidebar(draft)
    view = state.setdefault("view", "Run")
    lead = "In the sidebar: " * (view == "Open") + _describe(draft, scenario)
    show.heading(f"crowdabm: {draft.name}", lead)
    views = {"Run": _run, "Compare": _compare, "Sweep": _sweep, "Open": _open}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.segmented_control(
            "View", list(views), key="view", required=True, label_visibility="collapsed"
        )
        status = st.container(key="status").empty()
        _actions(draft, scenario, is_valid=not fault)
    places = {name: st.container() if name == view else st.empty() for name in views}
    with places[view], show.faults():  # a place each, or the last view would linger during work
        if fault and view != "Open":
            show.note(fault, tone="fault")
            st.button("Undo", on_click=draft.restore, args=[scenario], icon=":material/undo:")
        else:
            views[view](scenario, status)


def _actions(draft: Draft, scenario: Scenario, is_valid: bool) -> None:
    is_pinned = scenario == state.pinned
    st.button(
        "Pinned" if is_pinned else "Pin",
        key="pin",
        on_click=lambda: state.update(pinned=draft.last_valid),
        disabled=is_pinned or not is_valid,
        icon=":material/keep:",
    )
    st.button(
        "Reset",
        on_click=draft.restore,
        args=[draft.start],
        disabled=is_valid and scenario == draft.start,
        icon=":material/restart_alt:",
    )
    show.download("scenario.toml", scenario.to_toml, disabled=not is_valid)


def _run(scenario: Scenario, status: Any) -> None:
    key = ("run", _identity(scenario))
    label = "Running" if state.get("has_run") else "Running (the very first run compiles)"
    result = show.worked(key, label, partial(work.run, scenario), status)
    state.has_run = True
    exhibits.result(key, result)


def _compare(scenario: Scenario, status: Any) -> None:
    pinned = state.pinned.replace({"seed": scenario.seed})
    changed = differences(pinned, scenario)
    if changed.empty:
        show.note(
            "These settings are pinned. Change any of them in the sidebar, other than the seed, "
            "to see both markets run on the same seeds.",
            tone="caution",
        )
        return
    changed.columns = ["setting", work.PINNED, work.CURRENT]
    left, middle, right = st.columns([4, 1.2, 2.8], gap="medium")
    with left:
        show.tables({"": changed})
    with middle:
        replicates = _replicates("compared", 10)
    keys, sides = [], []
    for name, side in {work.PINNED: pinned, work.CURRENT: scenario}.items():
        keys.append(("replicates", _identity(side), replicates))
        job = partial(work.replicate, side, replicates)
        sides.append(show.worked(keys[-1], f"Running the {name} settings", job, status))
    study, by_round = work.paired(*sides)
    with right:
        metrics = exhibits.choose_metrics(study, "compared-metrics", ["pc", "cost_per_task"])
    exhibits.comparison(tuple(keys), study, by_round, metrics)


def _sweep(scenario: Scenario, status: Any) -> None:
    now = sweepable(scenario)
    left, middle, right, last = st.columns([3, 3, 1.5, 1.5], vertical_alignment="bottom")
    first = list(now).index("payment.threshold")
    key = left.selectbox("Setting", list(now), first, key="factor", **KEEP)
    usual = work.suggest(scenario, key, now[key], controls.words_of(state.draft, key))
    hint = "A list, as in 1, 3, 5, or LOW:HIGH:STEP"
    values = middle.text_input("Values", usual, key=f"values-{digest(key)}", help=hint, **KEEP)
    with right:
        replicates = _replicates("swept-replicates", 5)
    asked = ("sweep", _identity(scenario), key, values, replicates)
    if last.button("Run sweep", type="primary", width="stretch"):
        job = partial(work.sweep, scenario, key, values, replicates)
        state.swept_last = asked, show.worked(asked, "Sweeping", job, status)
    if "swept_last" not in state:
        show.note("Runs the market in the sidebar at each value, on the same seeds.")
        return
    subject, study = state.swept_last
    with st.container():
        if subject != asked:
            show.remarks(["The settings have changed since this sweep. Run it again to follow."])
    exhibits.sweep(subject, study)


def _open(_: Scenario, status: Any) -> None:
    left, right = st.columns([3, 1], vertical_alignment="bottom")
    chosen = left.selectbox(
        "Saved result, sweep or scenario",
        work.saved(Path()),
        index=None,
        key="opened",
        placeholder="Choose one, or type any path",
        accept_new_options=True,
        **KEEP,
    )
    if not chosen:
        show.note("Listed: what is in outputs/, and the scenario files here and in scenarios/.")
        return
    path = Path(chosen.strip().strip("\"'")).expanduser()
    subject = ("open", path, path.stat().st_mtime_ns if path.exists() else None)
    found = show.worked(subject, "Opening", lambda _: work.load(path), status)
    try:
        scenario = found if isinstance(found, Scenario) else Scenario.from_dict(found.settings)
        right.button("Use its scenario", on_click=_adopt, args=[scenario, path], width="stretch")
        show.note(f"Opened: {_summary(scenario)}")
    except InputError as error:  # it may name a kind or rule whose plugin is not loaded
        show.note(f"Its scenario cannot be run here: {error}")
    if isinstance(found, Scenario):
        st.code(found.to_toml()[:20_000], language="toml")
    elif isinstance(found, Sweep):
        exhibits.sweep(subject, found)
    else:
        exhibits.result(subject, found)


def _adopt(scenario: Scenario, path: Path) -> None:
    state.draft, state.view = Draft(scenario, path.resolve().name), "Run"


def _replicates(key: str, usual: int) -> int:
    return st.number_input("Replicates", 2, 1000, usual, key=key, **KEEP)


def _identity(scenario: Scenario) -> str:
    return digest(scenario.to_dict())


def _describe(draft: Draft, scenario: Scenario) -> str:
    changed = differences(draft.start, scenario)
    listed = [f"{key} = {value}" for key, _, value in changed.itertuples(index=False)]
    return _summary(scenario) + (f" Changed: {_some(listed)}." if listed else "")


def _summary(scenario: Scenario) -> str:
    groups = _some([f"{group.count:,} {name}" for name, group in scenario.crowd.items()])
    return (
        f"{count(scenario.population, 'worker')} ({groups}), {count(scenario.rounds, 'round')} of "
        f"{count(scenario.task.per_round, 'task')}, {scenario.payment.rule} pay."
    )


def _some(items: list[str]) -> str:
    more = f" and {len(items) - LISTED:,} more" if len(items) > LISTED else ""
    return ", ".join(items[:LISTED]) + more
