"""Embeddings of a folder of images, from a pretrained ResNet-18.

    python benchmarks/encode_images.py FOLDER OUT.npz [--side 96]

It needs an environment of its own, with `timm`. FOLDER has a subfolder for each class.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image


def encode(files: list[Path], side: int) -> np.ndarray:
    import timm
    import torch

    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    model = model.to(memory_format=torch.channels_last)
    mean, spread = (torch.tensor(model.pretrained_cfg[k])[:, None, None] for k in ("mean", "std"))
    found = []
    for start in range(0, len(files), 64):
        pixels: np.ndarray = np.array(
            [Image.open(each).convert("RGB") for each in files[start : start + 64]]
        )
        x = (torch.tensor(pixels).permute(0, 3, 1, 2) / 255 - mean) / spread
        with torch.inference_mode(), torch.autocast("cpu"):
            found.append(model(torch.nn.functional.interpolate(x, side, mode="bilinear")).float())
    return torch.cat(found).numpy()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--side", type=int, default=96, help="the images are enlarged to this")
    given = parser.parse_args()
    paths = sorted(given.folder.glob("*/*"))
    labels = [path.parent.name for path in paths]
    np.savez(given.out, embeddings=encode(paths, given.side), labels=labels)
