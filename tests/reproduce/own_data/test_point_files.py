import bz2
import gzip
import lzma
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kkl.errors import InputError
from kkl.reproduce.own_data.point_files import match_columns, read_points
from kkl.reproduce.own_data.reading.options import ReadOptions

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
        "u|v\n1.5|-2.25\n3.5|4.75\n",
        'u,v\n"1,5","-2,25"\n"3,5","4,75"\n',
        "sep=;\nu;v;\n1.5;-2.25;\n3.5;4.75;\n",
        "Run,7\nu,v\n1.5,-2.25\n# a remark\n3.5,4.75\n",
        "Title,\n1.5,-2.25\n3.5,4.75\n",
        '"u" "v"\n"1" 1.5 -2.25\n"2" 3.5 4.75\n',
        "id,0,1\n17,1.5,-2.25\n4,3.5,4.75\n",
        "Unnamed: 0,u,v\n9,1.5,-2.25\n2,3.5,4.75\n",
        "month,u,v\n2024_01,1.5,-2.25\n2024_02,3.5,4.75\n",
        'u,v,remark\n1.5,-2.25,"1 2 3; 4, 5"\n3.5,4.75,#red\n',
        "u, v\n1.5, -2.25,\n3.5, 4.75,\n",
        "u,v\n1.5,-2.25,,,\n3.5,4.75\n",
        "Two points of mine\n1.5 -2.25\n3.5 4.75\n",
        '2 2\n"red 1.5 -2.25\n# 3.5 4.75 \n',
        "2 2\n1999 1.5 -2.25\nnan 3.5 4.75\n",
        '" 1.5 -2.25\n, 3.5 4.75\n',
        'u,v,text\n1.5,-2.25,"one,\n\ntwo\nthree"\n3.5,4.75,\n',
        "row,u,v\n2,1.5,-2.25\n1,3.5,4.75\n",
        "u,v,ok\n1.5,-2.25,True\n3.5,4.75,False\n",
        "# model = m\nlp__,stepsize__,u,v\n# Adapted\n-7.1,0.9,1.5,-2.25\n-6,0.9,3.5,4.75\n# \n",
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
        ("id,u,v\n7,1.5,-2.25\n7,3.5,4.75\n", {"ignore": ("id",)}, TWO),
        ("u;v\n1.234,5;2\n3;4\n", {"decimal": "comma"}, [[1234.5, 2], [3, 4]]),
        ("u;v\n1.234;2,5\n3;4\n", {"decimal": "comma"}, [[1234, 2.5], [3, 4]]),
        ("red 1.5 -2.25\n1999 3.5 4.75\n", {"ignore": (0,)}, TWO),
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
        ("u,v\n1,2\n3,4,5,6,7\n6,7\n", "line 3 has 5 cells"),
        ("u,v,w\n1,2,1.5D0\n3,4,2.5D0\n", "column 'w'.* '1.5D0'"),
        ("u,v,w\n1,2,−1.5\n3,4,−2\n", "column 'w'.* '−1.5'"),
        ('u,v,w\n1,2,"$1,200.50"\n3,4,$3\n', r"column 'w'.* '\$1,200.50'"),
        ("3 2\nred 1.5 2.5\nblue 3.5 4.5\n", "announces 3 words, and 2 follow"),
        ('u,v,s\n1,2,"a\nb"\n3,4,c\n5,x,d\n', r"line 5 \(data row 3\)"),
        ("a,b\nc,d\n", "only text"),
        ("", "found nothing"),
    ],
)
def test_a_damaged_row_is_never_skipped(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_one_column_or_two(read):
    assert read("u\n1,5\n2,25\n").points.tolist() == [[1.5], [2.25]]
    assert read("1.5\n2\n").points.tolist() == [[1.5], [2]]
    assert read("u,v\n1,5\n2,25\n").points.tolist() == [[1, 5], [2, 25]]


def test_columns_and_weights_are_chosen_by_name_or_position(read):
    text = "u,V,w,extra\n1.5,-2.25,1,\n3.5,4.75,3,7\n"
    file = read(text, columns=("v", 0), weights="w")
    assert file.points.tolist() == [[-2.25, 1.5], [4.75, 3.5]]
    assert file.weights.tolist() == [1, 3]
    assert "left out column 'extra'" in file.describe()
    with pytest.raises(InputError, match="Did you mean 'extra'"):
        read(text, columns=("exra",))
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


@pytest.mark.parametrize("name", ["row", "NO", "uv_index"])
@pytest.mark.parametrize("values", [[0, 0, 1, 1], [300, 301, 302, 303], [3, 40, 7, 1]])
def test_a_name_alone_makes_no_index(read, name, values):
    text = f"{name},col\n" + "".join(f"{value},5\n" for value in values)
    assert read(text).points[:, 0].tolist() == values


def test_true_and_false_are_read_when_asked_for(read):
    text = "u,ok\n1.5,True\n3.5,FALSE\n"
    assert read(text, columns=("u", "ok")).points.tolist() == [[1.5, 1], [3.5, 0]]
    assert "left out column 'ok' of True and False" in read(text).describe()


def test_counts_are_whole_numbers(read):
    file = read("v,n\n0.5,2\n1.5,0\n2.5,1\n", counts="n")
    assert file.written_out().points.tolist() == [[0.5], [0.5], [2.5]]
    with pytest.raises(InputError, match=r"line 2 .* whole number from 0, got 2\.5"):
        read("v,n\n0.5,2.5\n", counts="n")


def test_a_fault_deep_in_a_long_file_is_found_on_its_line(read):
    rows = "u;v\n" + "1,5;2\n" * 300_000 + "# remark\n\n"
    assert read(rows).points.shape == (300_000, 2)
    for line, cause in (("x;2", r"line 300004 \(data row 300001\)"), ("1;2;3;4", "line 300004")):
        with pytest.raises(InputError, match=cause):
            read(rows + line)


SAVERS = {
    "a.csv.gz": lambda path: pd.DataFrame(CLEAN, columns=["u", "v"]).to_csv(path),
    "a.txt.bz2": lambda path: np.savetxt(path, CLEAN),
    "a.csv.xz": lambda path: pd.DataFrame(CLEAN).to_csv(path, header=False, index=False),
    "a.parquet": lambda path: (
        pd.DataFrame(CLEAN, columns=["u", "v"]).assign(t="a").to_parquet(path)
    ),
    "lists.parquet": lambda path: pd.DataFrame({"embedding": list(CLEAN)}).to_parquet(path),
    "a.pt": lambda path: torch.save(torch.tensor(CLEAN, requires_grad=True), path),
    "dict.pt": lambda path: torch.save({"epoch": 3, "x": torch.tensor(CLEAN)}, path),
    "a.mat": lambda path: scipy.io.savemat(path, {"X": CLEAN, "note": "mine"}),
}


@pytest.mark.parametrize("name", SAVERS)
def test_other_formats_are_read_exactly_and_refused_when_cut_short(tmp_path, name):
    SAVERS[name](path := tmp_path / name)
    np.testing.assert_array_equal(read_points(path).points, CLEAN)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(InputError, match=name):
        read_points(path)


def test_a_pt_file_that_holds_another_object_is_not_loaded(tmp_path):
    torch.save({"x": torch.zeros(2, 2), "path": Path("a")}, tmp_path / "a.pt")
    with pytest.raises(InputError, match="Other objects are never loaded"):
        read_points(tmp_path / "a.pt")


def test_misspelt_names_get_the_closest(tmp_path):
    np.savez(tmp_path / "a.npz", embeddings=CLEAN, labels=CLEAN)
    with pytest.raises(InputError, match="Did you mean 'embeddings'"):
        read_points(tmp_path / "a.npz", ReadOptions(array="embedings"))
    with pytest.raises(InputError, match="Did you mean 'cp1252'"):
        ReadOptions(encoding="cp1225")
    with pytest.raises(InputError, match="Did you mean 'semicolon'"):
        ReadOptions(delimiter="semicolom")


def test_absurd_files_are_refused_before_they_are_loaded(tmp_path):
    np.lib.format.open_memmap(tmp_path / "sparse.npy", "w+", np.float64, (10**9, 2))
    torch.save(torch.zeros(1, 1).expand(10**6, 10**6), tmp_path / "expanded.pt")
    for name in ("sparse.npy", "expanded.pt"):
        with pytest.raises(InputError, match="may hold 1,000,000,000 numbers"):
            read_points(tmp_path / name)
        (tmp_path / name).unlink()


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_bomb_is_refused(tmp_path, suffix, module):
    path = tmp_path / f"bomb.csv.{suffix}"
    path.write_bytes(module.compress(b"0" * 2**20) * 100)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_points(path)
