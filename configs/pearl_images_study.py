"""Table 1 and the grids of samples in the slides of PEARL (Liew, Takahashi and Ueno 2022).

    python main.py --config=configs/pearl_images_study.py --workdir=runs/images \\
        --config.data.mnist=FOLDER --config.data.fashion_mnist=FOLDER

Each FOLDER holds four IDX files, as in mnist.py. It fits about 35 generators. Given the same
--workdir, it goes on from where it stopped.
"""

import math
import runpy
from pathlib import Path

from ml_collections import ConfigDict, FieldReference


def get_config() -> ConfigDict:
    single = runpy.run_path(str(Path(__file__).with_name("mnist.py")))["get_config"]()
    config = ConfigDict()
    config.experiment = FieldReference("pearl_images_study", object)  # Or your own function.
    config.data = {"mnist": "data/mnist", "fashion_mnist": "data/fashion_mnist"}
    config.seeds = (0, 1, 2)  # Of the noise, the frequencies and the generator; not of the LeNet.
    config.epsilon, config.delta = single.epsilon, single.delta
    for name in ("lenet_steps", "label", "image_size", "held_out"):
        config[name] = single[name]

    # The minimax. "Min only" drops its critic, and DP-MERF also fixes its lengthscale.
    config.recipe = single.recipe

    # DP-MERF's code (Harder, Adamczewski and Park 2021) fixes the lengthscale's square.
    config.merf_lengthscales = {"mnist": math.sqrt(105), "fashion_mnist": math.sqrt(127)}
    # "Tuned" is the multiple of it whose first seed has the least FID to the training images.
    config.merf_factors = (0.25, 0.5, 0.7, 1.0)

    config.grid_epsilons = (math.inf, 10.0, 1.0, 0.2)

    # The slides' FID and KID × 1000.
    config.slides = {
        "mnist": {"DP-MERF": (49.9, 148), "Min only": (3.79, 77.8), "Minimax": (3.52, 70.5)},
        "fashion_mnist": {"DP-MERF": (37, 1220), "Min only": (1.99, 24), "Minimax": (1.92, 26.9)},
    }
    return config
