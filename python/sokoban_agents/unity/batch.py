"""Moved to `editor`."""

import subprocess

__all__ = ["subprocess"]
