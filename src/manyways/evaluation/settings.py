from pydantic import Field

from manyways.translation.settings import TranslateSettings


class EvaluateSettings(TranslateSettings):
    importance_samples: int = Field(20, ge=1, le=10_000)  # for a latent model's perplexity
