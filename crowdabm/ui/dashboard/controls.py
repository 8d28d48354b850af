"""The sidebar: a control for each key of the schema and each trait of a kind."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, get_args, get_origin

import streamlit as st
from pydantic.fields import Field, FieldInfo

from crowdabm.rules.settings import Choice, Setting, settings_of
from crowdabm.scenario.distributions import FAMILIES, Distribution
from crowdabm.scenario.groups import WORKER_KINDS, Group
from crowdabm.scenario.rivals import OWN_TABLES, own_key
from crowdabm.scenario.schema import PLUGIN_TABLES, Scenario
from crowdabm.scenario.table import Table
from crowdabm.scenario.template import choices
from crowdabm.ui.dashboard import show, typed
from crowdabm.ui.dashboard.draft import NUMBER, Draft, form_of, forms_of
from crowdabm.ui.dashboard.history import Keys
from crowdabm.ui.dashboard.widgets import ask, bound, button, choose, literal, state

FIRST = ("seed", "rounds")
TABLES = ("payment", "task", "crowd", "requester", "buying", "rivals")
"""In the order shown. The schema's other keys follow under "More"."""
WIDE = ("rule", "fusion", "difficulty")
SHARES = {hundredths / 100 for hundredths in range(1, 100)}
LONGEST_LIST = 200
"""More observed values than this are kept, but not put in a box."""


def sidebar(draft: Draft) -> None:
    _fields(draft, (), Scenario, FIRST)
    for name in TABLES:
        with st.expander(name.capitalize(), expanded=name == TABLES[0]):
            {"crowd": _crowd, "rivals": _rivals}.get(name, _table)(draft, (name,))
    with st.expander("More"):
        rest = [name for name in Scenario.model_fields if name not in (*FIRST, *TABLES, "schedule")]
        for name in filter(Scenario.subtable, rest):
            _table(draft, (name,))
        _fields(draft, (), Scenario, [name for name in rest if not Scenario.subtable(name)])
    if schedule := draft.get(("schedule",)):
        show.note(f"The file's [schedule] still applies, from round {next(iter(schedule))} on.")


def words_of(draft: Draft, key: str) -> Sequence[str]:
    """The words that a dotted key accepts, where it takes one of a few."""
    if field := dict(Scenario.walk()).get(own_key(key)):
        return choices(field)
    group, _, name = key.removeprefix("crowd.").rpartition(".")
    if not key.startswith("crowd."):
        return getattr(_declarations(draft, tuple(group.split("."))).get(name), "words", ())
    if name in Group.model_fields:
        return choices(Group.model_fields[name])
    kind = draft.get(("crowd", group, "kind"))
    return getattr(settings_of(WORKER_KINDS[kind]).get(name), "words", ()) if kind else ()


def _mark(draft: Draft, keys: Keys) -> None:
    """Under a control whose edit does not fit: why not."""
    fault = draft.faults.get(keys, "").removeprefix(f"{'.'.join(keys)}: ")
    show.note(fault, tone="mark")


def _choice(
    draft: Draft, keys: Keys, label: str, words: Sequence[str], doc: str | None, usual: str = ""
) -> None:
    value, store = draft.get(keys) or usual, partial(draft.set, keys)
    bound(st.selectbox, label, keys, value, store, options=words, help=doc)
    _mark(draft, keys)


def _box(
    draft: Draft,
    keys: Keys,
    label: str,
    read: Callable[[str], Any] = typed.one,
    is_optional: bool = False,
    usual: object = None,
    **about: Any,
) -> None:
    """Text, since a browser's number box drops what it cannot read. A blank is the default."""

    def store(text: str) -> None:
        draft.unset(keys) if is_optional and not text.strip() else draft.set(keys, read(text))

    text = typed.as_text(usual if (value := draft.get(keys)) is None else value)
    about |= {"means": read, "placeholder": "unset", "autocomplete": "off"}
    bound(st.text_input, label, keys, text, store, **about)
    _mark(draft, keys)


def _table(draft: Draft, keys: Keys) -> None:
    table, place = Scenario.subtable(keys[-1]), st.container()
    assert table
    if Scenario.optional_subtable(keys[-1]):
        is_on, switch = isinstance(draft.get(keys), dict), partial(draft.switch, keys)
        with place:
            bound(st.toggle, keys[-1], keys, is_on, switch, help=table.__doc__)
            _mark(draft, keys)
        if not is_on:
            return
        place = place.container(border=True)
    with place:
        _fields(draft, keys, table, table.model_fields)
        for name, setting in _declarations(draft, keys).items():
            if isinstance(setting, Choice):
                _choice(
                    draft, (*keys, name), name, setting.words, _explained(setting), setting.default
                )
            else:
                _box(draft, (*keys, name), name, usual=setting.default, help=_explained(setting))


def _fields(draft: Draft, keys: Keys, table: type[Table], names: Iterable[str]) -> None:
    """Short controls go two to a row."""
    free: list[Any] = []
    for name in names:
        field = table.model_fields[name]
        if _is_idle(draft, (*keys, name), field):
            continue
        if (
            name in WIDE
            or len(name) > 13
            or field.annotation is bool
            or _is_list(field)
            or _is_share(field)
        ):
            free = [st.container()]
        with (free := free or list(st.columns(2))).pop(0):
            _field(draft, (*keys, name), field)


def _field(draft: Draft, keys: Keys, field: FieldInfo) -> None:
    label, doc = _label(keys[-1], field.description or ""), field.description
    value, store = draft.get(keys), partial(draft.set, keys)
    if field.annotation is bool:
        bound(st.toggle, label, keys, value, store, help=doc)
        _mark(draft, keys)
    elif words := choices(field):
        _choice(draft, keys, label, words, doc)
    elif get_origin(field.annotation) is tuple:
        bound(st.multiselect, label, keys, value, store, options=_members(field), help=doc)
        _mark(draft, keys)
    else:
        read = typed.several if _is_list(field) else typed.one
        _box(draft, keys, label, read, field.default is None, help=doc)
    if _is_share(field) and keys not in draft.faults:  # it has a stop for whatever is in the box
        about = {"options": sorted(SHARES | {value}), "label_visibility": "collapsed"}
        bound(st.select_slider, f"{keys[-1]} slider", keys, value, store, **about)


def _declarations(draft: Draft, keys: Keys) -> dict[str, Setting]:
    """The settings of the plugins that a table names."""
    if not (table := PLUGIN_TABLES.get(keys[-1])):
        return {}
    in_use = table.model_construct(**draft.get(keys)).declarations
    return {key: same[0] for key, same in in_use.items()}


def _explained(setting: Setting) -> str:
    return f"{setting.doc}. Must be {setting.range}.".removeprefix(". ")


def _rivals(draft: Draft, keys: Keys) -> None:
    """One table of one rival at a time."""

    def add(text: str) -> None:
        if (name := text.strip()) and name not in rivals:
            draft.set((*keys, name), {})
        choose("rival", name)

    rivals = list(draft.get(keys) or ())
    bound(st.text_input, "add a rival", "rival", "", add, placeholder="its name")
    if not rivals:
        return
    left, right = st.columns(2)
    with left:
        name = ask(st.selectbox, "rival", "rival", rivals[0], options=rivals)
    with right:
        part = ask(st.selectbox, "its table", "its table", "payment", options=OWN_TABLES)
    _mark(draft, (*keys, name))
    st.caption("A key that you leave alone follows the main requester's.")
    _table(draft, (*keys, name, part))
    button("Remove this rival", partial(draft.set, (*keys, name), None))


def _crowd(draft: Draft, keys: Keys) -> None:
    """One group at a time, however many there are."""
    crowd = draft.get(keys)
    _new_group(draft, list(crowd))
    name = ask(st.selectbox, "group", "group", next(iter(crowd)), options=list(crowd))
    keys, kind = (*keys, name), crowd[name]["kind"]
    left, right = st.columns(2)
    with left:
        store, kinds = partial(draft.set_kind, name), list(WORKER_KINDS)
        bound(st.selectbox, "kind", keys, kind, store, options=kinds)
    with right:
        _field(draft, (*keys, "count"), Group.model_fields["count"])
    st.caption(_about(kind))
    _mark(draft, keys)
    traits = settings_of(WORKER_KINDS[kind])
    for trait in (trait for trait in traits.values() if not trait.advanced):
        _trait(draft, name, trait)
    if ask(st.toggle, "advanced traits", "advanced", False):
        _fields(draft, keys, Group, [k for k in Group.model_fields if k not in ("kind", "count")])
        for trait in (trait for trait in traits.values() if trait.advanced):
            _trait(draft, name, trait)
    if len(crowd) > 1:
        button("Remove this group", partial(draft.set, keys, None))


def _new_group(draft: Draft, taken: list[str]) -> None:
    def add(kind: str) -> None:
        if (latest := state.choices["new group"].strip()) not in ("", *taken):
            draft.set_kind(latest, kind)
            state.choices.update({"group": latest, "new group": ""})

    name = ask(st.text_input, "add a group", "new group", "", placeholder="its name").strip()
    show.note("There is a group of that name already." * (name in taken), tone="mark")
    if name and name not in taken:
        kinds = {"options": list(WORKER_KINDS), "captions": list(map(_about, WORKER_KINDS))}
        bound(st.radio, "What kind of worker are they?", "kind", None, add, index=None, **kinds)
    else:
        st.empty()


def _about(kind: str) -> str:
    return literal((WORKER_KINDS[kind].__doc__ or "").strip().partition("\n\n")[0])


def _trait(draft: Draft, group: str, trait: Setting) -> None:
    keys = ("crowd", group, trait.name)
    value, doc = draft.get(keys), _explained(trait)
    if isinstance(trait, Choice):
        _choice(draft, keys, trait.name, trait.words, doc)
        return
    form, reform = form_of(value), partial(draft.set_form, group, trait.name)
    with st.container(key=f"trait-{trait.name}", gap="xsmall"):
        label = _label(trait.name, trait.doc)
        bound(st.selectbox, label, keys, form, reform, options=forms_of(trait), help=doc)
        if form in FAMILIES:
            fields = FAMILIES[form].model_fields
            names = [name for name in fields if name not in Distribution.model_fields]
            names += ["low", "high"]
            for name, column in zip(names, st.columns(len(names), gap="xsmall"), strict=True):
                with column:
                    _box(draft, (*keys, name), name)
            _mark(draft, keys)
        elif isinstance(value, list) and len(value) > LONGEST_LIST:
            st.caption(f"{len(value):,} values, as in the file")
        else:
            read = typed.one if form == NUMBER else _observed
            _box(draft, keys, trait.name, read, label_visibility="collapsed")


def _observed(text: str) -> Any:
    """A list even when it is wrong, or the trait would change its form."""
    values = typed.several(text)
    return [values] if isinstance(values, str) else values


def _label(key: str, doc: str) -> str:
    """The key as a file spells it, with the symbol and short meaning that its doc opens with."""
    opening = re.match(r"(\w)(, [\w ]{1,35}(?=[;,])|(?=[,:]))", doc)
    return f"{key} ({opening[0]})" if opening else key


def _is_idle(draft: Draft, keys: Keys, field: FieldInfo) -> bool:
    """Whether a key has nothing to choose from, or is unset and for a rule or form not in use."""
    if get_origin(field.annotation) is tuple:
        return not _members(field)
    use = re.match(r"For the (\w+) (rule|form)", field.description or "")
    is_unused = use is not None and use[1] != draft.get((*keys[:-1], use[2]))
    return is_unused and draft.get(keys) == field.default


def _members(field: FieldInfo) -> list[str]:
    return choices(FieldInfo.from_annotation(get_args(field.annotation)[0]))


def _is_list(field: FieldInfo) -> bool:
    kinds = field.annotation, *get_args(field.annotation)
    return tuple in map(
        get_origin, (*kinds, *(inner for kind in kinds for inner in get_args(kind)))
    )


def _is_share(field: FieldInfo) -> bool:
    ends = Field(gt=0, lt=1).metadata
    return field.annotation is float and all(end in field.metadata for end in ends)
