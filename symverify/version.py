"""The version of symverify."""

__version__ = "0.1.0"
