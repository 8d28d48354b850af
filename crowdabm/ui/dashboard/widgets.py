"""Widgets whose input is taken at the top of a run: first what was typed, then what was clicked.

Streamlit's callbacks come in no set order, so a click could overtake the value typed before it.
Newer input may end a run at any use of `state`, so each is struck off only when it is done.
"""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from secrets import token_hex
from typing import Any, NoReturn

import streamlit as st

from crowdabm.errors import InputError

state = st.session_state


@dataclass
class _Binding:
    key: str
    held: Any
    """What the widget held when it was last read."""
    store: Callable[[Any], object]


def take_input() -> None:
    """Stops at a click that waits for the page: see `wanted`. Those after it wait their turn."""
    for binding in list(state.setdefault("bindings", {}).values()):
        if (held := state.get(binding.key, binding.held)) != binding.held:
            binding.store(held)
            binding.held = held
    clicks = state.setdefault("clicks", [])
    while clicks and callable(clicks[0]):
        try:
            clicks[0]()
        except InputError as error:
            st.toast(literal(str(error)))
        del clicks[0]


def bound(
    widget: Callable[..., Any],
    label: str,
    name: Hashable,
    value: Any,
    store: Callable[[Any], object],
    /,
    **options: Any,
) -> None:
    """A widget that shows `value` and hands edits to `store`.

    One that holds something else is replaced, not set: the browser may yet send its old value.
    The option `means` reads what it holds, so that 0,25 may stay in a box whose value is 0.25.
    """
    bindings, means = state.setdefault("bindings", {}), options.pop("means", lambda held: held)
    binding = bindings.get((widget.__name__, name))
    if not binding or binding.key not in state or means(binding.held) != means(value):
        binding = bindings[widget.__name__, name] = _Binding(token_hex(8), value, store)
    binding.store = store
    if options.get("help"):
        options["help"] = literal(options["help"])
    widget(label, key=binding.key, **options | _starting_at(binding.held, widget, options))


def _starting_at(value: Any, widget: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """Not through `state`: a value put there by a run that is then stopped is never sent."""
    parameters = signature(widget).parameters
    if "index" not in parameters:
        return {"default" if "default" in parameters else "value": value}
    choices = list(options["options"])
    return {"index": choices.index(value) if value in choices else None}


def ask(widget: Callable[..., Any], label: str, name: str, usual: Any, /, **options: Any) -> Any:
    """A widget for a view's own choice, which the tab remembers while another view is shown."""
    value = state.choices.get(name, usual)
    if "options" in options and isinstance(value, list):
        value = [each for each in value if each in options["options"]] or usual
    elif "options" in options and value not in options["options"]:
        value = usual
    bound(widget, label, name, value, partial(choose, name), **options)
    return value


def choose(name: str, value: Any) -> None:
    state.choices[name] = value


def button(label: str, act: Callable[[], object] | str, icon: str = "", **options: Any) -> None:
    """Never disable one: the value that is being typed may be about to enable it."""
    clicked = partial(state.clicks.append, act)
    st.button(label, on_click=clicked, icon=f":material/{icon}:" if icon else None, **options)


def wanted(label: str, icon: str = "", **options: Any) -> bool:
    """A button for what the page has yet to work out. True once it is its turn, until `grant`."""
    button(literal(label), label, icon, key=f"wish for {label}".encode().hex(), **options)
    return state.clicks[:1] == [label]


def grant(act: Callable[[], object]) -> NoReturn:
    """Say what the click that is `wanted` does, and go on to it in a new run."""
    state.clicks[0] = act
    st.rerun()


def drop_unmet() -> None:
    """At the end of a run, a click that still waits has lost its button."""
    if clicks := state.clicks:
        del clicks[0]
        if clicks:
            st.rerun()


def literal(text: str) -> str:
    """Labels and tooltips are read as Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
