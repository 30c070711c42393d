"""The settings from which `auto` starts, before any are fitted to a run.

Dropout, relative positions, Muon and joined pairs clearly pay in a run of many epochs. Weight decay and GELU seem to
help a little, which may be chance.

These ideas are left out, as they do no better in runs of about twenty epochs on Multi30k: dropping words, sampling the
pieces (BPE dropout), training in both directions, a running average of the weights, distilling from that average,
post-norm, wider layers and more label smoothing. R-Drop pays only in longer runs.

Length penalties of 1 and 1.2 are level, and a penalty of 1.5 or more lets some translations run on.
"""

from dragoman.config import BEAM_THRESHOLD, OPTIMIZERS, Layer, resolve

RELATIVE_POSITION_COMPANIONS: Layer = {"model.norm_kind": "rms", "model.biases": False, "model.start": "learned"}
"""The transformers library has these only together with relative positions, and the model must be exportable to it."""

RECIPE: Layer = {
    "model.d_model": 128,
    "model.d_ff": 256,
    "model.heads": 4,
    "model.encoder_layers": 4,
    "model.decoder_layers": 2,
    "model.dropout": 0.0,
    "model.activation": "gelu",
    "model.positions": "relative",
    "model.norm": "pre",
    **RELATIVE_POSITION_COMPANIONS,
    "vocabulary.size": 7000,
    "corpus.stand_ins": 0.8,
    "corpus.split_long": True,
    "training.batch_tokens": 1024,
    "training.optimizer": "muon",
    "training.label_smoothing": 0.05,
    "training.learning_rate": OPTIMIZERS["muon"].learning_rate,
    "training.weight_decay": 0.1,
    "training.embedding_decay": 0.1,
    "training.schedule": "linear",
    "decoding.length_penalty": 1.0,
    "decoding.length_ratio": 2.0,
    "decoding.length_margin": 20,
    "decoding.beam_threshold": BEAM_THRESHOLD,
}

PLAIN_TRAINING: Layer = {"training.norm_and_bias_rate": 1.0, "training.sampled_softmax": None}
"""These undo the settings of a short run, for a run that is to go on for longer or to be compared with other runs."""


def base_recipe(*layers: Layer) -> Layer:
    """Return the recipe before any fitting.

    If the user replaces its positions, `RELATIVE_POSITION_COMPANIONS` go too.
    """
    positions = resolve(RECIPE, *layers).model.positions
    if positions == RECIPE["model.positions"]:
        return dict(RECIPE)
    return {key: value for key, value in RECIPE.items() if key not in RELATIVE_POSITION_COMPANIONS}
