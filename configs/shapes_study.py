"""Tables 1a, 1b and 1c and Figure 1 of Deka and Sutherland (2022), with ablations of its claims.

    pip install '.[tune]'
    python main.py --config=configs/shapes_study.py --workdir=runs/study
    python main.py --config=configs/shapes_study.py --config.base.data=3dshapes.h5

It trains about ninety kernels. Given the same --workdir, it goes on from where it stopped.
"""

import runpy
from pathlib import Path

from ml_collections import ConfigDict, FieldReference


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.experiment = FieldReference("deep_kernels_study", object)  # Or your own function.
    config.base = runpy.run_path(str(Path(__file__).with_name("shapes.py")))["get_config"]()
    del config.base.experiment
    config.seeds = (0, 1, 2)  # Of the weights and the batches. The split is base.seed's.

    # Each table's changes to the base. Table 1c tests their four attributes on pixels.
    config.tables = {
        "1a": {},
        "1b": {
            "target": {"attribute": "scale", "values": (1, 6)},
            "sensitive": {"attribute": "orientation", "values": (2, 12)},
            "others": (
                {"attribute": "wall_hue", "values": (0, 5)},
                {"attribute": "shape", "values": (0, 2)},
            ),
        },
    }

    # The paper's objective, with m the size of the final tests. Its learning rate and its moving
    # average's decay are tuned on the validation images, for each table.
    config.published = {"objective": "published", "m": 64, "steps": 400}
    config.tuning_trials = 10

    # Changes to the first table's tuned, published run.
    config.ablation_batch_sizes = (64, 16)
    config.ablations = {
        "as published": {},
        "biased variance": {"objective": "biased_variance"},
        "constant floor": {"objective": "constant_floor"},
        "no moving average": {"decay": 0.0},
        "no threshold gradient": {"objective": "fixed_threshold"},
        "m = 16": {"m": 16},
        "m from 4 to 1024": {"first_m": 4, "m": 1024},
        "plain MMD": {"objective": "plain_mmd"},
        "non-saturating": {"objective": "non_saturating"},
    }

    # The paper's estimated power, empirical power and SVM accuracy.
    config.paper = {
        "1a": {
            "shape": (1.0, 0.7181, 0.8953),
            "object_hue": (0.4137, 0.0478, 0.5057),
            "wall_hue": (None, None, 0.4912),
            "scale": (None, None, 0.6852),
        },
        "1b": {
            "scale": (1.0, 0.8333, 0.9172),
            "orientation": (0.4464, 0.0638, 0.5248),
            "wall_hue": (None, None, 0.7869),
            "shape": (None, None, 0.7804),
        },
        "1c": {
            "shape": (0.5, 1.0, 0.9492),
            "object_hue": (0.5, 1.0, 0.9498),
            "scale": (0.5, 1.0, 0.9495),
            "orientation": (0.5, 1.0, 0.9529),
        },
    }
    return config
