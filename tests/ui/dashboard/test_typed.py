import pytest
from hypothesis import given, strategies as st

import crowdabm as ca
from crowdabm.ui.dashboard import typed

ONE = {
    "0,25": 0.25,
    "0,250": 0.25,
    ",5": 0.5,
    "1,25": 1.25,
    "-1.5e3": -1500,
    "1.250": 1.25,
    "1,000,000": 10**6,
    "1,000.5": 1000.5,
    " 9223372036854775807": 2**63 - 1,
    "1o": "1o",
    "1,2,3": "1,2,3",
    "nan": "nan",
    "true": "true",
    " ": None,
}
SEVERAL = {
    "0.5": [0.5],
    "[0.5, 0.75]": [0.5, 0.75],
    "0,5 0,75": [0.5, 0.75],
    "0,5, 0,75": [0.5, 0.75],
    "0,5;0,75": [0.5, 0.75],
    "0.5,0.75": [0.5, 0.75],
    "1,3,5": [1, 3, 5],
    "1 , 3,": [1, 3],
    "0.5 x": [0.5, "x"],
    '"a", "b"': ["a", "b"],
    "true, false": [True, False],
    "[[0, 1], [1, 0]]": [[0, 1], [1, 0]],
}


def test_what_is_typed():
    assert {text: typed.one(text) for text in ONE} == ONE
    assert {text: typed.several(text) for text in SEVERAL} == SEVERAL


@given(st.floats(allow_nan=False, allow_infinity=False) | st.integers(), st.sampled_from(".,"))
def test_a_number_is_read_as_it_is_shown_or_else_asked_about(number, point):
    read = typed.one(typed.as_text(number).replace(".", point))
    if read != number:
        assert point == ","
        with pytest.raises(ca.InputError, match="meant as"):
            typed.check("key", read)


@pytest.mark.parametrize(
    ("read", "text", "readings"),
    [
        (typed.one, "1,000", "1000 or as 1"),
        (typed.one, "2.000", "2000 or as 2"),
        (typed.one, "12,500", "12500 or as 12.5"),
        (typed.several, "1,3", "1.3 or as 1, 3"),
        (typed.several, "500; 1,000", "1000 or as 1"),
    ],
)
def test_what_reads_in_two_ways_is_asked_about(start, read, text, readings):
    draft = start(ca.Scenario())
    draft.set(("requester", "budget"), read(text))
    assert f"meant as {readings}?" in draft.faults["requester", "budget"]


@pytest.mark.parametrize("text", ["", "abc", "1", "2,5", "1001"])
def test_a_bad_count_is_named(text):
    with pytest.raises(ca.InputError, match="Replicates: should be a whole number from 2 to 1,000"):
        typed.number("Replicates", text, 2, 1000)
