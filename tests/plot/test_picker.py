import gc

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.backend_bases import MouseButton, MouseEvent

from gpudpc import load, plot
from gpudpc.cli import main
from gpudpc.plot import picker as picker_module
from gpudpc.plot.picker import Picker


def drag(ax, start, end, button=MouseButton.LEFT):
    """Press, move and release through the canvas, between points in the axes' own units."""
    canvas = ax.figure.canvas
    canvas.draw()
    start, end = ax.transData.transform([start, end])
    for name, at in [("button_press", start), ("motion_notify", end), ("button_release", end)]:
        event = MouseEvent(f"{name}_event", canvas, *at, button=button)
        canvas.callbacks.process(event.name, event)


def box_from(ax, rho, delta):
    drag(ax, (rho, delta), (0.99 * ax.get_xlim()[1], 0.99 * ax.get_ylim()[1]))


def test_a_box_chooses_the_rows_in_it_and_the_map_follows(classic, layer):
    picker = Picker(classic)
    for rho, delta, count in [(3, 8, 4), (3, 2.5, 5)]:
        box_from(picker.chooser, rho, delta)
        boxed = np.flatnonzero((classic.rho_ > rho) & (classic.delta_ > delta))
        np.testing.assert_array_equal(picker.model.centers_, boxed)
        assert len(np.unique(layer(picker.map, "cores").get_facecolors(), axis=0)) == count
        assert len(layer(picker.map, "halo").get_offsets()) == picker.model.halo_.sum()
    assert classic.rho_min is None


def test_a_box_dragged_out_to_the_left_sets_no_bound_on_rho(classic):
    picker = Picker(classic)
    drag(picker.chooser, (10, 12), (-100, 8))
    np.testing.assert_array_equal(picker.model.centers_, np.flatnonzero(classic.delta_ > 8))


def test_an_empty_box_or_a_click_changes_nothing(classic):
    picker = Picker(classic)
    drag(picker.chooser, (5, 5), (5, 5))
    top = classic.delta_.max()
    drag(picker.chooser, (5, 1.01 * top), (10, 1.04 * top))
    assert picker.model is classic
    assert not picker.choice
    assert "delta" in picker.figure.get_supxlabel()


def test_dragging_the_cut_chooses_a_count(graph, layer):
    picker = Picker(graph)
    for start, end, count in [(5, 3, 3), (3, 8, 8), (8, 0.5, 1)]:
        drag(picker.chooser, (4, start), (4, end))
        assert picker.choice == {"n_clusters": count}
        np.testing.assert_array_equal(picker.model.labels_, graph.recut(count).labels_)
        assert layer(picker.chooser, "cut").get_segments()[0][0, 1] == count
        assert len(layer(picker.map, "centres").get_offsets()) == count


def test_only_the_left_button_on_the_chooser_chooses(model):
    picker = Picker(model)
    drag(picker.chooser, (4, 3), (9, 8), MouseButton.RIGHT)
    drag(picker.map, (0, 0), (3, 3))
    picker.figure.canvas.widgetlock(object())  # as the toolbar's zoom does
    drag(picker.chooser, (4, 3), (9, 8))
    assert picker.model is model


def test_a_large_classic_model_puts_off_its_halo(classic, layer, monkeypatch):
    monkeypatch.setattr(picker_module, "_LIVE_HALO_ROWS", 100)
    picker = Picker(classic)
    box_from(picker.chooser, 3, 2.5)
    assert len(layer(picker.map, "halo").get_offsets()) == 0
    assert "halo not shown" in picker.map.get_title()
    assert picker.model.halo_.any()


def test_a_backend_without_a_mouse_is_named(classic):
    with pytest.warns(UserWarning, match="'agg'.*%matplotlib widget"):
        assert plot.pick(classic).model is classic


def test_a_picker_that_nobody_holds_still_answers(graph):
    Picker(graph)
    gc.collect()
    chooser = pyplot.gcf().axes[0]
    drag(chooser, (4, 5), (4, 2))
    assert "2 clusters" in chooser.get_title()


@pytest.mark.filterwarnings("ignore:Passing unrecognized arguments:DeprecationWarning")  # ipympl
def test_the_notebook_widget_takes_the_browsers_mouse_messages(graph):
    pytest.importorskip("ipympl")
    matplotlib.use("module://ipympl.backend_nbagg")
    with pyplot.ion():
        picker = plot.pick(graph)
    canvas = picker.figure.canvas
    canvas.draw()
    for name, count in [("button_press", 5), ("motion_notify", 3), ("button_release", 3)]:
        x, y = picker.chooser.transData.transform((4, count))
        at = {"x": x, "y": picker.figure.bbox.height - y}
        canvas.handle_event({"type": name, "button": 0, "buttons": 1, "modifiers": [], **at})
    assert picker.model.n_clusters_ == 3


@pytest.fixture
def saved(classic, tmp_path):
    classic.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.fixture
def at_the_window(monkeypatch):
    """Sets what the person does before closing the window."""
    monkeypatch.setattr(picker_module, "takes_mouse", lambda: True)
    return lambda act: monkeypatch.setattr(pyplot, "show", lambda **_: act(pyplot.gcf().axes[0]))


def test_the_command_keeps_the_choice_and_the_model_it_started_from(saved, at_the_window, capsys):
    at_the_window(lambda ax: box_from(ax, 3, 8))
    before = saved.read_bytes()
    assert main(["pick", str(saved), "--no-report"]) == 0
    assert load(saved.parent / "picked" / "model.npz").n_clusters_ == 4
    assert (saved.parent / "picked" / "labels.csv").exists()
    assert saved.read_bytes() == before

    at_the_window(lambda ax: pytest.fail("the choice could not have been kept"))
    assert main(["pick", str(saved)]) == 2
    assert "--force" in capsys.readouterr().err


def test_the_command_writes_nothing_without_a_choice(saved, at_the_window):
    at_the_window(lambda ax: None)
    assert main(["pick", str(saved)]) == 0
    assert list(saved.parent.iterdir()) == [saved]


def test_the_command_says_what_to_do_with_no_screen(saved, capsys):
    assert main(["pick", str(saved)]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert "screen" in message and "gpudpc recut" in message
    assert list(saved.parent.iterdir()) == [saved]
