"""The model that a study starts from: the paper's layers and proportions, in a size that its budget can train.

`auto` adds the optimiser, the batch and the search. Its own layers are T5's, and would test other claims than the
paper's.
"""

import math

from dragoman.config import Layer
from dragoman.presets.auto import PLAIN_TRAINING, Shape
from dragoman.presets.workload import Workload

PAPERS_LAYERS: Layer = {"model.positions": "sinusoidal", "model.activation": "relu"}

# These are tuned for the paper's layers, with no joined pairs.
WEIGHTS_FACTOR = 950  # The layers get this many weights, times the square root of the tokens that a run sees.
MAX_WEIGHTS_PER_TOKEN = 4  # For each token of the corpus.
PIECES_FACTOR = 8.4  # The vocabulary gets this many pieces, times the square root of the corpus's tokens.
DROPOUT_UP_TO_EPOCHS = {5: 0.0, 15: 0.1, 40: 0.2}
MAX_DROPOUT = 0.3


def papers_shape(d_model: int, encoder_layers: int, decoder_layers: int) -> Shape:
    return Shape(d_model=d_model, d_ff=4 * d_model, encoder_layers=encoder_layers, decoder_layers=decoder_layers)


SHAPES = [
    papers_shape(96, 2, 2),
    papers_shape(128, 3, 2),
    papers_shape(192, 4, 2),
    papers_shape(256, 5, 3),
    papers_shape(384, 6, 3),
    papers_shape(512, 6, 6),
]


def trainable_weights(tokens: float) -> float:
    """Return how many weights the layers should have, for a run that sees this many tokens."""
    return WEIGHTS_FACTOR * math.sqrt(tokens)


def fit_small_base(workload: Workload, tokens: float, fixed: Layer) -> Layer:
    """Return the base for runs that each see this many tokens of `workload`. The `fixed` settings stay as they are."""
    most_weights = min(trainable_weights(tokens), MAX_WEIGHTS_PER_TOKEN * workload.tokens)
    shape = max((shape for shape in SHAPES if shape.weight_count <= most_weights), default=SHAPES[0])
    return {
        **PAPERS_LAYERS,
        **shape.with_overrides(fixed).layer(),
        "model.dropout": _dropout_for(workload.epochs(tokens)),
        "vocabulary.size": workload.round_vocabulary_size(PIECES_FACTOR * math.sqrt(workload.tokens)),
        "training.weight_decay": 0.05,
        "training.embedding_decay": 0.0,
        "training.initialization": "random",
        **PLAIN_TRAINING,
        **fixed,
    }


def _dropout_for(epochs: float) -> float:
    for most_epochs, dropout in DROPOUT_UP_TO_EPOCHS.items():
        if epochs <= most_epochs:
            return dropout
    return MAX_DROPOUT
