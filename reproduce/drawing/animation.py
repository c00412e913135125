"""Flows in the plane as small GIFs, which browsers and code hosts both play."""

import io
from typing import Any

import numpy as np
from PIL import Image

from kkl.reproduce.drawing.snapshots import Scene, status_line

_DPI = 130
_MOST_FRAMES = 40
_COLOURS = 64
# Milliseconds. The first and last frames stay longer, to be looked at.
_FIRST, _BETWEEN, _LAST = 700, 140, 2000


def animate(scene: Scene) -> bytes:
    """All trajectories side by side, on one clock that counts steps."""
    figure, entries = scene.grid()
    figure.set_dpi(_DPI)
    canvas: Any = figure.canvas  # Agg's, whose methods have no annotations.
    # Axes and targets are drawn once, and each frame adds only what moves.
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    lines = [status_line(axes) for axes, _, _ in entries]
    steps = max((trajectory.steps for trajectory in scene.trajectories), key=lambda own: own[-1])
    frames = []
    for step in steps[np.unique(np.linspace(0, len(steps) - 1, _MOST_FRAMES).round().astype(int))]:
        canvas.restore_region(background)
        for (axes, dots, trajectory), line in zip(entries, lines, strict=True):
            line.set_text(scene.show(dots, trajectory, trajectory.frame_at(step))[0])
            axes.draw_artist(dots)
            axes.draw_artist(line)
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    return _encode(frames)


def _encode(frames: list[Image.Image]) -> bytes:
    # With one palette and no dithering, a frame stores only the pixels that changed.
    ends = Image.fromarray(np.concatenate([frames[0], frames[-1]]))
    palette = ends.quantize(_COLOURS, Image.Quantize.MEDIANCUT)
    # Pillow matches colours to six bits, and would choose a near-white over white itself.
    palette.putpalette([255 if level >= 250 else level for level in palette.getpalette() or []])
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [_FIRST, *[_BETWEEN] * (len(rest) - 1), _LAST] if rest else _LAST
    gif = io.BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return gif.getvalue()
