"""PEARL as published (Liew, Takahashi and Ueno 2022), on Fashion-MNIST at ε = 1.

    python main.py --config=configs/fashion_mnist.py --config.data=FOLDER

FOLDER holds the four IDX files of Fashion-MNIST (Xiao, Rasul and Vollgraf), which Debian packages
as dataset-fashion-mnist. `tfds:fashion_mnist` works too. All else is as in mnist.py.
"""

import runpy
from pathlib import Path

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = runpy.run_path(str(Path(__file__).with_name("mnist.py")))["get_config"]()
    config.data = "data/fashion_mnist"
    return config
