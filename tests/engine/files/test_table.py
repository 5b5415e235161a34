import bz2
import gzip
import lzma

import pytest

from regretless.files import text
from regretless.files.rows import FileError

CLEAN = "city,unit_price,new,label\nZürich,1234.5,true,a\nSão Paulo,0.25,false,b\nOslo,,true,a\n"
ROWS = [
    {"label": "a", "features": {"city": "Zürich", "unit_price": 1234.5, "new": True}},
    {"label": "b", "features": {"city": "São Paulo", "unit_price": 0.25, "new": False}},
    {"label": "a", "features": {"city": "Oslo", "new": True}},
]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 unmarked": CLEAN.encode("utf-16-le"),
    "Windows": CLEAN.encode("cp1252"),
    "semicolons": SEMICOLONS,
    "grouped": SEMICOLONS.replace("1234", "1.234"),
    "grouped and quoted": CLEAN.replace("1234.5", '"1,234.5"'),
    "hint": "sep=;\n" + SEMICOLONS,
    "title": "Sales, 2020\n\n" + CLEAN,
    "padded title": "Sales;;;\n;;;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "missing spelled out": CLEAN.replace(",,", ",NaN,"),
    "spaces": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace("city,unit_price,new,label", "CITY, Unit Price ,New,Label"),
    "upper-case booleans": CLEAN.replace("true", "TRUE"),
    "joined": CLEAN.replace("Oslo", "\ufeffcity,unit_price,new,label\nOslo"),
    "index": "".join(f"{at or ''},{row}\n" for at, row in enumerate(CLEAN.splitlines())),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "quick bzip2": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("block_bytes", [7, 1 << 20])
@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_saved_reads_as_a_clean_one(read, monkeypatch, form, block_bytes):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    assert read(SAVED[form]) == ROWS


def test_another_code_page_is_guessed_aloud_or_given(read):
    phrase = "Съешь же ещё этих мягких французских булок да выпей чаю"
    content = f"text,label\n{phrase},a\n".encode("cp1251")
    assert read(content)[0]["features"]["text"] == phrase
    assert "read as cp1251" in read.notes
    assert read(content, encoding="cp1251")[0]["features"]["text"] == phrase
    assert not read.notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;label\n1,234;a\n", "line 2: '1,234' may have decimals or thousands"),
        ("x;label\n1.234;a\n", "line 2: '1.234' may have decimals or thousands"),
        ("x;label\n1,5;a\n2.25;b\n", "line 3: '2.25' in 'x' does not have the decimal mark"),
        ('x,label\n"a\nb",c\n1,2,3\n', "line 4: 3 values, where the header has 2"),
        ("x,y,label\n1,2,a\n1,2,a\n1\n", "line 4: 1 values"),
        ('x,label\n1,a\n"open,b\n2,c\n', "line 3: a quoted value is not closed"),
        ("x,X,label\n1,2,a\n", "two columns are named"),
        ("1,2,3\n4,5,6\n", "has no header"),
        ("x,label\n1e99,a\n", "line 2: '1e99' in 'x' is larger"),
        ("x,label\né,é\n".encode() + b"\xff,b\n", "line 3: not valid utf-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        (b"PK\x03\x04", "Excel"),
    ],
)
def test_doubt_and_damage_are_named(read, content, message):
    with pytest.raises(FileError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("row", "note"),
    [
        ("Total,3,", "holds totals"),
        ("c,$5,a", "sign or unit"),
        ("c,few,a", "text among"),
        ("c,3,NA", "'NA' is read as a name"),
    ],
)
def test_what_looks_amiss_is_noted(read, row, note):
    assert len(read(f"name,x,label\na,1,a\nb,2,b\n{row}\n")) == 3
    assert note in read.notes


def test_the_decimal_mark_can_be_given(read):
    assert read("x;label\n1,234;a\n", decimal=",")[0]["features"] == {"x": 1.234}
    assert read("x;label\n1,234;a\n", decimal=".")[0]["features"] == {"x": 1234}


def test_codes_and_the_fields_that_the_spec_names_stay_strings(read):
    (row,) = read("zip,store,label\n01234,12,7\n", features={"categorical": ["Store"]})
    assert row == {"label": "7", "features": {"zip": "01234", "Store": "12"}}


def test_columns_can_be_chosen(read):
    options = {"columns": {"label": "price", "weight": "n"}, "ignore": ["ID"], "exact_names": True}
    assert read("id,Size m2,Price,n\n1,30,2.5,2\n", "regression", **options) == [
        {"label": 2.5, "weight": 2, "features": {"Size m2": 30}}
    ]
    with pytest.raises(FileError, match="no column 'y'; there are x, z"):
        read("x,z\n1,2\n", columns={"label": "y"})


@pytest.mark.parametrize("cell", ["a|b", "a; b", '"a,b"', '"[""a"", ""b""]"', "\"['a', 'b']\""])
def test_several_labels_in_a_cell(read, cell):
    rows = read(f"x,labels\n1,{cell}\n2,\n", "multilabel")
    assert [row["labels"] for row in rows] == [["a", "b"], []]


def test_costs_and_bandit_logs(read):
    assert read("x,cost:a,cost_b,cost:c\n1,0.5,2,\n", "cost_sensitive") == [
        {"costs": {"a": 0.5, "b": 2}, "features": {"x": 1}}
    ]
    (row,) = read("x,actions,action,probability,reward\n1,a|b,b,0.5,1\n", "bandit")
    assert row == {
        "features": {"x": 1},
        "actions": ["a", "b"],
        "action": "b",
        "probability": 0.5,
        "reward": 1,
    }


def test_a_quote_is_text_in_an_unquoted_tab_separated_file(read):
    assert read('text\tlabel\n"So" he said\ta\n')[0]["features"] == {"text": '"So" he said'}


def test_a_column_has_one_mark_between_its_labels(read):
    rows = read('x,labels\n1,"Food, drink"\n2,a|b\n', "multilabel")
    assert [row["labels"] for row in rows] == [["Food, drink"], ["a", "b"]]


def test_a_name_with_a_space_is_a_cost_only_if_there_is_no_other(read):
    assert read("Cost of goods,cost_a\n1,2\n", "cost_sensitive") == [
        {"costs": {"a": 2}, "features": {"cost_of_goods": 1}}
    ]
    assert read("x,Cost a\n1,2\n", "cost_sensitive")[0]["costs"] == {"a": 2}


@pytest.mark.parametrize("rows", ["label,1\nbox,2\n", "a,x\nb,x\nc,x\nlabel,x\n"])
def test_a_value_that_is_the_name_of_a_column_is_no_header(read, rows):
    read_rows = read("product,kind\n" + rows)
    assert [row["features"]["product"] for row in read_rows] == [
        row.split(",")[0] for row in rows.splitlines()
    ]


def test_a_point_that_may_part_thousands_is_noted_between_tabs(read):
    assert read("x\tlabel\n1.200\ta\n")[0]["features"] == {"x": 1.2}
    assert "--decimal ," in read.notes
    read("x\tlabel\n1.200\ta\n0.5\tb\n")
    assert not read.notes


def test_a_stray_mark_does_not_change_how_other_cells_are_split(read):
    rows = read('x,labels\n1,"python,redis"\n2,"go,redis"\n3,tl;dr\n', "multilabel")
    assert [row["labels"] for row in rows] == [["python", "redis"], ["go", "redis"], ["tl;dr"]]
    assert "mixes marks" in read.notes


@pytest.mark.parametrize("above", ["Sales,Exported today,\n", "a,b\nc,d\ne,f\ng,h\n"])
def test_narrower_lines_above_a_header_are_no_table(read, above):
    rows = read(above + "2022,2023,label\n" + "5,6,up\n" * 6)
    assert rows == [{"label": "up", "features": {"2022": 5, "2023": 6}}] * 6


MESSAGES = "ham\tSee you at six\nSpam\tClaim your prize\nham\tOn my way\n"


def test_a_table_without_a_header_needs_its_label_s_number_or_names(read):
    with pytest.raises(FileError, match=r"no header.*--label"):
        read(MESSAGES)
    rows = read(MESSAGES, "binary", columns={"label": "1"}, positive="spam")
    assert rows[0] == {"label": False, "features": {"column_2": "See you at six"}}
    assert ([row["label"] for row in rows], read.lines) == ([False, True, False], [1, 2, 3])
    assert read(MESSAGES, names=["label", "text"])[2]["features"] == {"text": "On my way"}
    assert len(read(MESSAGES, without_labels=True)) == 3
    with pytest.raises(FileError, match="3 names for 2 columns"):
        read(MESSAGES, names=["a", "b", "c"])


@pytest.mark.parametrize(
    ("text", "label", "labels"),
    [
        ("1,5,1\n2,6,0\n", "1", ["1", "2"]),
        ("5.1,x\n4.9,y\n", "2", ["x", "y"]),
        ("size,kind\n1,a\n2,a\n", "2", ["a", "a"]),
        ("0,1,2\n5,6,7\n", "2", ["7"]),
        ("2019,2021\n5,6\n", "2021", ["6"]),
    ],
)
def test_a_number_is_a_column_s_name_or_else_its_place(read, text, label, labels):
    assert [row["label"] for row in read(text, columns={"label": label})] == labels


def test_whether_there_is_a_header_can_be_given(read):
    assert len(read("a,b\nc,d\n", columns={"label": "2"}, header=False)) == 2
    assert len(read("a,b\nc,b\n", columns={"label": "2"}, header=True)) == 1


def test_a_third_label_beside_the_true_one_is_noted(read):
    rows = read("x,label\n1,spam\n2,ham\n3,NA\n4,spma\n", "binary", positive="spam")
    assert [row.get("label") for row in rows] == [True, False, None, False]
    assert "several labels are not 'spam'" in read.notes


@pytest.mark.parametrize(
    "moment",
    [
        "2024-03-01T09:30:00.5+01:00",
        "2024-03-01 09:30",
        "1/3/2024 9:30 PM",
        "01.03.2024",
        "1 Mar 2024",
        "March 1, 2024",
        "Fri Mar 01 09:30:00 PDT 2024",
        "09:30:00",
    ],
)
def test_dates_and_times_are_noted(read, moment):
    text = f'when,label\n"{moment}",a\n'
    assert read(text)[0]["features"] == {"when": moment}
    assert "'when' holds dates or times" in read.notes
    read(text, features={"categorical": ["when"]})
    assert not read.notes


def test_columns_that_give_the_label_away_are_noted(read):
    def notes(labels):
        rows = [f"{at},{at % 7},kind {label},{label}\n" for at, label in enumerate(labels)]
        read("id,size,label_text,label\n" + "".join(rows))
        return [note.split("'")[1] for note in read.report.notes]

    assert notes("a" * 20 + "b" * 20) == ["id", "label_text"]
    assert notes("ab" * 20) == ["label_text"]


def test_a_column_of_numbers_reads_as_its_cells_do(read):
    cells = ["1.50", "-0.0", "2.0", "1e3", "1e-7", "", "NA", "0.1", "-12", "999999999999999"]
    text = "x,label\n" + "".join(f"{cell},a\n" for cell in cells)
    at_once, one_by_one = read(text), read(text + "+1,a\n")[:-1]
    assert repr(at_once) == repr(one_by_one)
    values = [row["features"].get("x") for row in at_once]
    assert values == [1.5, 0, 2, 1000, 1e-7, None, None, 0.1, -12, 10**15 - 1]


def test_a_name_may_hold_a_quote(read):
    assert read('"size ""in""",y,label\n1,,a\n')[0]["features"] == {'size_"in"': 1}


@pytest.mark.parametrize(
    ("phrase", "encoding"),
    [
        ("£5", "cp1252"),
        ("naïve café", "cp1252"),
        ("这家酒店很好，服务不错", "gbk"),
        ("このホテルは駅から近くて、部屋もとてもきれいでした。", "cp932"),
        ("Το ξενοδοχείο ήταν καλό", "cp1253"),
        ("é", "utf-8"),
    ],
)
def test_text_that_stops_being_ascii_late_is_decoded(read, monkeypatch, phrase, encoding):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)
    content = "text,label\n" + "plain,a\n" * 99 + f"{phrase},b\n"
    assert read(content.encode(encoding))[-1]["features"]["text"] == phrase
