from manyways.training.objectives.registry import check_objective

__all__ = ["check_objective"]
