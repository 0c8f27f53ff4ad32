"""The PEARL slides' Table 2 and histogram (Liew, Takahashi and Ueno 2022), on Adult at ε = 1.

    python main.py --config=configs/adult.py --config.data=adult_pearl.npz
    python main.py --config=configs/adult.py --config.data=FOLDER
    python main.py --config=configs/adult.py --config.data=FILE --config.target=COLUMN

The first is the authors' rebalanced split of Adult (Becker and Kohavi, UCI repository): the four
arrays under tabular/data in github.com/spliew/pearl, saved by `numpy.savez` as xtrain, ytrain,
xtest and ytest. FOLDER holds any table as two files with a header, and its schema (docs/schemas.md)
with a categorical target. FILE is one table, or embeddings: see docs/own_data.md.
"""

import runpy
from pathlib import Path

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = runpy.run_path(str(Path(__file__).with_name("mnist.py")))["get_config"]()
    del config.lenet_steps, config.label, config.image_size
    config.experiment = "pearl_table_study"
    config.data = "data/adult_pearl.npz"
    config.train_file = "train.csv.gz"  # These three are in FOLDER.
    config.test_file = "test.csv.gz"
    config.schema = "domain.json"
    config.target = ""  # The attribute of FILE that is to be predicted.
    config.attributes = ""  # A table of more attributes, with a row for each of FILE's, in order.
    config.histogram = "marital-status"  # Gets a picture of its own, if it is a categorical column.
    config.merf_lengthscale = 14**0.5  # As if each of 14 columns added 1 to a squared distance.

    config.recipe.frequencies = 500
    config.recipe.noise = 10
    config.recipe.steps = 8000
    config.recipe.batch_size = 500
    config.recipe.critic_period = 10
    return config
