import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from pearlkit.experiments import image_study, reconstruction, table_study
from pearlkit.experiments.scores import utility

ROOT = Path(__file__).parents[3]


def config(name, **fields):
    overrides = [f"--config.{key.replace('__', '.')}={value}" for key, value in fields.items()]
    return [f"--config={ROOT / 'configs' / name}.py", *overrides]


def results(folder):
    return json.loads((folder / "results.json").read_text())


@pytest.mark.slow
def test_main_hides_colour_and_prints_the_table(tmp_path):
    small = {"widths": (8, 8, 16, 16, 16), "features": 16, "steps": 150, "batch_size": 32}
    small |= {"validation_images": 64, "test_images": 512, "trials": 100, "train_images": 2000}
    words = [sys.executable, ROOT / "main.py", *config("shapes", **small), f"--workdir={tmp_path}"]
    printed = subprocess.check_output(words, text=True, encoding="utf-8")
    for text in ("look-alike", "plain_mmd", "Emp. power", "wall_hue"):
        assert text in printed
    table = results(tmp_path)["table"]
    assert "look-alike" in results(tmp_path)["data"]
    assert table["shape (target)"]["Emp. power"] > 0.9
    assert table["object_hue (sensitive)"]["Emp. power"] < 0.25
    written = {"config.json", "metrics.jsonl", "checkpoint.safetensors", "power.png"}
    assert written <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.usefixtures("quick_recipes")
@pytest.mark.slow
def test_the_table_study_compares_and_claims_nothing(clinic, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(utility, "_ten", lambda ten=utility._ten: ten()[:3])  # The quick ones.
    small = {"recipe__steps": 150, "recipe__frequencies": 100, "merf_lengthscale": 1.0}
    words = (*config("adult", data=clinic, histogram="ward", **small), f"--workdir={tmp_path}")
    status, printed, _ = cli("run", *words)
    assert (status, "no guarantee" in printed, "[0.765]" in printed) == (0, True, False)
    found = results(tmp_path)
    assert list(found["table"]) == ["Real data", "DP-MERF", "PEARL", "Our default"]
    assert all(scores["ROC"][0] > 0.9 for scores in found["table"].values())
    assert found["tvd2"]["Our default"] < found["tvd2"]["PEARL"]
    for privacy in found["privacy"].values():
        assert privacy["guarantee"].startswith("None")
        assert "replacing one record" in privacy["neighbours"]
    assert (tmp_path / "histogram.png").exists()
    assert "finished run" in cli("run", *words)[2]
    assert cli("run", *words, "--skip_finished")[0] == 0
    assert "differs in epsilon" in cli("run", *words, "--skip_finished", "--config.epsilon=2")[2]


def test_the_authors_split_is_read_by_its_codes(tmp_path):
    x = np.array([[20, 5, 9, 0, 0, 40, *[3] * 8], [60, 7, 9, 0, 0, 50, *[7] * 8]])
    np.savez(tmp_path / "a.npz", xtrain=x, ytrain=[0, 1], xtest=x[1:], ytest=[1])
    train, test = table_study.load(
        SimpleNamespace(data=str(tmp_path / "a.npz"), recipe=SimpleNamespace(generator=None))
    )
    schema, status = train.schema, "marital-status"
    assert (schema.columns[0].max, schema.columns[8].name) == (60, status)
    codes = [each.codes.tolist() for each in (train[status], test[status], test["income"])]
    assert codes == [[0, 1], [1], [1]]


@pytest.fixture
def shades(tmp_path_factory):
    """IDX files of 8 × 8 images in two classes: dark and light."""
    folder = tmp_path_factory.mktemp("shades")
    for split, n in (("train", 3000), ("t10k", 100)):
        labels = np.arange(n, dtype=np.uint8) % 2
        images = np.repeat(50 + 150 * labels, 64).reshape(n, 8, 8)
        for name, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = np.array([0x800 + array.ndim, *array.shape], ">u4")
            (folder / f"{split}-{name}-ubyte").write_bytes(header.tobytes() + array.tobytes())
    return folder


@pytest.mark.slow
def test_an_image_experiment_without_noise(shades, tmp_path, cli):
    small = {"recipe__steps": 60, "recipe__frequencies": 50, "lenet_steps": 10}
    words = config("fashion_mnist", data=shades, epsilon="inf", **small)
    status, printed, _ = cli("run", *words, f"--workdir={tmp_path}")
    assert (status, "ε = ∞. No noise: no guarantee" in printed) == (0, True)
    found = results(tmp_path)
    assert found["privacy"] == {"epsilon": None, "guarantee": "None. No noise was added."}
    assert found["table"]["synthetic"]["accuracy"] == 1
    assert found["table"]["real"]["fid"] < found["table"]["synthetic"]["fid"]
    assert (tmp_path / "samples.png").exists()


@pytest.mark.slow
def test_the_image_study_tunes_tabulates_and_resumes(shades, tmp_path, cli, monkeypatch):
    """Fits are slow, so a stand-in makes images that are too light unless the lengthscale is 2."""
    fitted = []

    def measure_public(method, epsilon, delta, seed):
        recipe = method.recipe
        fitted.append((recipe.lengthscale, recipe.critic_period, epsilon, seed))

        def in_memory(rows, rng):
            labels, error = np.arange(rows) % 2, (recipe.lengthscale != 2) * (10 + seed)
            return np.uint8(np.repeat(50 + 150 * labels + error, 64).reshape(-1, 8, 8, 1)), labels

        return SimpleNamespace(fit=lambda folder: (SimpleNamespace(in_memory=in_memory), [])), {}

    monkeypatch.setattr(image_study, "measure_public", measure_public)
    monkeypatch.setattr(image_study, "SCORED_IMAGES", 100)
    monkeypatch.setattr(image_study, "lenet_features", lambda *_: lambda images: images[:, 0, 0])
    (tmp_path / "tiny.py").write_text(f"""
import runpy

def get_config():
    config = runpy.run_path({str(ROOT / "configs/pearl_images_study.py")!r})["get_config"]()
    del config.data.fashion_mnist
    config.data.mnist, config.merf_lengthscales.mnist = {str(shades)!r}, 4.0
    config.update(seeds=(0, 2), merf_factors=(0.25, 0.5, 1.0), grid_epsilons=(float("inf"), 1.0))
    return config
""")
    out = tmp_path / "out"
    words = ("run", f"--config={tmp_path / 'tiny.py'}", f"--workdir={out}")
    status, printed, _ = cli(*words)
    assert (status, "122.00 ± 22.00 [3.52]" in printed, (out / "grids.png").exists()) == (0, 1, 1)
    first = results(out)
    fids = {row: np.round(cells["fid"]).tolist() for row, cells in first["tables"]["mnist"].items()}
    assert fids["DP-MERF, tuned"] == [0, 0]
    assert fids["DP-MERF"] == fids["Min only"] == fids["Minimax"] == [100, 144]
    methods = ((4, 0), (2, 0), (0, 0), (0, 5))
    table = [(*method, 1, seed) for method in methods for seed in (0, 2)]
    assert sorted(fitted) == sorted([*table, (1, 0, 1, 0), (0, 5, np.inf, 0)])

    fitted.clear()
    (out / "results.json").unlink()
    (out / "mnist/minimax-epsilon-inf-seed-0/results.json").unlink()
    assert cli(*words)[0] == 0
    assert (results(out), fitted) == (first, [(0, 5, np.inf, 0)])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (config("shapes", stepz=3), "no field 'stepz'. Did you mean 'steps'?"),
        (config("mnist", recipe__step=3), "Did you mean 'recipe.steps'?"),
        (config("shapes", steps="many"), "steps=many"),
        (config("shapes", steps=0), "steps is 0"),
        (config("shapes", batch_size=3), "at least 4"),
        (config("shapes", objective="best"), "one of non_saturating, published"),
        (config("shapes", target__attribute="shap"), "Did you mean 'shape'?"),
        (config("shapes", target__values=(0, 9)), "Too few samples"),
        (config("shapes", target__attribute="object_hue"), "other than the target"),
        (config("mnist", epsilon=0), "epsilon must be positive"),
        (config("adult", delta=2), "delta must be between"),
        (config("mnist", data="nowhere"), "--config.data=PATH"),
        (config("mnist", epsilon="nan"), "epsilon must be positive"),
        (config("pearl_images_study", data__fashion_mnist="no"), "--config.data.fashion_mnist="),
        (config("pearl_images_study", seeds=(1, 1)), "different"),
        (config("pearl_images_study", recipe__critic_period=0), "the minimax's"),
        (config("nothing"), "no config file"),
        ([*config("shapes"), "--wokdir=x"], "wokdir"),
        ([], "No config"),
    ],
)
def test_a_mistake_writes_nothing(tmp_path, cli, words, message):
    status, _, error = cli("run", *words, f"--workdir={tmp_path / 'out'}")
    assert message in error
    assert (status, list(tmp_path.iterdir())) == (2, [])


def test_an_unknown_field_in_the_file_itself(tmp_path, cli):
    source = (ROOT / "configs/shapes.py").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(source.replace("config.decay", "config.decai"), "utf-8")
    assert "no field 'decai'" in cli("run", f"--config={tmp_path / 'mine.py'}")[2]


@pytest.mark.slow
def test_the_study_tunes_tabulates_and_resumes(tmp_path, cli):
    pytest.importorskip("optuna")
    (tmp_path / "tiny.py").write_text(f"""
import runpy

def get_config():
    config = runpy.run_path({str(ROOT / "configs/shapes_study.py")!r})["get_config"]()
    config.base.update(widths=(4,), features=4, steps=2, batch_size=4, others=(), trials=200)
    config.base.update(train_images=16, validation_images=16, test_images=16, test_size=8)
    config.base.objective, config.published.steps = "published", 2
    config.update(seeds=(0, 1), tuning_trials=3, ablation_batch_sizes=(4,))
    del config.tables["1b"], config.ablations
    config.ablations = {{"no moving average": {{"decay": 0.0}}}}
    return config
""")
    out = tmp_path / "out"
    words = ("run", f"--config={tmp_path / 'tiny.py'}", f"--workdir={out}")
    status, printed, _ = cli(*words)
    assert status == 0
    for text in ("look-alike", "[0.895]", "1c, pixels", "no moving average"):
        assert text in printed
    first, trials = results(out), sorted((out / "1a-tuning").iterdir())
    losses = [
        r["validation_sensitive_estimated"] - r["validation_target_estimated"]
        for r in map(results, trials)
    ]
    best = json.loads((trials[np.argmin(losses)] / "config.json").read_text())
    assert first["tuned"]["1a"] == {name: best[name] for name in ("learning_rate", "decay")}

    untouched = (trials[0] / "results.json").stat().st_mtime_ns
    (out / "results.json").unlink()
    shutil.rmtree(trials[1])
    assert cli(*words)[0] == 0
    assert (results(out), (trials[0] / "results.json").stat().st_mtime_ns) == (first, untouched)


@pytest.mark.slow
def test_a_run_does_not_resume_on_changed_data_or_settings(
    shades, tmp_path_factory, cli, monkeypatch
):
    def stopped(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(reconstruction, "run", stopped)
    words = ("run", *config("mnist", data=shades), f"--workdir={tmp_path_factory.mktemp('out')}")
    assert [cli(*words)[0] for _ in range(2)] == [130, 130]
    assert "differs in epsilon" in cli(*words, "--config.epsilon=2")[2]
    images = shades / "train-images-idx3-ubyte"
    images.write_bytes(images.read_bytes()[:-1] + b"0")
    assert "differs in fingerprints/data" in cli(*words)[2]
