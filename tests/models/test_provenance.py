"""What a model learned from."""

import pytest

import sokoban_agents as sa
from sokoban_agents.errors import SokobanError
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.level import room_ids
from sokoban_agents.runs.provenance import Provenance, read_provenance, write_provenance

TRAIN, UNSEEN = read_levels("5x5/train"), read_levels("5x5/unseen")


def test_a_union_holds_the_rooms_of_both_and_is_unknown_if_either_is():
    first, second = Provenance.of(room_ids(TRAIN), taught=True), Provenance.of(room_ids(UNSEEN))
    assert (first.seen_levels(TRAIN), first.seen_levels(UNSEEN)) == (len(TRAIN), 0)
    assert (first | second).seen_levels(UNSEEN) == len(UNSEEN)
    assert (second | first).taught
    assert (first | Provenance()).seen_levels(UNSEEN) is None
    assert (first | Provenance()).known_seen_levels(TRAIN) == len(TRAIN)


def test_rooms_that_a_model_was_chosen_on_do_not_pass_for_unseen():
    provenance = Provenance.of(room_ids(TRAIN), chosen_on=room_ids(UNSEEN))
    assert provenance.seen_levels(UNSEEN) == len(UNSEEN)
    assert Provenance(rooms=provenance.chosen_on).known_seen_levels(TRAIN) == 0


@pytest.mark.parametrize(
    "provenance",
    [Provenance(), Provenance.of(room_ids(TRAIN), chosen_on=room_ids(UNSEEN), taught=True)],
)
def test_a_runs_record_reads_back(provenance, tmp_path):
    assert read_provenance(tmp_path) is None
    write_provenance(tmp_path, provenance)
    assert read_provenance(tmp_path) == provenance


def test_a_damaged_record_is_refused(tmp_path):
    (tmp_path / "rooms.txt").write_text("# sokoban-agents/rooms 1\n0123\n")
    with pytest.raises(SokobanError, match="damaged"):
        read_provenance(tmp_path)


def test_trained_on_does_not_hide_the_rooms_that_a_model_was_chosen_on():
    chosen = Provenance.of(chosen_on=room_ids(UNSEEN[:3]), complete=False)
    policy = sa.load_model("random").with_metadata(provenance=chosen)
    assert sa.evaluate(policy, UNSEEN[:3], env="python", trained_on=TRAIN).seen_levels == 3


def test_the_page_warns_of_seen_rooms_though_others_are_unknown(tmp_path):
    some = Provenance.of(room_ids(TRAIN), complete=False)
    policy = sa.load_model("random").with_metadata(provenance=some)
    sa.evaluate(policy, TRAIN[:3], env="python", report=tmp_path / "page.html")
    assert "at least 3 of these 3 levels" in (tmp_path / "page.html").read_text()
