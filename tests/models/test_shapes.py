"""Names in the code can change, and what is stored does not."""

import msgspec
import numpy as np
import pytest

from driftrecall.models.persistence.encoding import decode, encode
from driftrecall.models.persistence.shapes import Group, MismatchError, Renamed, Row, Structs, Table


def declared(key):
    fields = {key: int, "other": int}
    table = Table({key: "i8", "other": "i8"})
    return Group({"group": fields, "row": Row(fields), "structs": Structs(fields), "table": table})


def state(name):
    """Out of the declared order, where the code is free to choose one."""
    fields = {"other": 2, name: 1}
    return {
        "table": np.array([(1, 2)], [(name, "i8"), ("other", "i8")]),
        "structs": [msgspec.defstruct("Waiting", [name, "other"], array_like=True)(**fields)],
        "row": fields,
        "group": fields,
    }


def test_a_declared_rename_stores_the_same_and_reads_the_new_name():
    before = encode(declared("old").write(state("old")))
    renamed = declared(Renamed(stored="old", in_code="new"))
    assert encode(renamed.write(state("new"))) == before
    read = renamed.read(decode(before))
    assert read["group"] == read["row"] == {"new": 1, "other": 2}
    assert read["structs"][0].new == read["table"]["new"][0] == 1


@pytest.mark.parametrize("part", ["group", "row", "structs", "table"])
def test_a_rename_that_is_not_declared_fails(part):
    with pytest.raises(MismatchError, match=f"`{part}` .*'new'"):
        declared("old").write(state("old") | {part: state("new")[part]})


@pytest.mark.parametrize(
    ("fields", "array_like"), [(["other", "old"], True), (["old", "other"], False)]
)
def test_structs_that_would_be_stored_otherwise_fail(fields, array_like):
    struct = msgspec.defstruct("Waiting", fields, array_like=array_like)(old=1, other=2)
    with pytest.raises(MismatchError, match="declared order"):
        declared("old").write(state("old") | {"structs": [struct]})
