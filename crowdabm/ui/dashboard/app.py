"""The page: controls at the side, and one of the views. Streamlit runs it after every edit."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import streamlit as st

from crowdabm.ui.dashboard import controls, log_view, show, views
from crowdabm.ui.dashboard.draft import Draft, differences, listed
from crowdabm.ui.dashboard.widgets import ask, button, drop_unmet, state, take_input

OF_THE_SIDEBAR: dict[str, Callable[[Draft], None]] = {
    "Run": views.run,
    "Compare": views.compare,
    "Sweep": views.sweep,
    "Audit": views.audit,
}
_EDITING = Lock()
"""All tabs work on the one draft."""
_latest: dict[str, Any] = {}
"""The view and other choices of the tab that was last used. A reload comes back to them."""


def page(draft: Draft, uploads: Path) -> None:
    st.set_page_config("crowdabm", layout="wide", initial_sidebar_state=330)
    with _EDITING:
        state.setdefault("choices", dict(_latest))
        draft.follow_file()
        take_input()
        _latest.update(state.choices)
        with st.sidebar, st.container(gap="xsmall"):
            controls.sidebar(draft)
    changed = listed(differences(draft.start, draft.scenario))
    title = f"crowdabm: {draft.file.name if draft.file else 'the default market'}"
    with st.container(gap=None, key="top"):
        show.heading(title, f"Changed: {changed}." if changed else "Nothing is changed.")
        show.begin()

    shown = OF_THE_SIDEBAR | {"Open": views.open_}
    shown["Log"] = partial(log_view.show_log, uploads)
    with st.container(horizontal=True, horizontal_alignment="distribute", key="bar"):
        about = {"options": list(shown), "required": True, "label_visibility": "collapsed"}
        view = ask(st.segmented_control, "View", "view", "Run", **about)
        with st.container(horizontal=True, gap="xsmall", width="content"):
            _actions(draft)
    places = {name: st.container() if name == view else st.empty() for name in shown}
    with places[view], show.faults():  # a place each, or the last view would linger during work
        show.note(*draft.notices, tone="caution")
        show.note(*draft.faults.values(), tone="fault")
        if draft.faults and view in OF_THE_SIDEBAR:
            show.note("Correct the marked value, or press Undo, which takes back that one alone.")
        else:
            shown[view](draft)
    drop_unmet()
    show.end()


def _actions(draft: Draft) -> None:
    button("Undo", draft.undo, "undo")
    button("Redo", draft.redo, "redo")
    pin = "Pinned" if draft.scenario == draft.pinned else "Pin"
    button(pin, draft.pin, "keep", key="pin", width=92)
    button("Reset", lambda: draft.adopt(draft.start), "restart_alt")
    show.download("scenario.toml", None if draft.faults else draft.scenario.to_toml)
