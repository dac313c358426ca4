"""The default encoder: one competitive layer, whose code counts each neuron's points.

docs/codes.md explains it.
"""
