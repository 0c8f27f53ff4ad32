"""Prints what each sharded part computes, on whatever devices and processes it is given."""

import functools
import json
import sys
from pathlib import Path

import jax
import numpy as np
import optax

import pearl
import pkernel
from pearl.privacy.sums import grid_sum
from pearl.sharding import own_devices
from pearlkit.devices import all_devices, join, own_folder
from pearlkit.training import train
from pkernel import hiding


def curator(records, noise=None):
    budget = {"epsilon": 1, "delta": 1e-6, "threshold_delta": 1e-7}
    journal = pearl.MemoryJournal()
    return pearl.Curator(pearl.batches_of(records), **budget, journal=journal, noise=noise)


def main(workdir, coordinator=None, process=None):
    if coordinator:
        join(coordinator, 2, int(process))
    rng, found, spread = np.random.default_rng(0), {}, {}
    with own_folder(Path(workdir)) as folder, all_devices():
        key = jax.random.key(0)
        x, y = rng.normal(size=(2, 700, 3)).astype(np.float32)
        test = jax.jit(functools.partial(pkernel.permutation_test, num_permutations=99))
        found["test"] = test(key, x, y + 0.05)[:2]
        spread["test"] = "all-reduce" in test.lower(key, x, y).compile().as_text()

        records = pearl.Record(rng.random((600, 3), np.float32), rng.integers(0, 2, 600))
        query = pearl.embedding_query(rng.normal(size=(8, 3)), 2)
        noise = pearl.KeyedNoise(key)
        embedding = curator(records, noise).measure(query, 1.0)
        found["embedding"] = embedding.total

        # Here the processes' rows differ, and only the first one's may count.
        own = curator(np.repeat(["b", "c"] if process == "1" else ["a", "b"], [1, 500]))
        private = own.count_keys("keys", 1.0, 1e-7)
        with own_devices():
            sums = [
                grid_sum(query, [jax.tree.map(lambda x, i=i: x[::i], records)]) for i in (1, -1)
            ]
        np.testing.assert_array_equal(*sums)

        generator = pearl.ConditionalGenerator(pearl.TableNetwork(3, (), 2), (0.5, 0.5), 36)
        parts = {"generator": generator, "optimizer": optax.sgd(0.5)}
        step = jax.jit(lambda state: pearl.fit.step(key, state, [embedding], 600.0, **parts))
        state = jax.jit(functools.partial(pearl.fit.init, **parts))(key)
        spread["fit"] = "all-reduce" in step.lower(state).compile().as_text()
        folder.mkdir(exist_ok=True)
        state, log = train(lambda _, state: step(state), state, 3, folder)
        found["fit"] = state.variables, log

        images = rng.random((32, 8, 8, 1), np.float32)
        kernel = pkernel.DeepKernel(pkernel.ConvFeaturizer((4,), 4))
        parts = {"kernel": kernel, "optimizer": optax.sgd(0.01), "objective": pkernel.Published()}
        batch = hiding.Batch(images, np.arange(32) // 16, np.arange(32) % 2)
        step = jax.jit(functools.partial(hiding.step, **parts, m=32))
        state = jax.jit(functools.partial(hiding.init, **parts))(key, images)
        spread["hiding"] = "all-reduce" in step.lower(key, state, batch).compile().as_text()
        found["hiding"] = step(key, state, batch)

    flat = {
        name: np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(own)]).tolist()
        for name, own in found.items()
    }
    print(json.dumps({"found": flat, "spread": spread, "private": private}))


if __name__ == "__main__":
    main(*sys.argv[1:])
