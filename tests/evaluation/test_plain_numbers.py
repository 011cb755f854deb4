"""A packed data set must give the learner the same records as an unpacked one."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftrecall.errors import InputError
from driftrecall.evaluation.readers.dataset import Dataset
from driftrecall.evaluation.readers.plain_numbers import split_off_numbers
from driftrecall.evaluation.readers.roles import Dialect, Roles
from driftrecall.evaluation.readers.table import BATCH_ROWS, SAMPLE_ROWS, Columns
from driftrecall.models.features.packing import pack_record

ROWS = SAMPLE_ROWS + 2 * BATCH_ROWS
ARFF = "@relation r\n@attribute a real\n@attribute b real\n@attribute class {é,y}\n@data\n"


def rows(odd=None, delimiter=","):
    """The odd row comes in the first chunk after the sample."""
    lines = [f"{n % 197 - 40.25},{n % 2},{'éy'[n % 3 % 2]}" for n in range(ROWS)]
    if odd:
        lines[SAMPLE_ROWS + 1] = odd
    return "".join(f"{line}\n" for line in lines).replace(",", delimiter)


def records_packed(path, *options):
    """How many came packed, having checked that it changes nothing."""
    plain, packed = (
        [record for batch in Dataset([path], *options, packed=packs).batches() for record in batch]
        for packs in (False, True)
    )
    assert [(r.id, r.label, r.context, pack_record(r)) for r in packed] == [
        (r.id, r.label, r.context, pack_record(r)) for r in plain
    ]
    assert all(type(record.features) is dict for record in plain)
    return sum(type(record.features) is msgspec.Raw for record in packed)


@pytest.mark.parametrize(
    "content",
    [
        ARFF + rows(),
        ARFF + rows(delimiter=", "),
        ARFF + rows("{0 7,2 y}"),
        ARFF + rows("'3',.5,'y' % a remark"),
        "a,b,class\n" + rows(),
        "a\tb\tclass\n" + rows(delimiter="\t"),
        f"{'long' * 80},größe,class\n" + rows("1,2,"),
    ],
    ids=["arff", "spaced", "sparse", "quoted", "csv", "tsv", "long names and no label"],
)
def test_a_table_of_numbers_is_packed_after_its_sample(saved, content):
    assert records_packed(saved(content, "data")) == 2 * BATCH_ROWS


@pytest.mark.parametrize(
    "odd",
    ["?,1,y", ",1,y", "1e-3,1,y", "0.30000000000000004,1,y", "-,1,y", "1.2.3,1,y", '1,1,"y,z"'],
)
def test_an_odd_cell_leaves_only_its_own_chunk_unpacked(saved, odd):
    assert records_packed(saved("a,b,class\n" + rows(odd))) == BATCH_ROWS


def test_columns_with_other_roles_are_read_as_usual(saved):
    names = [f"x{at}" for at in range(20)]
    lines = (f"k{n},{n % 5},{','.join([str(n / 8)] * 20)},note,{n % 3}\n" for n in range(ROWS))
    path = saved(f"id,place,{','.join(names)},note,class\n{''.join(lines)}")
    assert records_packed(path, Roles(context=("place",), ignore=("note",))) == 2 * BATCH_ROWS


def test_a_column_that_fills_late_is_typed_from_the_same_rows(saved):
    """Rows further on would make it a category."""
    places = [""] * (SAMPLE_ROWS + BATCH_ROWS) + ["1"] * BATCH_ROWS + ["north"] * SAMPLE_ROWS
    path = saved("a,place,class\n" + "".join(f"{n},{p},{n % 2}\n" for n, p in enumerate(places)))
    assert records_packed(path, Roles(context=("place",))) == len(places) - SAMPLE_ROWS


def test_a_category_that_looks_like_a_number_is_not_packed_as_one(saved):
    assert records_packed(saved("a,b,class\n" + rows()), Roles(category=("b",))) == 0


def test_a_point_that_marks_thousands_is_not_packed_as_a_fraction(saved):
    path = saved("a;class\n" + "1.250;x\n2.500;y\n" * (ROWS // 2))
    assert records_packed(path, Roles(), Dialect(decimal=",")) == 0


def test_an_error_in_a_packed_chunk_names_its_line(saved):
    path = saved(ARFF + rows(f"1,1,{'y' * 600}"))
    with pytest.raises(InputError, match=f"line {SAMPLE_ROWS + 7}: in column 'class'"):
        list(Dataset([path], packed=True).batches())


@given(
    st.from_regex(r" ?-?[0-9]{0,17}\.?[0-9]{0,17}", fullmatch=True) | st.text("01.-e ,", max_size=6)
)
def test_a_cell_is_read_as_float_reads_it_or_left_alone(cell):
    split = split_off_numbers(Columns(["a", "class"], [[cell, "x"], ["1", "y"]]), ["a"])
    if split:
        assert split.numbers[0, 0].hex() == float(cell).hex()
        assert split.others == {"class": ["x", "y"]}
    else:
        assert not (cell.replace(".", "", 1).isdigit() and len(cell) <= 15)
