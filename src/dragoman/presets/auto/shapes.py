"""The sizes of model among which `auto` chooses."""

from typing import NamedTuple

from dragoman.config import MAX_WIDTH, Layer


class Shape(NamedTuple):
    """An architecture: a model's widths and depths.

    Architectures compare by their fields in this order, so the wider is the greater.
    """

    d_model: int
    d_ff: int
    encoder_layers: int
    decoder_layers: int
    gated: bool = False

    @property
    def weight_count(self) -> int:
        """Count the weights of the layers' matrices."""
        attention = 4 * self.d_model**2
        feed_forward_matrices = 3 if self.gated else 2
        feed_forward = feed_forward_matrices * self.d_model * self.d_ff
        return self.encoder_layers * (attention + feed_forward) + self.decoder_layers * (2 * attention + feed_forward)

    def with_overrides(self, overrides: Layer) -> "Shape":
        """Return this shape with the sizes that the user has set. Unless set, d_ff keeps its ratio to d_model."""
        d_model = overrides.get("model.d_model", self.d_model)
        proportional_d_ff = min(MAX_WIDTH, d_model * self.d_ff // self.d_model)
        return Shape(
            d_model=d_model,
            d_ff=overrides.get("model.d_ff", proportional_d_ff),
            encoder_layers=overrides.get("model.encoder_layers", self.encoder_layers),
            decoder_layers=overrides.get("model.decoder_layers", self.decoder_layers),
            gated=overrides.get("model.gated", self.gated),
        )

    def layer(self) -> Layer:
        """Return this shape as settings."""
        return {f"model.{name}": value for name, value in self._asdict().items()}


CPU_SHAPES = (
    Shape(d_model=96, d_ff=192, encoder_layers=2, decoder_layers=2),
    Shape(d_model=96, d_ff=192, encoder_layers=4, decoder_layers=2),
    Shape(d_model=96, d_ff=192, encoder_layers=4, decoder_layers=3),
    Shape(d_model=128, d_ff=256, encoder_layers=4, decoder_layers=2),
    Shape(d_model=128, d_ff=256, encoder_layers=5, decoder_layers=3),
    Shape(d_model=192, d_ff=384, encoder_layers=5, decoder_layers=3),
    Shape(d_model=256, d_ff=512, encoder_layers=6, decoder_layers=3),
    Shape(d_model=384, d_ff=768, encoder_layers=6, decoder_layers=4),
    Shape(d_model=512, d_ff=2048, encoder_layers=6, decoder_layers=6),
)

GPU_SHAPES = (
    Shape(d_model=96, d_ff=192, encoder_layers=2, decoder_layers=2, gated=True),
    Shape(d_model=96, d_ff=192, encoder_layers=4, decoder_layers=2, gated=True),
    Shape(d_model=128, d_ff=256, encoder_layers=4, decoder_layers=2, gated=True),
    Shape(d_model=128, d_ff=256, encoder_layers=5, decoder_layers=3, gated=True),
    Shape(d_model=192, d_ff=384, encoder_layers=5, decoder_layers=3, gated=True),
    Shape(d_model=256, d_ff=512, encoder_layers=5, decoder_layers=3, gated=True),
    Shape(d_model=384, d_ff=1024, encoder_layers=6, decoder_layers=3, gated=True),
    Shape(d_model=512, d_ff=1536, encoder_layers=6, decoder_layers=3, gated=True),
    Shape(d_model=768, d_ff=2048, encoder_layers=8, decoder_layers=3, gated=True),
    Shape(d_model=1024, d_ff=2816, encoder_layers=12, decoder_layers=4, gated=True),
)
