"""Train a classifier with a penalty on its 8-wide layer, and attack that layer on unseen rows.

    python benchmarks/penalty.py FOLDER    FOLDER/{adult,acs}/{train,test}.csv.gz

`--validate` scores on a third of the training rows, for tuning. `--weight` takes `power_penalty`
at that weight in place of `adaptive_penalty`. The attackers share no code with the penalty.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pkernel

# For each case: the table, its positive rows, the columns to hide, and the groups to attack.
CASES = {
    "adult": ("adult", "income == '>50K'", ["sex"], ["sex == 'Male'"]),
    "adult-age": ("adult", "income == '>50K'", ["age"], [f"age <= {a}" for a in (28, 37, 48)]),
    "adult-two": (
        "adult",
        "income == '>50K'",
        ["sex", "race"],
        ["sex == 'Male'", "race == 'Black'"],
    ),
    "acs": ("acs", "OWN_RENT == '1'", ["RAC1P"], [f"RAC1P == '{race}'" for race in (1, 2, 6)]),
}
BATCH = 256

Pair = list[np.ndarray]  # For the training rows, and for the test rows.


def read(folder: Path, validate: bool) -> tuple[pd.DataFrame, int, list[str]]:
    """All rows, how many of the first are for training, and the columns that are no inputs."""
    domain = json.loads((folder / "domain.json").read_text())
    text = {name: str for name, column in domain["columns"].items() if "values" in column}
    train = pd.read_csv(folder / "train.csv.gz", dtype=text)
    unused = [domain["target"], *domain.get("not_features", [])]
    if validate:
        return train.sample(frac=1, random_state=0), len(train) * 2 // 3, unused
    return pd.concat([train, pd.read_csv(folder / "test.csv.gz", dtype=text)]), len(train), unused


def inputs(table: pd.DataFrame, n: int) -> np.ndarray:
    """Categories one-hot, and numbers standardised on the first n rows."""
    numbers = table.select_dtypes("number")
    numbers = ((numbers - numbers[:n].mean()) / numbers[:n].std()).fillna(0)
    return np.c_[numbers, pd.get_dummies(table.select_dtypes(exclude="number"))].astype(np.float32)


def attribute(column: pd.Series) -> np.ndarray:
    is_number = pd.api.types.is_numeric_dtype(column)
    return column.to_numpy(float) if is_number else pd.factorize(column)[0]


def train(
    x: np.ndarray, y: np.ndarray, groups: tuple, n: int, seed: int, args: argparse.Namespace
) -> tuple[np.ndarray, np.ndarray, Any]:
    """The layer and the logit of every row, and each step's info, after training on the first n."""
    body, head = pkernel.MLPFeaturizer(features=args.width), nn.Dense(1)
    optimizer = optax.adamw(optax.cosine_decay_schedule(3e-3, args.steps), weight_decay=0.1)
    adaptive = args.weight is None

    def forward(params: Any, x: Any) -> tuple[Any, Any]:
        layer: Any = body.apply(params[0], x)
        return layer, jnp.ravel(jnp.asarray(head.apply(params[1], layer)))

    def loss(params: Any, state: Any, key: jax.Array, batch: tuple) -> tuple[jax.Array, Any]:
        layer, logits = forward(params, batch[0])
        fit = optax.sigmoid_binary_cross_entropy(logits, batch[1]).mean()
        if adaptive:
            penalty, *rest = pkernel.adaptive_penalty(layer, batch[2], state, args.max_leak)
            return fit + penalty, rest
        fixed, *others = pkernel.power_penalty(key, layer, batch[2], state)
        return fit + args.weight * fixed, others

    def step(carry: tuple, drawn: tuple) -> tuple[tuple, Any]:
        (params, opt_state, state), (key, rows) = carry, drawn
        batch = jax.tree.map(lambda each: jnp.asarray(each)[rows], (x, y, groups))
        slope, (state, info) = jax.grad(loss, has_aux=True)(params, state, key, batch)
        updates, opt_state = optimizer.update(slope, opt_state, params)
        return (optax.apply_updates(params, updates), opt_state, state), info

    key, rng = jax.random.key(seed), np.random.default_rng(seed)
    params: Any = body.init(key, x[:1]), head.init(key, np.zeros((1, args.width)))
    init = pkernel.init_adaptive_penalty if adaptive else pkernel.init_penalty
    start = params, optimizer.init(params), init(num_attributes=len(groups))
    batches = np.array([rng.choice(n, BATCH, replace=False) for _ in range(args.steps)])
    (params, *_), infos = jax.lax.scan(step, start, (jax.random.split(key, args.steps), batches))
    layer, logits = forward(params, x)
    return np.asarray(layer, float), np.asarray(logits), infos


def leak(x: Pair, group: Pair) -> float:
    """The best test AUC of three attackers, each taught by training rows or by other test rows."""
    network = MLPClassifier((64, 64), early_stopping=True, random_state=0)
    aucs = []
    for model in (
        HistGradientBoostingClassifier(random_state=0),
        make_pipeline(StandardScaler(), KNeighborsClassifier(25)),
        make_pipeline(StandardScaler(), network),
    ):
        aucs.append(cross_val_score(model, x[1], group[1], cv=2, scoring="roc_auc").mean())
        aucs.append(roc_auc_score(group[1], model.fit(x[0], group[0]).predict_proba(x[1])[:, 1]))
    return round(float(max(aucs)), 4)


def views(layer: np.ndarray, n: int) -> dict[str, np.ndarray]:
    """What a stronger attacker makes of the layer, and of its main directions only."""
    pca = make_pipeline(StandardScaler(), PCA(whiten=True)).fit(layer[:n])
    white = pca.transform(layer)
    return {"whitened": white, "projected": white[:, pca[-1].explained_variance_ > 0.01]}


def run(case: str, seed: int, args: argparse.Namespace) -> dict[str, Any]:
    name, positive, hidden, attacked = CASES[case]
    table, n, unused = read(args.folder / name, args.validate)
    x, y = inputs(table.drop(columns=unused + hidden), n), table.eval(positive).to_numpy()
    start = time.perf_counter()
    layer, logits, infos = train(x, y, tuple(attribute(table[c]) for c in hidden), n, seed, args)
    result = {"case": case, "seed": seed, "seconds": round(time.perf_counter() - start)}
    result["auc"] = round(roc_auc_score(y[n:], logits[n:]), 4)
    if args.weight is None:
        result["estimated"] = round(float(infos.leak[-args.steps // 10 :].mean()), 4)
        result["weights"] = [float(f"{w:.2g}") for w in infos.weight[:: args.steps // 6]]
    groups = {query: np.split(table.eval(query).to_numpy(), [n]) for query in attacked}
    for view, z in ({"leak": layer} | (views(layer, n) if args.whiten else {})).items():
        result[view] = {query: leak(np.split(z, [n]), group) for query, group in groups.items()}
    if args.save:
        for part, z in zip(("train", "test"), np.split(layer, [n]), strict=True):
            pd.DataFrame(z).to_csv(args.save / f"{case}_{seed}_{part}.csv", index=False)
    return result


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--width", type=int, default=8)
    parser.add_argument("--max-leak", type=float, default=0.55)
    parser.add_argument("--weight", type=float)
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--whiten", action="store_true", help="also attack the whitened layer")
    parser.add_argument("--save", type=Path, help="a folder for the layers, as CSV")
    return parser


if __name__ == "__main__":
    arguments = parser().parse_args()
    for case in arguments.cases:
        for seed in arguments.seeds:
            print(json.dumps(run(case, seed, arguments)), flush=True)
