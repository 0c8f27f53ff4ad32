"""A kernel that tells cubes from spheres and is blind to their colour.

    python main.py --config=configs/shapes.py
    python main.py --config=configs/shapes.py --config.objective=published
    python main.py --config=configs/shapes.py --config.data=3dshapes.h5

This is the setting of Table 1a and Figure 1 in Deka and Sutherland (2022). The paper gives no layer
widths, value pairs or m, so those are ours. By default the data is a procedural look-alike of 3D
Shapes, and the objective is a difference of plain MMDs, which does not saturate and hides best.
own_data.py is the same for your own data.
"""

from ml_collections import ConfigDict, FieldReference


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.experiment = FieldReference("deep_kernels", object)  # Or your own function.
    config.data = "shapes-lookalike"  # Or the real 3dshapes.h5, or tfds:shapes3d.
    config.attributes = ""  # A table of more attributes, with a row for each record, in order.
    config.image_size = 0  # If not 0, images are cropped and resized to squares of this side.
    config.unit = ""  # The attribute that names each record's person. The split is then by person.
    config.ignore = ()  # Columns of a table that the network does not see.
    config.seed = 0

    # Each pair is an attribute and two of its levels. docs/images.md lists them. A level may be a
    # range, as in ((0, 2), (5, 7)), and with () both are chosen from the data.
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

    config.featurizer = None  # Or your own Flax module, in place of the next two fields.
    config.widths = (16, 32, 32, 64, 64)
    config.features = 300
    config.steps = 700
    config.batch_size = 64  # For each of the four groups.
    config.learning_rate = 2e-3  # Adam's, with a cosine decay.

    config.held_out = 0.1  # The share for validation, and again for testing.
    # The most images or rows of each group that are held in memory.
    config.train_images = 10_000
    config.validation_images = 512
    config.test_images = 2048
    config.test_size = 64  # Images of each group in one test.
    config.trials = 1000  # Tests behind each power in the table.
    return config
