"""The default forecaster, which learns the scene as it watches. docs/forecaster.md explains it.

`scene.observe` and `network.forecast` are its two pure steps, and `Stream` feeds them.
"""
