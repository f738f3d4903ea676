import contextlib
import hashlib
import json
import random
import subprocess
from pathlib import Path

import pytest
from helpers import GAMES, ONE_COLUMN, ONE_MOVE_LEFT, YUKON, wandered
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_rules import PlainGame

from yukon_env import InputError, Position, positions
from yukon_env.deal_lists import LARGEST_FILE, deal_list
from yukon_env.engine import NAMES
from yukon_env.render import as_text
from yukon_env.text import one_line, parse_position, read_layouts

DEAL = Position.deal("russian", 7).to_text()
SYMBOLS = str.maketrans("CDHS", "♣♦♥♠")


def table(columns, separator, blank="", edge=""):
    depths = range(max(map(len, columns)))
    rows = [[column[n] if n < len(column) else blank for column in columns] for n in depths]
    return "\n".join(edge + separator.join(row) + edge for row in rows)


def lines(columns, form="{cards}", separator=" ", empty="-"):
    return "\n".join(
        form.format(n=n, cards=separator.join(column) or empty)
        for n, column in enumerate(columns, 1)
    )


def padded(columns):
    return [[card.ljust(6) for card in column] for column in columns]


HEADER = [str(number) for number in range(1, 8)]
SHAPES = [
    lambda c: " | ".join(" ".join(column) or "-" for column in c),
    lambda c: lines(c, "Column {n}: {cards}", empty=""),
    lambda c: lines(c, "col {n}) {cards}  # as dealt\n", ", ", "empty"),
    lambda c: lines(c, "Pile {n}:\n{cards}"),
    lambda c: lines(c, "{n}. {cards}", ";"),
    lambda c: lines(c, ": {cards}", "\t", ""),
    lambda c: lines(c),
    lambda c: ",".join(HEADER) + "\n" + table(c, ","),
    lambda c: "\t".join(f"Column {n}" for n in HEADER) + "\n" + table(c, "\t"),
    lambda c: "|C" + "|C".join(HEADER) + "|\n|---|---|\n" + table(c, " | ", edge="|"),
    lambda c: "     ".join(HEADER) + "\n" + table(padded(c), "", " " * 6),
    lambda c: " ".join(HEADER) + "\n" + table(c, ";", "-"),
]
SPELLINGS = [
    str,
    str.lower,
    lambda card: card.replace("T", "10").translate(SYMBOLS),
    lambda card: card.replace("<", "*").replace(">", ""),
]


def typed(text, shape, spelling):
    plain = PlainGame("russian", text)
    home = " ".join(map(spelling, plain.tops_at_home()))
    body = shape([[spelling(card) for card in column] for column in plain.columns])
    return "My deal, as I saw it\n\n" + (f"Foundations: {home}\n" if home else "") + body + "\n"


def test_the_shared_typed_files_are_pysol_deal_1(shared, yukon):
    files = sorted((shared / "typed").iterdir())
    assert len(files) >= 10
    for file in files:
        assert yukon.json("show --file", file) == yukon.json("show --deals pysol:1"), file.name


@pytest.mark.parametrize(
    ("name", "causes"),
    [
        ("1H_is_not_a_card", ["line", "'1H' is not a card"]),
        ("6H_missing", ["line", "6H is missing"]),
        ("AS_twice_and_QH_missing", ["line", "AS appears twice", "QH is missing"]),
        ("empty", ["empty"]),
        ("face_down_card_on_a_face_up_one", ["line", "face-down card on a face-up one"]),
        ("six_columns", ["line", "6 columns"]),
    ],
)
def test_the_shared_refused_files_name_the_cause(shared, yukon, name, causes):
    error = yukon.error("solve --file", shared / "refused" / f"{name}.txt").split(".txt")[1]
    assert all(cause in error for cause in causes), error


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.slow
def test_many_positions_in_each_style(shape, spelling):
    texts = [wandered(GAMES[n % 3], n, 4 * n).to_text() for n in range(24)]
    file = "".join(typed(text, shape, spelling) for text in texts)
    assert [one_line(layout) for layout in read_layouts(file.splitlines())] == texts


@pytest.mark.parametrize("shape", [*SHAPES, lambda c: table(padded(c), "", " " * 6)])
def test_an_opening_with_no_marks_gets_the_standard_ones(shape):
    assert one_line(parse_position(typed(DEAL, shape, lambda card: card.strip("<>")))) == DEAL


@pytest.mark.parametrize(
    "text", [DEAL, ONE_COLUMN, ONE_MOVE_LEFT, ONE_MOVE_LEFT.replace("QS | KS", "KS | -")]
)
def test_the_rendered_table_reads_back(text):
    assert one_line(parse_position(as_text(parse_position(text), colour=False))) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_encodings_and_line_ends(yukon, tmp_path, encoding):
    text = typed(DEAL, SHAPES[1], SPELLINGS[2]).replace("\n", "\r\n")
    (tmp_path / "deal.txt").write_bytes(text.encode(encoding))
    assert yukon.json("show --file deal.txt") == {"positions": [DEAL]}


def test_standard_input():
    shown = subprocess.check_output([*YUKON, "show", "--file", "-"], input=DEAL.lower(), text=True)
    assert shown == DEAL + "\n"


COLUMNS = PlainGame("russian", DEAL.replace("<", "").replace(">", "")).columns


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lines(COLUMNS, "Column {n}: {cards}").replace("n 2", "n 9"), "not in order"),
        ("7,6,5,4,3,2,1\n" + table(COLUMNS, ","), "not in order"),
        ("\n".join(" ".join(row.split()) for row in table(COLUMNS, " ").split("\n")), "shifted"),
        (DEAL.replace(DEAL.split()[2], "<??>"), "unknown"),
        (DEAL.replace(DEAL.split()[0], f"<{DEAL.split()[0]}>"), "top card of column 1"),
        ("Foundations: AS 2S | " + DEAL, "only the top card"),
        (DEAL + "\n" + DEAL[:-3], "line 2"),
        (DEAL + "\n" + DEAL, "more than one"),
        ("x" * 5000, "longer than 4,096"),
        (
            "Foundations: KC KD KH\nAS 2S 3S 4S 5S 6S 7S\n8S\n9S\nTS\nJS\nQS\nKS",
            "a table or a column a line",
        ),
    ],
)
def test_doubtful_text_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_position(text)


def test_files_that_are_too_large_or_not_text(yukon, tmp_path):
    with (tmp_path / "large.txt").open("wb") as file:
        file.truncate(LARGEST_FILE + 1)
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\xff\xfe")
    assert "larger than the limit" in yukon.error("show --file large.txt")
    assert "not UTF-8" in yukon.error("show --file picture.png")
    assert "cannot read absent.txt" in yukon.error("show --file absent.txt")


@pytest.mark.slow
def test_damaged_files_give_a_valid_position_or_an_input_error():
    rng, accepted = random.Random(0), 0
    pieces = [*"|,;:<>*#-?\t\n 10AKs♥\x00\ufeff", "Foundations:", "Column 3", "10", "empty", ""]
    for number in range(6000):
        original = wandered("yukon", number % 50, number % 40).to_text()
        text = typed(original, rng.choice(SHAPES), rng.choice(SPELLINGS))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.randint(0, 2) :]
        with contextlib.suppress(InputError):
            layout = parse_position(text)
            accepted += 1
            assert sorted(layout.pack()[:52]) == list(range(52))
            assert Position.from_text("yukon", one_line(layout)).to_text() == one_line(layout)
    assert 300 < accepted < 5000


@settings(max_examples=300)
@given(st.text(max_size=60))
def test_text_too_short_for_a_position_is_an_input_error(text):
    with pytest.raises(InputError):
        parse_position(text)


def test_the_shared_misread_files(shared, yukon):
    files = sorted((shared / "misread" / "deal_1").iterdir())
    assert len(files) >= 6
    for file in files:
        assert yukon.json("show --file", file) == yukon.json("show --deals pysol:1"), file.name
    for name, cause in [
        ("columns_in_reverse_order.csv", "not in order"),
        ("six_columns_under_a_note.txt", "6 columns"),
    ]:
        assert cause in yukon.error("show --file", shared / "misread" / "refused" / name)


NOTES = [
    "bonus: none",
    "Notes: -",
    "Hints used: empty",
    "Home, Sunday morning",
    "Home: my own deals",
    "2026-12-25 10:30",
    "#1 of the week",
    "Game 12",
    "try AS, then KD, and then 3H to go home",
    "x" * 4096,
]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("note", NOTES, ids=lambda note: note[:20])
@pytest.mark.slow
def test_a_note_never_changes_a_deal(shape, note):
    texts = [wandered(GAMES[n % 3], n, 8 * n).to_text() for n in range(12)]
    file = "".join(f"{note}\n{typed(text, shape, str)}{note}\n" for text in texts)
    assert list(map(one_line, read_layouts(file.splitlines()))) == texts


LATE = [
    "Foundations: KC KD KH 9S | - | <KS> TS | QS JS | - | - | - | -",
    " ".join(NAMES[:26]) + " | -" * 5 + " | " + " ".join(NAMES[26:]),
    "- | " + " ".join(NAMES[:26]) + " | " + " ".join(NAMES[26:]) + " | -" * 4,
]


@pytest.mark.parametrize(
    "form",
    [
        "7,{}",
        "100;{}",
        "first\t{}",
        "{},2026-12-25",
        "as dealt,{},Jo",
        '"Smith, J","{}",12:30',
        "{} #1 today",
        "{} (a hard one)",
        "{},,",
        "{} |",
        "Deal #5: {}",
        "2026-12-25 10:30,{},https://example.org/a",
    ],
)
def test_what_stands_beside_a_position_never_changes_it(form):
    texts = [DEAL, *LATE]
    assert list(map(one_line, read_layouts(form.format(text) for text in texts))) == texts


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("", "{},"),
        ("", "9,{},,,"),
        ("id,c1,c2,c3,c4,c5,c6,c7,name", "3d,{},KS"),
        ("name,1,2,3,4,5,6,7,", ",{},"),
    ],
)
def test_a_spreadsheet_with_a_cell_for_each_column(header, form):
    texts = [DEAL, *LATE[1:]]
    rows = [
        form.format(text.replace(" | ", ",").replace("-", "" if header else "-")) for text in texts
    ]
    assert list(map(one_line, read_layouts([header, *rows]))) == texts


@pytest.mark.parametrize("form", ["first,{cards}", "2026-12-25;{cards};", "{cards}\tmine"])
def test_a_column_a_line_beside_a_name_or_a_date(form):
    assert one_line(parse_position(lines(PlainGame("russian", DEAL).columns, form))) == DEAL


def test_a_table_with_more_columns_than_the_seven():
    rows = table(PlainGame("russian", DEAL).columns, ",").splitlines()
    text = "\n".join(["deal,c1,c2,c3,c4,c5,c6,c7,date", *(f"12,{row},2026-12-25" for row in rows)])
    assert one_line(parse_position(text)) == DEAL


def test_a_line_of_the_greatest_length_is_read(yukon, tmp_path):
    (tmp_path / "deal.txt").write_text(f"{DEAL} #".ljust(4096, "x") + "\r\n" + DEAL)
    assert yukon.json("show --file deal.txt") == {"positions": [DEAL, DEAL]}


@pytest.mark.parametrize(
    "text",
    [
        "7\n3\npysol:2\n",
        "My deals\n\n7 # easy\n3,\nPYSOL:2",
        "7, 3, pysol:2",
        "id;deal;won\n0;7;1\n1;3;0\n2;pysol:2;1\n;;\nTotal;10;2",
    ],
)
def test_a_file_of_deal_numbers(yukon, tmp_path, text):
    (tmp_path / "deals.txt").write_text(text)
    assert yukon.json("show --file deals.txt") == yukon.json("show --deals 7,3,pysol:2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,7\n2,3", "more than one number"),
        ("5\n1,000", "comma"),
        ("7\n2E+12", "line 2"),
        ("7\nseven", "line 2"),
        ("7\n7", "twice"),
        ("id,position\n100,", "head their column"),
        ("1.5\n7", "line 1"),
    ],
)
def test_doubtful_deal_numbers_are_refused(yukon, tmp_path, text, cause):
    (tmp_path / "deals.txt").write_text(text)
    assert cause in yukon.error("show --file deals.txt")


def test_a_result_file_is_a_deal_file(yukon, tmp_path):
    (tmp_path / "late.txt").write_text("\n".join(LATE))
    for source in ("--deals 9,pysol:3,4", "--file late.txt"):
        out = f"{source[2]}.jsonl"
        yukon.text(f"evaluate --agent random --agent greedy {source} --out {out}")
        assert yukon.json(f"show --file {out}") == yukon.json(f"show {source}")


def test_the_shared_tables_lose_no_deal(yukon, shared):
    for name, expected in json.loads(
        (shared / "deal_tables" / "expected.json").read_text()
    ).items():
        line = ("show --file", shared / "deal_tables" / name)
        if isinstance(expected, str):
            assert expected in yukon.error(*line)
        else:
            assert yukon.json(*line) == yukon.json("show --deals", ",".join(map(str, expected)))


@pytest.mark.parametrize(
    "text",
    [
        'sep=;\nDeals\n\nname;Deal\n"a\nb; #1";7\n;\nhttp://x//y;3.0\ntotal 2;pysol:#2',
        "note\tdeal\nsum\t7\ntotal\t3\nmine, really\tpysol:2\nTotal\t3",
        "deal\n7 # easy\n3,\npysol:#2\nTotal",
        "7.0\n3\npysol:#2",
        "deal,note\n7,**first**\n3,<b>x</b>&nbsp;\npysol:2,??",
        pytest.param(f"deal,note\n7,{'long ' * 999}\n3,blocked by KS\npysol:2,*", id="long"),
    ],
)
def test_what_a_cell_holds_never_hides_a_deal(yukon, text):
    Path("deals.csv").write_text(text)
    assert yukon.json("show --file deals.csv") == yukon.json("show --deals 7,3,pysol:2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("deal,note\nseven,a\n3,b", "line 2"),
        ("deal,note\n3,a\n,b\n4,c", "line 3"),
        ("deal,note\n#N/A,a\n3,b", "line 2"),
        ('deal,note\n3,"open\n4,b', "line 2 has a stray or unclosed"),
        ("name,deal\na,3\ntotal,17", "line 3 could be a deal or a total"),
        ("deal\n12345678901234567.0", "line 2"),
        ("note;deal\na;3.000", "line 2: '3.000' may be thousands"),
        ("deal,deal\n1,2", "two columns"),
        ("deal,position\n3,AS 2X 3C", "line 2: '2X' is not a card"),
        pytest.param("x #1" * 16_000, "line 1 is longer than 4,096", id="long"),
        ('<?xml version="1.0"?>\n<deal>AS</deal>', "this kind of file is not read"),
    ],
)
def test_a_row_that_is_no_deal_is_refused_by_its_line(yukon, text, cause):
    Path("deals.csv").write_text(text)
    assert cause in yukon.error("show --file deals.csv")


@pytest.mark.parametrize("key", ["k", "2024", "Two words, #1//", "é:x"])
def test_any_text_names_sealed_deals(yukon, key):
    names, deals = list(deal_list(f"sealed:{key}", 3)), [f"sealed:{key}:{n}" for n in range(3)]
    assert names == list(deal_list(deals))
    assert list(deal_list(f"sealed:{key}:1:3,7")) == [*names[1:], 7]
    assert len(deal_list(f"sealed:{key}")) == 10**6
    shown = [str(each) for each in positions("yukon", deals)]
    assert len({*shown, str(Position.deal("yukon", f"sealed:{key}x:0"))}) == 4
    assert str(Position.deal("yukon", deals[2])) == shown[2]


def test_a_sealed_deal_is_dealt_as_the_manual_says(yukon):
    digest = hashlib.shake_256(b"a#1:7").digest(8 * 52)
    deck = sorted(range(52), key=lambda card: digest[8 * card : 8 * card + 8])
    Path("deals.txt").write_text("sealed:a#1:7  # a note\n")
    [position] = positions("russian", "deals.txt")
    assert [card for column in position.layout().columns for card in column] == deck
    assert position.face_down == 21
    for name in ("sealed:", "sealed:a:1:2:3", "sealed:a:1000000"):
        with pytest.raises(InputError, match=r"cannot be a key|999,999"):
            deal_list(name)


@pytest.mark.parametrize(
    ("text", "count", "cure"),
    [
        ("0:2,500", None, "write '0:2500', and for a list '0:2, 500'"),
        ("7,test:0:12,345", None, "'7,test:0:12345'"),
        ("1:10,000", None, "'1:10000'"),
        ("1,500:2,500", None, "'1500:2500'"),
        ("2,500", 10, "'2500'"),
        ("pysol:1,234,567", None, "'pysol:1234567'"),
        ("sealed:k:0:2,500", None, "'sealed:k:0:2500'"),
        ("sealed:Oct 5, 2026", 10, "could end at the comma"),
        ("sealed:a,test", None, "could end at the comma"),
        ("sealed:run:30", 10, "could be part of the key"),
        ("sealed:meet at 10:30", None, "could be part of the key"),
        ("sealed:2026-10-05T12:30:45", None, "could be part of the key"),
    ],
)
def test_a_name_that_can_be_read_two_ways_is_refused(text, count, cure):
    with pytest.raises(InputError, match=cure):
        deal_list(text, count)


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("0:2, 500", 3),
        ("3,8,200", 3),
        ("100,200,300", 3),
        ("0:2,500:600", 102),
        ("sealed:Oct 5, 2026:0:9", 9),
        ("sealed:1,000 cats:0:9", 9),
        ("sealed:test1:10:20", 10),
        ("sealed:at 10:030:035", 5),
    ],
)
def test_a_name_with_one_reading_is_taken_also_from_a_file(yukon, text, size):
    Path("deals.txt").write_text(text + "\n")
    assert len(deal_list(text)) == size
    assert list(deal_list("deals.txt")) == list(deal_list(text))


def test_the_deal_of_a_row_is_never_a_list(yukon):
    Path("rows.jsonl").write_text('{"deal": "3,8"}\n')
    assert "line 1" in yukon.error("show --file rows.jsonl")
