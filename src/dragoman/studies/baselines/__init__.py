"""Small models of the kinds that the paper set out to beat.

Each is sized from a Transformer's settings to have about as many weights. Each gets the aids that the Transformer has:
tied embeddings, residual connections and layer norm. What differs is how one position learns of the others.
"""

from dragoman.model.encoder_decoder import EncoderDecoder
from dragoman.model.transformer import Transformer
from dragoman.studies.baselines.convolutional import GatedConvolutions
from dragoman.studies.baselines.recurrent import AttentiveLstm, FixedVectorLstm

ARCHITECTURES: dict[str, type[EncoderDecoder]] = {
    "transformer": Transformer,
    "lstm": FixedVectorLstm,
    "lstm-attention": AttentiveLstm,
    "convolutional": GatedConvolutions,
}
