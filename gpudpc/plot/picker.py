"""Choosing clusters with the mouse, in a window or a notebook."""

import warnings
from typing import TYPE_CHECKING, Any

import matplotlib
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.backend_bases import MouseButton
from matplotlib.backends.registry import BackendFilter, backend_registry
from matplotlib.widgets import RectangleSelector

from gpudpc.errors import InputError
from gpudpc.plot.branches import tree_scene
from gpudpc.plot.canvas import draw
from gpudpc.plot.decision import decision_scene
from gpudpc.plot.fitted import Fitted
from gpudpc.plot.maps import layout_of
from gpudpc.plot.partition import map_scene
from gpudpc.plot.scene import ACCENT, INK, Axis, Scene, counted

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks

_LIVE_HALO_ROWS = 20_000  # above this, a classic halo for every drag would keep a person waiting


def pick(model: "DensityPeaks") -> "Picker":
    """Show the picker. Its `model` is always the latest choice; the one given is not changed.

    A script waits here until the window is closed. A notebook needs `%matplotlib widget`.
    """
    picker = Picker(model)
    if not takes_mouse():
        warnings.warn(
            f"Matplotlib's {matplotlib.get_backend()!r} backend takes no mouse input. In a "
            "notebook, `pip install ipympl` and run `%matplotlib widget`; with no screen, use "
            "`model.recut`.",
            stacklevel=2,
        )
    elif not matplotlib.is_interactive():
        pyplot.show()
    return picker


def takes_mouse() -> bool:
    """Whether Matplotlib can show a live figure here."""
    try:
        pyplot.switch_backend(matplotlib.get_backend())
    except ImportError:  # a window backend was asked for, and has no screen or no toolkit
        return False
    backend = matplotlib.get_backend().lower()
    still = backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)
    return backend not in still and "inline" not in backend


class Picker:
    """The decision graph (classic) or the tree (graph method) beside a map that follows it.

    `model` is the latest choice, and `choice` the arguments of the `recut` that gave it.
    """

    def __init__(self, model: "DensityPeaks") -> None:
        fit = Fitted(model)
        self.model = model
        self.choice: dict[str, Any] = {}
        self._layout = layout_of(fit)
        self._axes: tuple[Axis, Axis] | None = None
        self._leaves = 0
        self.figure = pyplot.figure(figsize=(11, 5.5), layout="constrained")
        self.chooser, self.map = self.figure.subplots(1, 2)
        self._message = self.figure.supxlabel("", fontsize="medium", wrap=True)
        self._show(fit)
        canvas = self.figure.canvas
        if canvas.manager is not None:
            canvas.manager.set_window_title("gpudpc pick")
        if fit.classic:
            self._say("Drag a box around the centres. Its lower left corner sets the thresholds.")
            self._selector = RectangleSelector(
                self.chooser,
                self._on_box,
                useblit=True,
                button=MouseButton.LEFT,
                minspanx=3,
                minspany=3,
                spancoords="pixels",
                props={"facecolor": ACCENT, "alpha": 0.15},
            )
        else:
            self._say("Drag the dashed cut up or down the tree.")
            self._moving_cut = self.chooser.axhline(1, color=ACCENT, visible=False)
            canvas.mpl_connect("button_press_event", self._on_press)
            canvas.mpl_connect("motion_notify_event", self._on_motion)
            canvas.mpl_connect("button_release_event", self._on_release)
        # Matplotlib holds methods weakly; a closure keeps the picker alive as long as its figure.
        canvas.mpl_connect("close_event", lambda _: self)

    def _on_box(self, press: Any, release: Any) -> None:
        left, bottom = float(min(press.xdata, release.xdata)), min(press.ydata, release.ydata)
        # Left of zero, the box takes in the rows whose rho is 0, which no threshold does.
        rho_min = {"rho_min": left} if left >= 0 else {}
        self._choose(**rho_min, delta_min=max(float(bottom), 0.0))

    def _on_press(self, event: Any) -> None:
        zooming = self.figure.canvas.widgetlock.locked()
        if event.inaxes is self.chooser and event.button == MouseButton.LEFT and not zooming:
            self._moving_cut.set_visible(True)
            self._on_motion(event)

    def _on_motion(self, event: Any) -> None:
        if self._moving_cut.get_visible():
            count = self._count_at(event)
            self._moving_cut.set_ydata([count, count])
            self._say(counted(count, "cluster"))

    def _on_release(self, event: Any) -> None:
        if self._moving_cut.get_visible():
            self._moving_cut.set_visible(False)
            self._choose(n_clusters=self._count_at(event))

    def _count_at(self, event: Any) -> int:
        """The count at the pointer's height, also where it has left the axes."""
        _, height = self.chooser.transData.inverted().transform((event.x, event.y))
        return round(min(max(float(height), 1), self._leaves))

    def _choose(self, **choice: Any) -> None:
        try:
            model = self.model.recut(**choice)
        except InputError as error:
            self._say(str(error), ACCENT)
            return
        self.model, self.choice = model, choice
        self._show(Fitted(model))
        arguments = ", ".join(f"{name}={value:.4g}" for name, value in choice.items())
        self._say(f"{counted(model.n_clusters_, 'cluster')} chosen ({arguments}).")

    def _show(self, fit: Fitted) -> None:
        if fit.classic:
            scene = decision_scene(fit, self._axes)
            self._axes = scene.x, scene.y
            _redraw(scene, self.chooser, keep_view=True)
        else:
            # The tree grows as the cut nears its foot, so that any count can be reached.
            scene = tree_scene(fit, self._leaves)
            shown, self._leaves = self._leaves, len(scene.dots[0].rows)
            _redraw(scene, self.chooser, keep_view=shown == self._leaves)
        put_off = fit.classic and len(fit.rho) > _LIVE_HALO_ROWS
        halo = None if put_off else fit.halo
        _redraw(map_scene(self._layout, fit.labels, halo, fit.centers), self.map, keep_view=False)
        if put_off:
            self.map.set_title(f"{self.map.get_title()}, halo not shown")

    def _say(self, text: str, color: str = INK) -> None:
        self._message.set(text=text, color=color)
        self.figure.canvas.draw_idle()


def _redraw(scene: Scene, ax: Axes, *, keep_view: bool) -> None:
    """Replace the last scene, leaving the mouse's own marks in place."""
    view = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()} if keep_view and ax.collections else {}
    for artist in [*ax.collections, *ax.texts]:
        artist.remove()
    draw(scene, ax).set(**view)
