"""PEARL as published (Liew, Takahashi and Ueno 2022), on the Adult table at ε = 1.

    python main.py --config=configs/adult.py --config.data=FOLDER

FOLDER holds Adult (Becker and Kohavi, UCI repository) as two files with a header, and its schema
(docs/tables.md) with `income` as the target. Any other table in that form works too.
"""

import runpy
from pathlib import Path

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = runpy.run_path(str(Path(__file__).with_name("mnist.py")))["get_config"]()
    config.data = "data/adult"
    config.train_file = "train.csv.gz"
    config.test_file = "test.csv.gz"
    config.schema = "domain.json"

    config.recipe.frequencies = 500
    config.recipe.noise = 10
    config.recipe.steps = 8000
    config.recipe.batch_size = 500
    config.recipe.critic_period = 10
    return config
