"""Templates, locales and size limits."""

from bellpull.rendering.scene import Scene
from bellpull.rendering.templates import Templates

__all__ = ["Scene", "Templates"]
