from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch

import spt
from recordings import FRAMES, write_robotwin
from spt.control.kinematics import ARM_NAMES, tool_pose
from spt.data.labels import Label, format_labels
from spt.model.checkpoint import Checkpoint
from spt.model.transforms import Transforms
from spt.model.vlm import hub
from spt.preference import BUILT_IN_AXES
from spt_training import recipes, stage_a, stage_b
from spt_training.fitting import fit_config
from spt_training.recipes import PAPER_BACKBONE, RECIPES, recipe_for
from spt_training.resampling import resample
from spt_training.start import start_of
from spt_training.tool_poses import active_poses
from spt_training.tuning import trainable
from toy import AXES_YAML, write_toy

AXES = {"placement": BUILT_IN_AXES["placement"]}
LABELS = [Label(i, "placement", ("center", "corner")[i % 2]) for i in range(4)]
BRIEFLY = ["--steps", 2, "--batch-size", 4]
QUARTER_TURN = [0.5**0.5, 0, 0, 0.5**0.5]  # wxyz, about z


def write_arms(root, legacy=False):
    """The left arm only rises. The right one travels less, but along the table."""
    shares = np.linspace(0, 1, FRAMES)
    for number in range(4):
        left = [[-0.3, 0, 1 + share, 1, 0, 0, 0] for share in shares]
        right = [[0.3, share * (0.1 + number / 20), 1, *QUARTER_TURN] for share in shares]
        write_robotwin(root, number, legacy, poses=(left, right))
    return root


@pytest.fixture(scope="module")
def arms(tmp_path_factory):
    """Its grippers go from 0 to 1, and its joints beyond those of the imported run."""
    data = spt.open_dataset(write_arms(tmp_path_factory.mktemp("arms")))
    actions = data.episodes[0].actions.copy()
    actions[:, [6, 13]] = np.linspace(0, 1, FRAMES)[:, None]
    return replace(data, episodes=tuple(replace(episode, actions=actions) for episode in data))


@pytest.fixture(scope="module")
def sliders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sliders")
    (folder / "axes.yaml").write_text(AXES_YAML)
    return write_toy(folder / "data", 4)


def started(data, preset, **options):
    recipe = recipe_for(preset, **options)
    return start_of(fit_config([data], AXES, recipe), recipe, data)


@pytest.mark.parametrize("legacy", [False, True])
def test_a_state_token_is_the_active_arms_position_and_rotation(tmp_path, legacy):
    data = spt.open_dataset(write_arms(tmp_path, legacy))
    np.testing.assert_allclose(
        active_poses(data.episodes[0], "relative")[-1], [0.3, 0.1, 1, 0, 1, 0, -1, 0, 0], atol=1e-6
    )
    slower = resample(data, data.fps / 2).episodes[0]
    np.testing.assert_array_equal(slower.poses, data.episodes[0].poses[::2])


def test_a_ur5e_has_its_poses_from_kinematics(arms):
    episodes = tuple(replace(x, states=x.states[:, :7] / 9, actions=x.actions[:, :7] / 9, poses=None) for x in arms)
    names = {"state_names": ARM_NAMES, "action_names": ARM_NAMES, "cameras": ("left_wrist", "head")}
    config = started(replace(arms, robot_type="ur5e", episodes=episodes, **names), "paper", backbone="nano").config
    assert (config.space, config.cameras[0]) == ("ur5e_joints", "head")
    places_m = tool_pose(episodes[0].states[:, :6])[:, :3, 3]
    np.testing.assert_allclose(config.normalisation.pose_mean[:3], places_m.mean(axis=0))


def test_data_without_poses_are_refused_before_any_download(cli, sliders, tmp_path, monkeypatch):
    monkeypatch.delattr(hub, "snapshot_download")
    refusal = cli.refusal(
        "train", sliders, "--axes", sliders.parent / "axes.yaml", "--preset", "paper", "--out", tmp_path / "a"
    )
    assert "reads the tool's pose, and episode 0" in refusal


def test_both_stages_are_given_the_papers_settings(arms, starvla, tmp_path, monkeypatch):
    calls = []

    def fit(objective, sampler, validation, schedule, *_):
        calls.append((objective.network, sampler.draw(np.random.default_rng(0), 0)[0], schedule))
        return []

    monkeypatch.setattr(stage_a, "fit", fit)
    monkeypatch.setattr(stage_b, "fit", fit)
    source = stage_a.train(
        [(arms, LABELS)], AXES, tmp_path / "a", recipe=recipe_for("paper", backbone=str(starvla.imported))
    )
    stage_b.adapt(Checkpoint.open(source.folder), arms, tmp_path / "b", labels=LABELS)
    (network, batch, first), (_, later, second) = calls
    assert (batch.actions.images.shape, batch.actions.codes.shape) == ((64, 3, 224, 224, 3), (64, 50, 14))
    assert (batch.quiz.clips.frames.shape[:3], batch.quiz.clips.paths.shape) == ((16, 3, 1), (16, 3, 9))
    assert len(later.actions.codes) == 64 and later.quiz is None
    assert set(batch.actions.codes[..., [6, 13]].unique().tolist()) == {0, 1}
    assert batch.chance.gains is None and later.chance.gains is None and batch.quiz.blends is None
    assert network.backbone.path[0].weight.shape == (512, 9) and network.backbone.state is None
    assert all(weight.requires_grad for weight in network.backbone.parameters())
    rates = [(x.steps, x.rates.pretrained, x.rates.head, x.rates.muon) for x in (first, second)]
    assert rates == [(10_000, 1e-5, 1e-4, False), (1_500, 1e-6, 1e-5, False)] and first.rates.projectors == 1e-3
    assert first.rates.of("network.recognizer.backbone.lm_head.weight") == 1e-5  # where it is not tied
    assert [first.share_at(step) for step in (500, 1000, 9999)] == pytest.approx([0.5, 1, 0.05], abs=1e-3)


def test_the_preset_trains_labels_without_abstaining_and_adapts(arms, small_vlms, cli, tmp_path):
    (tmp_path / "given.csv").write_text(format_labels(LABELS))
    options = ["--labels", tmp_path / "given.csv", "--backbone", small_vlms["idefics3"], "--image-size", 32]
    cli.json("train", arms.path, "--preset", "paper", *options, *BRIEFLY, "--out", tmp_path / "a")
    source = Checkpoint.open(tmp_path / "a")
    assert source.config.backbone.template == "{instruction} Please predict the next 50 robot actions: <action>"
    labels = cli.json("label", tmp_path / "a", arms.path, "--out", tmp_path / "labels.csv")["labels"]
    assert all(label["value"] for label in labels) and min(label["confidence"] for label in labels) < 0.7
    slower = resample(spt.open_dataset(arms.path), arms.fps / 2)
    config = stage_b.adapt(source, slower, tmp_path / "b", labels=LABELS, steps=2, batch_size=4).config
    assert (config.preset, config.horizon, config.bandwidth_hz, config.rate_hz) == ("paper", 50, None, slower.fps)
    write_robotwin(tmp_path / "bare", 0, legacy=True)
    assert "has none" in cli.refusal("label", tmp_path / "b", tmp_path / "bare", "--out", tmp_path / "bare.csv")


@pytest.mark.parametrize("preset", ["default", "paper"])
@torch.no_grad()
def test_training_begins_at_the_imported_actions(arms, starvla, preset):
    """Although the data have another order of joints and cameras, and need a wider range."""
    episodes = tuple(replace(x, states=x.states[:, ::-1], actions=x.actions[:, ::-1]) for x in arms)
    turned = {name: getattr(arms, name)[::-1] for name in ("cameras", "state_names", "action_names")}
    start = started(replace(arms, episodes=episodes, **turned), preset, backbone=str(starvla.imported), tuning="full")
    source = Checkpoint.open(starvla.imported)
    images = torch.randint(256, (1, 3, 224, 224, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))

    def actions(config, network):
        queries = network.cpu().read_queries(images, torch.zeros(1, 14), [spt.preference.Prompt("Lift.")])
        return Transforms(config).targets(network.head(queries)[0], np.zeros(14))

    ours = actions(start.config, trainable(start.config, start.weights()))
    np.testing.assert_allclose(ours[:, ::-1], actions(source.config, source.network()), atol=1e-4)
    assert start.config.cameras == source.config.cameras
    scales = start.config.normalisation
    assert (np.abs(episodes[0].actions - scales.action_center[0]) <= np.add(scales.action_reach[0], 1e-9)).all()


def test_a_head_that_does_not_fit_is_new_and_training_says_so(arms, starvla, cli, sliders, tmp_path, capsys):
    imported = str(starvla.imported)
    options = ["--axes", sliders.parent / "axes.yaml", "--backbone", imported, *BRIEFLY]
    ended = cli("train", sliders, *options, "--out", tmp_path / "a")
    assert ended.code == 0 and "head is new, because the old one is for another robot" in ended.stderr
    with mock.patch.object(Checkpoint, "fingerprint", return_value="of other weights in the same folder"):
        assert "holds other work" in cli.refusal("train", sliders, *options, "--out", tmp_path / "a")
    again = started(spt.open_dataset(sliders), "default", backbone=str(tmp_path / "a")).weights()
    assert torch.equal(
        again["head.from_queries.weight"], Checkpoint.open(tmp_path / "a").policy_weights["head.from_queries.weight"]
    )
    for data, head, cause in (
        (replace(arms, fps=30), None, "the data have 30"),
        (arms, "discrete", "is l1, not discrete"),
        (spt.open_dataset(arms.path), None, "other units"),
        (replace(arms, episodes=tuple(replace(x, actions=x.actions / 4) for x in arms)), None, "the data to 0.25"),
    ):
        weights = started(data, "default", backbone=imported, head=head).weights()
        assert cause in capsys.readouterr().err and not any(name.startswith("head.") for name in weights)
    with pytest.raises(spt.UserError, match="no pretrained backbone"):
        started(arms, "default", backbone=str(Checkpoint.open("push_bowl").folder))


def test_only_spt_train_turns_to_the_papers_backbone_on_a_gpu(monkeypatch):
    monkeypatch.setattr(recipes, "best_device", lambda: torch.device("cuda"))
    assert recipe_for("default").backbone == "nano"  # as the tests set it
    assert recipe_for("paper").backbone == PAPER_BACKBONE
    monkeypatch.delenv("SPT_BACKBONE")
    assert recipe_for("default").backbone == PAPER_BACKBONE
    assert {recipe.backbone for recipe in RECIPES.values()} == {"nano"}


def test_a_download_is_announced_before_it_begins(small_vlms, monkeypatch, capsys):
    said = []

    def download(source, allow_patterns, dry_run=False):
        if dry_run:
            return [SimpleNamespace(file_size=size, will_download=new) for size, new in ((9e9, True), (1e9, False))]
        said.append(capsys.readouterr().err)
        return small_vlms["qwen3_vl"]

    monkeypatch.setattr(hub, "snapshot_download", download)
    hub.Pretrained.open(PAPER_BACKBONE)
    assert f"Downloading 9,000 MB of {PAPER_BACKBONE}" in said[0]
