"""Boards as text, pictures and GIFs."""
