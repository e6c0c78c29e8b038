import random

import pytest

from spt.data.label_edit import LabelEdit, relabel
from spt.data.labels import Label, format_labels, read_labels
from spt.data.sheet_edit import Conflict
from spt.errors import UserError
from spt.preference import BUILT_IN_AXES, Axis

AXES = {**BUILT_IN_AXES, "=odd": Axis(question="?", values={"-1": "a", "1/2": "b", 'x";y': "c"})}
EPISODES = range(6)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "labels.csv"


def by_model(episode, value, confidence):
    return Label(episode, "clearance", value, confidence, "model")


def test_only_the_changed_rows_of_a_spreadsheets_file_change(file):
    file.write_bytes('\ufeffLab 2\r\nEpisode;Clearance;mood\r\n# by hand\r\n0; Near ;calm\r\n1;far;"a;\r\nb"'.encode())
    file.chmod(0o600)
    LabelEdit(file, AXES, EPISODES).save({(1, "clearance"): Label(1, "clearance", "near"), (4, "clearance"): None})
    assert file.read_bytes().decode() == (
        "\ufeffLab 2\r\nEpisode;Clearance;mood;clearance_confidence;clearance_by\r\n# by hand\r\n0; Near ;calm\r\n"
        '1;near;"a;\nb";;person\r\n4;;;;\r\n'
    )
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("start", ["", "episode;clearance_cm\n0;1,5", "episode\tnote\r0\tkeep\r"])
def test_whatever_is_saved_is_read_back(file, start):
    file.write_text(start, newline="")
    chance, expected = random.Random(0), LabelEdit(file, AXES, EPISODES).labels
    values = {
        "clearance": ["near", "far"],
        "clearance_cm": ["1.255", "-3.5", "1000", "1e-05"],
        "=odd": AXES["=odd"].values,
    }
    for _ in range(25):
        place = chance.randrange(1, 6), chance.choice(list(values))
        value = chance.choice([None, *values[place[1]]])
        expected[place] = chance.choice([Label(*place, value), Label(*place, value, 0.25, "model")])
        assert LabelEdit(file, AXES, EPISODES).save({place: expected[place]}) == expected


def test_a_file_that_changed_since_it_was_read_is_not_overwritten(file):
    file.write_text("episode,clearance\n")
    edit = LabelEdit(file, AXES, EPISODES)
    file.write_text("episode,clearance\n3,far\n")
    with pytest.raises(Conflict):
        edit.save({(0, "clearance"): Label(0, "clearance", "near")})
    assert [each.read_text() for each in file.parent.iterdir()] == ["episode,clearance\n3,far\n"]


def test_a_misspelt_column_is_refused_and_not_doubled(file):
    file.write_text("episode,clearence\n0,near\n")
    with pytest.raises(UserError, match='Did you mean "clearance"'):
        LabelEdit(file, AXES, EPISODES)


def test_labelling_again_changes_only_the_models_own_cells(file):
    person, cannot_tell = Label(0, "clearance", "near"), Label(1, "clearance", None)
    corrected_in_a_spreadsheet = by_model(2, "near", 0.9)
    file.write_text(
        before := format_labels([person, cannot_tell, corrected_in_a_spreadsheet, by_model(3, "near", 0.8)])
    )
    done = relabel(file, AXES, EPISODES, [by_model(at, "far", 0.9 if at == 2 else 0.7) for at in range(5)])
    expected = [person, Label(2, "clearance", "near"), by_model(3, "far", 0.7), by_model(4, "far", 0.7)]
    assert read_labels(file, AXES, EPISODES) == expected
    assert (done.kept, done.backup.read_text()) == (3, before)
    assert relabel(file, AXES, EPISODES, [by_model(episode, "far", 0.95) for episode in range(5)]).backup is None


@pytest.mark.parametrize(("third", "first"), [(0.8, Label(0, "clearance", "near")), (0.7, by_model(0, "far", 0.95))])
def test_another_model_that_is_as_sure_makes_no_old_label_a_persons(file, third, first):
    file.write_text(format_labels([by_model(0, "near", 0.95), by_model(1, "far", 0.95), by_model(2, "far", 0.8)]))
    relabel(file, AXES, EPISODES, [by_model(0, "far", 0.95), by_model(1, "far", 0.95), by_model(2, "far", third)])
    assert read_labels(file, AXES, EPISODES)[0] == first
