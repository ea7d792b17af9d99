from tests.divergence.conftest import fitted, shared_encoders  # noqa: F401
