"""Objectives that train a model on its own words (Xu, Niu and Carpuat 2019).

Shapes are those of `models.protocol`, with J for the steps of a pass over the model's own words.
"""
