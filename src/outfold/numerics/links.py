"""Between probabilities and log odds."""

import numpy as np

TINY = 1e-7  # the least probability that a logarithm is taken of


def sigmoid(margin: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-margin.clip(-40, 40)))


def logit(probability: np.ndarray) -> np.ndarray:
    inside = probability.astype(np.float64).clip(TINY, 1 - TINY)
    return np.log(inside / (1 - inside))


def softmax(margin: np.ndarray) -> np.ndarray:
    raised = np.exp(margin - margin.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)


def log_odds(score: np.ndarray) -> np.ndarray:
    """Of (rows, outputs) probabilities: one output for two classes, else one for each class."""
    return logit(score) if score.shape[1] == 1 else np.log(np.maximum(score, TINY))


def probability_of(margin: np.ndarray) -> np.ndarray:
    return sigmoid(margin) if margin.shape[1] == 1 else softmax(margin)
