"""The base of every table in a settings file: forgiving about case, exact about mistakes."""

import ast
import inspect
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.fields import FieldInfo

from crowdabm.errors import InputError, nearest
from crowdabm.rules.arrays import per_class
from crowdabm.rules.settings import Setting


class BadKey(ValueError):
    """A fault in one key of the table that is being validated."""

    def __init__(self, key: str, reason: str, choices: Iterable[str] = ()) -> None:
        super().__init__(reason)
        self.key, self.choices = key, list(choices)


def fold_keys(table: Mapping[str, Any], known: Collection[str] | None = None) -> dict[str, Any]:
    """The table with its keys in lower case, all of them known and none given twice."""
    folded: dict[str, Any] = {}
    for spelling, value in table.items():
        key = str(spelling).strip().lower()
        if known is not None and key not in known:
            raise BadKey(str(spelling), "unknown key", known)
        if key in folded:
            raise BadKey(key, "given twice")
        folded[key] = value
    return folded


def as_list(names: Any) -> Any:
    """Several names may be typed as one string."""
    return names.replace(",", " ").split() if isinstance(names, str) else names


def is_on(value: Any) -> bool:
    return value is not None and value is not False


@per_class
def _descriptions(module: str) -> dict[tuple[str, str], str]:
    """By class and key: the string below it. Pydantic's own search would slow every command."""
    source = ast.parse(inspect.getsource(sys.modules[module]))
    return {
        (table.name, ast.unparse(key.target)): inspect.cleandoc(ast.literal_eval(text.value))
        for table in source.body
        if isinstance(table, ast.ClassDef)
        for key, text in pairwise(table.body)
        if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if cls.__module__.startswith("crowdabm."):
            for key, field in cls.model_fields.items():
                field.description = _descriptions(cls.__module__).get((cls.__name__, key))

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        fields = cls.model_fields
        table = fold_keys(data, None if cls.model_config.get("extra") == "allow" else fields)
        for key, value in table.items():
            if not isinstance(value, (bool, str)) or not (field := fields.get(key)):
                continue
            if value is False and field.default is None:
                table[key] = None  # TOML's way to leave an optional key out
            elif value is True and cls.optional_subtable(key):
                table[key] = {}
            elif isinstance(value, bool) and field.annotation is not bool:
                raise BadKey(key, f"cannot be {str(value).lower()}")
            elif isinstance(value, str) and get_origin(field.annotation) is Literal:
                table[key] = value.strip().lower()
        return table

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], context: str | None = None) -> Self:
        """Validate nested dictionaries. The first fault raises an `InputError` naming its key."""
        try:
            return cls.model_validate(data, context=context)
        except ValidationError as error:
            raise InputError(cls._explain(error.errors()[0])) from None

    @classmethod
    @per_class
    def subtable(cls, key: str) -> type[Table] | None:
        """The kind of table that a key holds, if it holds one."""
        annotation = cls.model_fields[key].annotation
        if get_origin(annotation) in (dict, tuple):
            return None
        tables = (t for t in (annotation, *get_args(annotation)) if isinstance(t, type))
        return next((table for table in tables if issubclass(table, Table)), None)

    @classmethod
    def optional_subtable(cls, key: str) -> type[Table] | None:
        """The same, for a part that is off by default. Any other key gives None."""
        field = cls.model_fields.get(key)
        return cls.subtable(key) if field and field.default is None else None

    @classmethod
    def walk(cls) -> Iterator[tuple[str, FieldInfo]]:
        """Every key by its dotted path."""
        for key, field in cls.model_fields.items():
            if table := cls.subtable(key):
                yield from ((f"{key}.{inner}", field) for inner, field in table.walk())
            else:
                yield key, field

    @classmethod
    def _explain(cls, fault: Mapping[str, Any]) -> str:
        path = [str(part) for part in fault["loc"]]
        cause = fault.get("ctx", {}).get("error")
        if isinstance(cause, BadKey):
            reason = str(cause)
            if cause.choices:
                reason += "; " + cls._hint(path, cause.key, cause.choices)
            path.append(cause.key)
        elif cause is not None:
            reason = str(cause)
        elif fault["type"] == "missing":
            reason = "is required"
        elif fault["type"] in ("model_type", "dict_type"):
            reason = f"should be a table, not {fault['input']!r:.60}"
        else:
            reason = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r:.60}"
        return f"{'.'.join(path)}: {reason}" if path else reason

    @classmethod
    def _hint(cls, path: list[str], key: str, siblings: list[str]) -> str:
        """Name the nearest real key, which may be this very one in another table."""
        if "." in key:
            return "a dotted path is for `replace` and --set; here, nest the tables"
        for dotted, _ in cls.walk():
            if dotted.rpartition(".")[2] == key.lower() and dotted != ".".join([*path, key]):
                return f"did you mean {dotted!r}?"
        return nearest(key, siblings, prefix="".join(f"{part}." for part in path))


class OpenTable(Table):
    """One that also holds the settings which the classes that it names declare."""

    model_config = ConfigDict(extra="allow")

    def _parse_extras(
        self, declared: Mapping[str, Iterable[Setting]], offered: Iterable[str], whose: str = ""
    ) -> dict[str, Any]:
        """The other keys, as they are declared. A misspelt one is led to those `offered`."""
        spellings, parsed = {name.lower(): name for name in declared}, {}
        for key, written in (self.model_extra or {}).items():
            if (name := spellings.get(key.lower())) is None:
                raise BadKey(key, f"unknown key{whose}", [*type(self).model_fields, *offered])
            try:
                for setting in declared[name]:
                    parsed[name] = setting.parse(written)
            except InputError as error:
                raise BadKey(name, str(error)) from None
        return parsed
