"""Link a phrase to a concept: by its name, by its spelling, or by its meaning."""

from sidewatch.models.linking.linker import Linker, Request
from sidewatch.models.linking.phrases import load

__all__ = ["Linker", "Request", "load"]
