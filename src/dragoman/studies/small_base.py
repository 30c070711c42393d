"""The model that a study starts from: the paper's layers and proportions, in a size that its budget can train.

`auto` adds the optimiser, the batch and the search. Its own layers are T5's, and would test other claims than the
paper's.
"""

import math

from dragoman.config import Layer
from dragoman.presets.auto import PLAIN_TRAINING, Shape
from dragoman.presets.workload import Workload

PAPERS_LAYERS: Layer = {"model.positions": "sinusoidal", "model.activation": "relu"}
WEIGHTS_FACTOR, WEIGHTS_FOR_A_TOKEN, PIECES_FACTOR = 950, 4, 8.4  # As tuned for these layers, with no joined pairs.
DROPOUT_UP_TO_EPOCHS = ((5, 0.0), (15, 0.1), (40, 0.2), (math.inf, 0.3))


def papers_shape(d_model: int, encoder_layers: int, decoder_layers: int) -> Shape:
    return Shape(d_model, 4 * d_model, encoder_layers, decoder_layers)


SHAPES = [
    papers_shape(*sizes) for sizes in ((96, 2, 2), (128, 3, 2), (192, 4, 2), (256, 5, 3), (384, 6, 3), (512, 6, 6))
]


def trainable_weights(tokens: float) -> float:
    """Return how many weights the layers should have, for a run that sees so many tokens."""
    return WEIGHTS_FACTOR * math.sqrt(tokens)


def fit(workload: Workload, tokens: float, given: Layer) -> Layer:
    """Return the base for runs that each see so many tokens of `workload`. The settings that are `given` stay."""
    most = min(trainable_weights(tokens), WEIGHTS_FOR_A_TOKEN * workload.tokens)
    shape = max((shape for shape in SHAPES if shape.weights <= most), default=SHAPES[0])
    return {
        **PAPERS_LAYERS,
        **shape.under(given).layer(),
        "model.dropout": next(rate for epochs, rate in DROPOUT_UP_TO_EPOCHS if workload.epochs(tokens) <= epochs),
        "vocabulary.size": workload.vocabulary_of(PIECES_FACTOR * math.sqrt(workload.tokens)),
        "training.weight_decay": 0.05,
        "training.embedding_decay": 0.0,
        "training.initialization": "random",
        **PLAIN_TRAINING,
        **given,
    }
