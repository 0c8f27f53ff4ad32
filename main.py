"""Run an experiment: python main.py --config=configs/NAME.py [--config.FIELD=VALUE …]"""

import sys

from pearlkit.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
