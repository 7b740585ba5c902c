"""PyTorch's losses in elementary ops, since OpenVINO converts none of them. All are means with no class weights."""

from typing import Any

from torch import Tensor
from torch.nn import functional


def nll_loss(log_probabilities: Tensor, labels: Tensor, ignore_index: int = -100, **_: object) -> Tensor:
    is_counted = labels != ignore_index
    picked = log_probabilities.gather(1, labels.masked_fill(~is_counted, 0)[:, None])[:, 0]
    return -picked.masked_fill(~is_counted, 0).sum() / is_counted.to(picked.dtype).sum()


def cross_entropy(logits: Tensor, labels: Tensor, ignore_index: int = -100, **_: object) -> Tensor:
    return nll_loss(logits.log_softmax(1), labels, ignore_index)


def mse_loss(found: Tensor, expected: Tensor, **_: object) -> Tensor:
    return (found - expected).pow(2).mean()


def binary_cross_entropy_with_logits(logits: Tensor, labels: Tensor, *_: object, **__: object) -> Tensor:
    return (functional.softplus(logits) - logits * labels).mean()


PLAIN_LOSSES: dict[str, Any] = {
    loss.__name__: loss for loss in (nll_loss, cross_entropy, mse_loss, binary_cross_entropy_with_logits)
}
