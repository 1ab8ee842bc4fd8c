from ..backends.conftest import backend

__all__ = ["backend"]
