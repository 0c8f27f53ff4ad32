"""Every table and figure of both papers, each study in a folder under --out.

    python launch/reproduce.py --mnist FOLDER --fashion-mnist FOLDER --adult FILE --out runs/papers

The top of each config says where its data is published. It takes the flags of sweep.py.
"""

import argparse

from sweep import PLACES, ROOT, Run, add_flags, execute

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--on", choices=PLACES, default="local")
    parser.add_argument("--shapes", default="shapes-lookalike", help="or the real 3dshapes.h5")
    for name in ("--mnist", "--fashion-mnist", "--adult"):
        parser.add_argument(name, required=True)
    add_flags(parser)
    options = parser.parse_args()
    studies = {
        "shapes_study": {"base.data": options.shapes},
        "pearl_images_study": {
            "data.mnist": options.mnist,
            "data.fashion_mnist": options.fashion_mnist,
        },
        "adult": {"data": options.adult},
    }
    configs = "configs" if options.on == "tpu" else ROOT / "configs"
    runs = [
        Run(
            [f"--config={configs}/{name}.py", *(f"--config.{k}={v}" for k, v in own.items())],
            options.out / name,
        )
        for name, own in studies.items()
    ]
    execute(PLACES[options.on](runs, options), options.dry_run)
