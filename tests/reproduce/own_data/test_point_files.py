import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kkl.errors import InputError
from kkl.reproduce.own_data.point_files import match_columns, read_points
from kkl.reproduce.own_data.read_options import ReadOptions

FILES = Path(__file__).parents[2] / "data" / "point_files"
CLEAN = np.loadtxt(FILES / "clean.csv", delimiter=",", skiprows=1)
TWO = [[1.5, -2.25], [3.5, 4.75]]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "points.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_points(tmp_path / "points.csv", ReadOptions(**options))

    return read


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("clean.csv", "8 points × 2 dimensions, columns u, v"),
        ("columns_swapped.csv", "reordered to match by name"),
        ("no_header.csv", "matched by position"),
        ("r_write_csv.csv", "row index"),
        ("saved_index.csv", "row index"),
        ("saved_index_numbered_header.csv", "row index"),
        ("savetxt.txt", "columns u, v"),
        ("semicolon_decimal_comma.csv", "commas as decimal marks"),
        ("tabs.tsv", "columns u, v"),
        ("text_column.csv", "left out column 'kind', which holds text"),
        ("title_and_empty_rows.csv", "skipped line 1 above the data; skipped line 8 as empty"),
    ],
)
def test_one_cloud_saved_in_many_ways_reads_the_same(name, said):
    file = match_columns(read_points(FILES / "clean.csv"), read_points(FILES / name))
    np.testing.assert_array_equal(file.points, CLEAN)
    assert said in file.describe()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("refuse_empty_cell.csv", r"line 4 \(data row 3\), column 'v': .* an empty cell"),
        ("refuse_header_only.csv", "a header but no points"),
        ("numbered_header.csv", "'0,1', may be a header or a point. Pass header=true or"),
        ("absent.csv", "cannot be read"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(name, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_points(FILES / name)


def test_the_header_option_settles_a_numbered_header():
    path = FILES / "numbered_header.csv"
    headed = read_points(path, ReadOptions(header=True))
    np.testing.assert_array_equal(headed.points, CLEAN)
    assert "skipped line 1 as the header" in headed.describe()
    assert read_points(path, ReadOptions(header=False)).points.tolist() == [[0, 1], *CLEAN.tolist()]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2.25\r3.5,4.75",
        "1,5 -2,25\n3,5 4,75\n",
        "  1.5 \t  -2.25\n 3.5    4.75\n",
        "u|v\n1.5|−2.25\n3.5|4.75\n",
        'u,v\n"1,5","-2,25"\n"3,5","4,75"\n',
        "sep=;\nu;v;\n1.5;-2.25;\n3.5;4.75;\n",
        "Run,7\nu,v\n1.5,-2.25\n# a remark\n3.5,4.75\n",
        "Title,\n1.5,-2.25\n3.5,4.75\n",
        '"u" "v"\n"1" 1.5 -2.25\n"2" 3.5 4.75\n',
        "id,0,1\n17,1.5,-2.25\n4,3.5,4.75\n",
        "Unnamed: 0,u,v\n9,1.5,-2.25\n2,3.5,4.75\n",
        "month,u,v\n2024_01,1.5,-2.25\n2024_02,3.5,4.75\n",
        'u,v,remark\n1.5,-2.25,"1 2 3; 4, 5"\n3.5,4.75,#red\n',
        "1.5D0 -2.25D0\n3.5D0 4.75D0\n",
    ],
)
def test_other_ways_to_write_two_points(read, text):
    assert read(text).points.tolist() == TWO


@pytest.mark.parametrize(
    ("text", "option", "points"),
    [
        ("1,5\n2,25\n", {"decimal": "comma"}, [[1.5], [2.25]]),
        ("1,5\n2,25\n", {"delimiter": "comma"}, [[1, 5], [2, 25]]),
        ("u;v\n1,500;2\n3,250;4\n", {"decimal": "comma"}, [[1.5, 2], [3.25, 4]]),
        ("u;v\n1,500;2\n3,250;4\n", {"decimal": "point"}, [[1500, 2], [3250, 4]]),
        ("Samples, batch two\n\n0,1\n1.5,-2.25\n3.5,4.75\n", {"header": True}, TWO),
        ("u,2020\n1.5,-2.25\n3.5,4.75\n", {"header": True}, TWO),
        ("2019,2020\n1.5,-2.25\n3.5,4.75\n", {"header": True}, TWO),
        ("0,.5\n1,.25\n2,.5\n3,1\n", {"ignore": (0,)}, [[0.5], [0.25], [0.5], [1]]),
        ("u,v,label\n1.5,-2.25,0\n3.5,4.75,1\n", {"ignore": ("label",)}, TWO),
        ("u,v,weight\n1.5,-2.25,1\n3.5,4.75,3\n", {"weights": "weight"}, TWO),
        ("height,weight\n1.5,-2.25\n3.5,4.75\n", {"columns": "all"}, TWO),
        ("who,u,v\na,1.5,-2.25\nb,3.5,4.75\nTotal,5,2.5\n", {"skip_lines": (4,)}, TWO),
        ("u,v\n1.5,-2.25\nu,v\n3.5,4.75\n", {"skip_lines": (3,)}, TWO),
        ("é,v\n1.5,-2.25\n3.5,4.75\n".encode("cp1252"), {"encoding": "cp1252"}, TWO),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_option_that_settles_it(read, text, option, points):
    with pytest.raises(InputError, match=f"{next(iter(option))}="):
        read(text)
    assert read(text, **option).points.tolist() == points


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1.5,\n2.5,1\n3.5,2\n", "line 1 .* an empty cell"),
        ("NA,NA\n2.5,1\n3.5,2\n", "line 1 .* 'NA'"),
        ("(1.5),(2)\n2.5,1\n3.5,2\n", r"line 1 .* '\(1.5\)'"),
        ("u,v\n1,2\n#N/A,3\n4,5\n", "line 3 .* '#N/A'"),
        ("u,v\n1,2\n3,inf\n", "column 'v'.* 'inf'"),
        ("u,v\n1,nan\n3,nan\n", "column 'v'.* 'nan'"),
        ("u,v\n1,2 mm\n3,4 mm\n", "column 'v'.* '2 mm'"),
        ("u,v\n1,2\n3\n4,5\n", "line 3 .* an empty cell"),
        ("u,v\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        ("u,v\n1,5,2,5\n3,5,4,5\n", "line 1.* 2 names for 4 columns"),
        ("u;v\n1,5;2\n3.5;4\n", "line 3 .* '3.5'"),
        ('u,v,s\n1,2,"a\n3,4,b\n5,6,c"\n7,8,d\n', "line 2 .* quotation mark"),
        ("a,b\nc,d\n", "only text"),
        ("", "found nothing"),
    ],
)
def test_a_damaged_row_is_never_skipped(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_one_column_and_thousands(read):
    assert read("u\n1,5\n2,25\n").points.tolist() == [[1.5], [2.25]]
    assert read("1.5\n2\n").points.tolist() == [[1.5], [2]]
    assert read("u,v\n1,5\n2,25\n").points.tolist() == [[1, 5], [2, 25]]
    assert read("u;v\n1.234,5;2\n3;4\n").points.tolist() == [[1234.5, 2], [3, 4]]
    assert read("u\tv\n1 234,5\t2 000\n3 000\t4 000\n").points[0].tolist() == [1234.5, 2000]


def test_columns_and_weights_are_chosen_by_name_or_position(read):
    text = "u,V,w,extra\n1.5,-2.25,1,\n3.5,4.75,3,7\n"
    file = read(text, columns=("v", 0), weights="w")
    assert file.points.tolist() == [[-2.25, 1.5], [4.75, 3.5]]
    assert file.weights.tolist() == [1, 3]
    assert "left out column 'extra'" in file.describe()
    with pytest.raises(InputError, match=r"\(u, V, w, extra\) once, got 'z'"):
        read(text, columns=("z",))
    with pytest.raises(InputError, match=r"line 2 .* must be 0 or more, got -2\.25"):
        read(text, columns=("u",), weights="v")


def test_columns_that_match_only_in_part_are_refused(read):
    with pytest.raises(InputError, match="same column names"):
        match_columns(read("u,v\n1.5,2\n"), read("v,w\n1.5,2\n"))
    with pytest.raises(InputError, match="same dimension"):
        match_columns(read("1.5,2\n"), read("1.5,2,3\n"))


@given(
    arrays(float, st.tuples(st.integers(1, 6), st.integers(1, 4)), elements=st.floats(-1e12, 1e12)),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), (" ", ".")]),
    st.booleans(),
)
def test_what_pandas_writes_is_read_exactly_or_refused(tmp_path_factory, points, marks, index):
    path = tmp_path_factory.mktemp("saved") / "points.csv"
    frame = pd.DataFrame(points, columns=list("uvxy")[: points.shape[1]])
    frame.to_csv(path, sep=marks[0], decimal=marks[1], index=index)
    try:
        np.testing.assert_array_equal(read_points(path).points, points)
    except InputError as error:
        if not re.search("Pass (decimal=comma|ignore=.* or columns=all)", str(error)):
            raise


def test_numpy_files(tmp_path):
    np.save(tmp_path / "a.npy", CLEAN.astype(">f4"))
    np.testing.assert_array_equal(read_points(tmp_path / "a.npy").points, CLEAN.astype("f4"))
    np.savez(tmp_path / "b.npz", cloud=CLEAN, mass=np.arange(8))
    with pytest.raises(InputError, match=r"'cloud' \(8, 2\), 'mass' \(8,\). Pass array="):
        read_points(tmp_path / "b.npz")
    assert (
        "and not 'mass'" in read_points(tmp_path / "b.npz", ReadOptions(array="cloud")).describe()
    )
    weighted = read_points(tmp_path / "b.npz", ReadOptions(weights="mass"))
    np.testing.assert_array_equal(weighted.points, CLEAN)
    np.testing.assert_array_equal(weighted.weights, np.arange(8))
    np.save(tmp_path / "c.npy", np.array([(1.5, "a")], dtype=[("u", "f8"), ("kind", "U1")]))
    assert read_points(tmp_path / "c.npy").names == ("u",)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((2, 3, 3)), r"got \(2, 3, 3\)"),
        (np.zeros((0, 2)), "at least one point"),
        (np.array([[1, 2], [3, np.nan]]), "row 1 .* column 1 .* 'nan'"),
        (np.array([[1j]]), "real numbers"),
        (np.array([{}], dtype=object), "pickled objects"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=cause):
        read_points(tmp_path / "a.npy")


def test_reading_needs_no_torch():
    code = "import sys, kkl.reproduce.own_data.point_files; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
