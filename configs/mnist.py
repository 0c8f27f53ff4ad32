"""PEARL as published (Liew, Takahashi and Ueno 2022), on MNIST at ε = 1.

    python main.py --config=configs/mnist.py --config.data=FOLDER
    python main.py --config=configs/mnist.py --config.data=FOLDER --config.recipe.critic_period=0

FOLDER holds the four IDX files of MNIST (LeCun, Cortes and Burges), gzipped or not. `tfds:mnist`
works too. The first command is the paper's minimax, and the second its "min only". Any other
source of images works as well: see docs/own_data.md.
"""

from ml_collections import ConfigDict, FieldReference


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.experiment = FieldReference("pearl", object)  # Or your own function.
    config.data = "data/mnist"
    config.label = "label"  # The attribute that holds the classes.
    config.image_size = 0  # If not 0, images are cropped and resized to squares of this side.
    config.held_out = 0.2  # The share that is kept for scoring, if the data has no test split.
    config.seed = 0  # Also of the noise, so the run repeats and carries no guarantee.
    config.epsilon = 1.0  # inf adds no noise at all. The seed then changes only the sampling.
    config.delta = 1e-5
    config.lenet_steps = 1000  # To train the LeNet-5 whose features give FID and KID.

    config.recipe = recipe = ConfigDict()
    recipe.neighbours = "replace"
    recipe.frequencies = 1500
    recipe.bandwidth_factor = 1.0  # The lengthscale, over the private distance between records.
    recipe.generator = None  # Or the class of your own network.
    recipe.noise = 5  # The width of the generator's random input.
    recipe.steps = 3000
    recipe.batch_size = 100
    recipe.learning_rate = 0.01
    recipe.schedule = "constant"  # Or "cosine".
    recipe.critic_period = 5  # Generator steps for each of the critic's; 0 for no critic.
    recipe.critic_learning_rate = 0.01
    return config
