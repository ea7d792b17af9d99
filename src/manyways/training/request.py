from manyways.training.settings import TrainRequest

__all__ = ["TrainRequest"]
