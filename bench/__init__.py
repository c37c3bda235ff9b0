"""The product beside its rivals. README.md explains how to use it."""
