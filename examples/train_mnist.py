"""Trains the MNIST net in PyTorch and saves its state_dict as a safetensors file, which floorline runs."""

import argparse
import gzip
import math
import struct
import sys
import zlib
from pathlib import Path

import torch
from safetensors.torch import save
from torch import nn
from torch.nn import functional

SIDE = 28
DIGITS = 10
BATCH = 64


class Net(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 32, 3)
        self.bn1 = nn.BatchNorm2d(32)
        self.conv2 = nn.Conv2d(32, 64, 3)
        self.bn2 = nn.BatchNorm2d(64)
        self.fc1 = nn.Linear(9216, 128)
        self.fc2 = nn.Linear(128, DIGITS)

    def forward(self, pixel_values: torch.Tensor) -> torch.Tensor:
        return self.head(self.second_block(self.first_block(pixel_values)))

    def first_block(self, x: torch.Tensor) -> torch.Tensor:
        return functional.relu(self.bn1(self.conv1(x)))

    def second_block(self, x: torch.Tensor) -> torch.Tensor:
        return functional.relu(self.bn2(self.conv2(x)))

    def head(self, x: torch.Tensor) -> torch.Tensor:
        x = functional.dropout(functional.max_pool2d(x, 2), 0.25, self.training)
        x = functional.relu(self.fc1(torch.flatten(x, 1)))
        x = functional.dropout(x, 0.5, self.training)
        return functional.log_softmax(self.fc2(x), dim=1)


def read_idx(path: str | Path) -> torch.Tensor:
    """The bytes of an IDX file, plain or gzip, in its own shape."""
    data = Path(path).read_bytes()
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path}: the gzip data is damaged ({error}). Download it again.") from error
    if len(data) < 4 or not data.startswith(b"\0\0\x08") or len(data) < 4 + 4 * data[3]:
        raise ValueError(f"{path}: expected an IDX file of unsigned bytes, such as train-images-idx3-ubyte.gz.")
    shape = struct.unpack_from(f">{data[3]}I", data, 4)
    header = 4 + 4 * len(shape)
    if len(data) - header != math.prod(shape):
        raise ValueError(f"{path}: expected {math.prod(shape)} values, found {len(data) - header}. Download it again.")
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)[header:].reshape(shape)


def normalize(images: torch.Tensor) -> torch.Tensor:
    """From bytes of shape [N, 28, 28] to the net's input, [N, 1, 28, 28]."""
    return (images.unsqueeze(1) / 255 - 0.1307) / 0.3081


def read_examples(images_path: Path, labels_path: Path) -> tuple[torch.Tensor, torch.Tensor]:
    images, labels = read_idx(images_path), read_idx(labels_path)
    if images.shape[1:] != (SIDE, SIDE) or len(images) == 0:
        raise ValueError(f"{images_path}: expected images of shape [N, {SIDE}, {SIDE}], found {list(images.shape)}.")
    if labels.shape != images.shape[:1]:
        raise ValueError(f"{labels_path}: expected {len(images)} labels, found shape {list(labels.shape)}.")
    if labels.max() >= DIGITS:
        raise ValueError(f"{labels_path}: expected labels from 0 to {DIGITS - 1}, found {labels.max().item()}.")
    return images, labels.long()


def train(images: torch.Tensor, labels: torch.Tensor, epochs: int) -> Net:
    net = Net()
    optimizer = torch.optim.Adam(net.parameters(), lr=1e-3)
    for epoch in range(1, epochs + 1):
        right = 0
        for batch in torch.randperm(len(images)).split(BATCH):
            output = net(normalize(images[batch]))
            optimizer.zero_grad()
            functional.nll_loss(output, labels[batch]).backward()
            optimizer.step()
            right += (output.argmax(dim=1) == labels[batch]).sum().item()
        print(f"epoch {epoch}: {right} of {len(images)} right while training", flush=True)
    return net


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected at least 1, found {text}")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, metavar="IMAGES", help="an IDX file of images, plain or gzip")
    parser.add_argument("labels", type=Path, metavar="LABELS", help="an IDX file of their labels")
    parser.add_argument("output", type=Path, metavar="OUTPUT", help="the .safetensors file to write")
    parser.add_argument("--epochs", type=positive, default=1, help="passes over the images (default: 1)")
    parser.add_argument("--limit", type=positive, metavar="N", help="train on the first N images only")
    parser.add_argument("--seed", type=int, default=0, help="of the weights, the order and dropout (default: 0)")
    arguments = parser.parse_args()

    torch.manual_seed(arguments.seed)
    unfinished = Path(f"{arguments.output}.tmp")
    try:
        images, labels = read_examples(arguments.images, arguments.labels)
        with unfinished.open("wb") as file:  # Before training, so that a mistyped folder wastes no time.
            net = train(images[: arguments.limit], labels[: arguments.limit], arguments.epochs)
            file.write(save(net.state_dict()))
        unfinished.replace(arguments.output)
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    finally:
        unfinished.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
