import pytest

from spt.data.comparisons import Comparison, add_comparison, read_comparisons, remove_comparison, write_comparisons
from spt.data.sheet_edit import Conflict
from spt.errors import UserError

EPISODES = range(10)
THREE = [Comparison(0, 1, "left"), Comparison(3, 2, "equal"), Comparison(4, 5, "skip")]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "comparisons.csv"


def test_a_skip_is_remembered_but_is_no_judgement(file):
    write_comparisons(file, THREE)
    assert read_comparisons(file, EPISODES, skips=True) == THREE
    assert read_comparisons(file, EPISODES) == THREE[:2]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy verdicts\r\n\r\nLeft;Right;Verdict;Note\r\n0;1;Left;smooth\r\n;;;\r\n3;2;tie;\r\n4;5;;\r\n",
        "winner\tright episode\tleft episode\nLEFT\t1.0\tep 0\n# a remark\nsame\t2\t3\nskip\t5\t4",
        ",left,right,verdict,version\n0,0,1,left,1.0\n1,3,2,equal,1.0\n2,4,5,skip,\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(file, text):
    file.write_bytes(text.encode())
    assert read_comparisons(file, EPISODES, skips=True) == THREE


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,0,left", "line 3 contradicts line 2"),
        ("0,1,equal", "line 3 contradicts line 2"),
        ("1,0,right", "line 3 repeats line 2"),
        ("2,10,left", "no episode 10"),
        ("2,2,left", "with itself"),
        ("2,,left", "not an episode number"),
        ("2,3,3", '"3" is not a verdict'),
        ("2,3,left,2", 'version "2"'),
        ("2,3,left,1,4", "more cells"),
    ],
)
def test_a_bad_row_is_named(file, row, message):
    file.write_text(f"left,right,verdict,version\n0,1,left\n{row}\n")
    with pytest.raises(UserError, match=message):
        read_comparisons(file, EPISODES)


def test_adding_and_undoing_leave_a_persons_file_as_it_was(file):
    own = '\ufeffWeek 3\r\nnote;verdict;left;right\r\n"two\r\nlines";left;0;1\r\n'.encode()
    file.write_bytes(own)
    add_comparison(file, EPISODES, new := Comparison(2, 3, "right"))
    assert file.read_bytes() == own + b";right;2;3\r\n"
    with pytest.raises(Conflict, match="already"):
        add_comparison(file, EPISODES, Comparison(3, 2, "right"))
    with pytest.raises(Conflict, match="no longer"):
        remove_comparison(file, EPISODES, Comparison(0, 1, "right"))
    remove_comparison(file, EPISODES, new)
    assert file.read_bytes() == own
