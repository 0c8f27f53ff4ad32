"""A kernel that tells cubes from spheres and is blind to their colour.

    python main.py --config=configs/shapes.py
    python main.py --config=configs/shapes.py --config.objective=published
    python main.py --config=configs/shapes.py --config.data=3dshapes.h5

This is the setting of Table 1a and Figure 1 in Deka and Sutherland (2022). The paper gives no layer
widths, value pairs or m, so those are ours. By default the data is a procedural look-alike of 3D
Shapes, and the objective is a difference of plain MMDs, which does not saturate and hides best.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.experiment = "deep_kernels"
    config.data = "shapes-lookalike"  # Or the real 3dshapes.h5, or tfds:shapes3d.
    config.seed = 0

    # Each pair is an attribute and two of its levels. docs/images.md lists them.
    config.target = ConfigDict({"attribute": "shape", "values": (0, 2)})  # Cube, sphere.
    config.sensitive = ConfigDict({"attribute": "object_hue", "values": (0, 5)})  # Red, cyan.
    config.others = (  # Only tested, never trained on.
        {"attribute": "wall_hue", "values": (0, 5)},
        {"attribute": "scale", "values": (1, 6)},
    )

    # "published" is sensitive power less target power, and "non_saturating" is that with losses
    # which keep their gradient. pearlkit/experiments/ablations.py has three more.
    config.objective = "plain_mmd"
    config.sensitive_weight = 8.0  # In the non-saturating objective.
    config.m = 256  # The size of the tests whose power is optimised.
    config.first_m = 0  # If not 0, m starts here and rises over the first half of training.
    config.decay = 0.9  # Of the variance's moving average.

    config.widths = (16, 32, 32, 64, 64)
    config.features = 300
    config.steps = 700
    config.batch_size = 64  # For each of the four groups.
    config.learning_rate = 2e-3  # Adam's, with a cosine decay.

    # The most images of each group that are held in memory, from an 80 : 10 : 10 split.
    config.train_images = 10_000
    config.validation_images = 512
    config.test_images = 2048
    config.test_size = 64  # Images of each group in one test.
    config.trials = 1000  # Tests behind each power in the table.
    return config
