"""Positions as text and as pictures. Import it only to draw, as it loads Pillow."""

from yukon_env.render.image import FELT, FRAME, as_image, as_pixels, as_png
from yukon_env.render.text import as_text
