"""The deep-kernel experiment of shapes.py, on your own images, table or embeddings.

    python main.py --config=configs/own_data.py --config.data=celeba --config.image_size=64 \\
        --config.target.attribute=Smiling --config.sensitive.attribute=Male

Each attribute's two groups are chosen from the data, unless you give its `values`. shapes.py
explains the fields, and docs/own_data.md is a tutorial.
"""

import runpy
from pathlib import Path

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = runpy.run_path(str(Path(__file__).with_name("shapes.py")))["get_config"]()
    config.data = ""
    config.target = ConfigDict({"attribute": "", "values": ()})
    config.sensitive = ConfigDict({"attribute": "", "values": ()})
    config.others = ()
    return config
