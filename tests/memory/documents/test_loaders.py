import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import papers
from memory.documents.content import Unreadable
from memory.documents.loaders import read
from memory.documents.positions import places

NOTE = "---\ntitle: Café rota\ntags: [food, staff]\n---\n# Rota\n\nSee [[Opening Hours|hours]], not `[[this]]`.\n"
NOTE += "\n## Days\n\n- Mon\n  - early\n\n```\n# no heading\n```\n"
PRICES = 'item,price,note\ncafé,3,"small, hot"\ntea,2,green\n'
TABLE = "| item | price | note |\n| --- | --- | --- |\n| café | 3 | small, hot |\n| tea | 2 | green |"


def test_markdown_is_cut_by_its_headings():
    found = read("rota.md", NOTE.encode())
    assert (found.title, found.front_matter["tags"], found.links) == ("Café rota", ["food", "staff"], ["Opening Hours"])
    assert [chunk.heading for chunk in found.chunks] == ["Rota", "Rota > Days"]
    assert found.chunks[1].content == "# Rota > Days\n\n- Mon\n  - early\n\n```\n# no heading\n```"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "text"), [("rota.md", NOTE), ("prices.csv", PRICES), ("note.txt", "Café\n\nTea\n")])
def test_a_file_reads_the_same_however_it_was_saved(name, text, encoding):
    assert read(name.upper(), text.replace("\n", "\r\n").encode(encoding)) == read(name, text.encode())


@pytest.mark.parametrize(("text", "encoding"), [("Никогда", "cp1251"), ("禁止删除", "gbk"), ("café", "cp1252")])
@pytest.mark.parametrize("name", ["rules.md", "prices.csv"])
def test_an_encoding_is_never_guessed(name, text, encoding):
    with pytest.raises(Unreadable, match="Save it as UTF-8"):
        read(name, f"item,note\nkettle,{text}\n".encode(encoding))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (PRICES, [2, 3]),
        ("item;price;note\ncafé;3;small, hot\ntea;2;green", [2, 3]),
        ("sep=;\nitem;price;note\ncafé;3;small, hot\ntea;2;green", [2, 3]),
        ("item\tprice\tnote\t\ncafé\t3\tsmall, hot\t\ntea\t2\tgreen\t", [2, 3]),
        ("Prices, 2030;;\nSaved:;today;\n;;\nitem;price;note\n\ncafé;3;small, hot\n;;\ntea;2;green\n\n", [6, 8]),
    ],
)
def test_a_table_is_found_whatever_surrounds_it(text, rows):
    last = read("prices.csv", text.encode()).chunks[-1]
    assert (last.content, last.rows) == (TABLE, rows)


def test_every_chunk_of_a_table_has_its_header_and_an_insertion_moves_few():
    rows = [f"{i},Supplier number {i * 7919 % 1000}" for i in range(2000)]
    before, after = (read("a.csv", "\n".join(["id,name", *r]).encode()).chunks for r in (rows, ["x,New", *rows]))
    assert all(chunk.content.startswith("| id | name |\n") for chunk in before)
    assert sum(chunk.rows[1] - chunk.rows[0] + 1 for chunk in before) == 2000
    assert len({chunk.content for chunk in after} - {chunk.content for chunk in before}) <= 3 < len(before)


@given(st.lists(st.lists(st.sampled_from(["#", "-", "|", "```", "word", "x" * 700, "> ", "\n"])).map(" ".join)))
def test_no_word_is_lost(lines):
    text = "\n".join(["word", *lines])
    for name in ("a.txt", "a.md"):
        assert "".join(chunk.content for chunk in read(name, text.encode()).chunks).count("word") >= text.count("word")


def test_a_pdf_is_cut_by_its_pages():
    found = read("a.pdf", papers.pdf([["First page"], None, ["Third page"]], password=""))
    assert [(chunk.content, chunk.page) for chunk in found.chunks] == [("First page", 1), ("Third page", 3)]
    assert (found.pages, found.warnings[0][-3:]) == (3, " 2.")


def test_a_docx_is_cut_by_its_headings():
    found = read("a.docx", papers.word(["# Menu", "Open daily", "## Prices", [["item", "price"], ["tea", "2"]]]))
    assert [chunk.content for chunk in found.chunks] == [
        "# Menu\n\nOpen daily",
        "# Menu > Prices\n\n| item | price |\n| --- | --- |\n| tea | 2 |",
    ]


def bomb():
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * 51 * 2**20)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.pdf", lambda: papers.pdf([None]), "scanned"),
        ("a.pdf", lambda: papers.pdf([["Secret"]], password="pass"), "encrypted"),
        ("a.pdf", lambda: papers.pdf([["Text"]])[:300], "corrupt"),
        ("a.pdf", lambda: b"<html>", "not a PDF"),
        ("a.docx", lambda: papers.word(["Text"])[:2000], "corrupt"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(100), "encrypted"),
        ("a.docx", bomb, "once unzipped"),
        ("a.txt", lambda: b"a" * (50 * 2**20 + 1), "50 MB"),
        ("a.txt", lambda: b"\x89PNG\0\0", "not UTF-8 text"),
        ("a.txt", lambda: b" \n\xe2\x80\x8b", "no text"),
        ("a.csv", lambda: b'a,b\n1,"open\n2,3\n', "row 2"),
        ("a.txt", lambda: ("本番環境では削除しないこと" * 3).encode("shift_jis"), "Save it as UTF-8"),
        ("a.xlsx", lambda: b"PK", "must end in"),
    ],
)
def test_what_cannot_be_read_says_why(name, make, cause):
    with pytest.raises(Unreadable, match=cause):
        read(name, make())


@given(st.lists(st.none() | st.floats(-50, 50)))
def test_places_rise(old):
    assert (found := places(old)) == sorted(set(found))
    assert len(found) == len(old)


def test_a_move_renumbers_only_what_moved():
    assert places([9, 1, None, 2, 3]) == [0, 1, 1.5, 2, 3]


@pytest.mark.parametrize(
    ("name", "text", "last"),
    [
        (
            "a.csv",
            "name,,notes\na,b,c\nd,e,f",
            "| name |  | notes |\n| --- | --- | --- |\n| a | b | c |\n| d | e | f |",
        ),
        ("a.tsv", 'a\tb\n"big\t1\n5" nail\t2', '| a | b |\n| --- | --- |\n| "big | 1 |\n| 5" nail | 2 |'),
        ("a.md", "|a|\n|-|\n|`x|y` z|", "| a |\n| --- |\n| `x | y` z |"),
        ("a.md", '---\ntitle: "\\UFFFFFFFF"\n---\n-\xa0Text', "- Text"),
    ],
)
def test_odd_files_lose_nothing(name, text, last):
    assert read(name, text.encode()).chunks[-1].content == last
