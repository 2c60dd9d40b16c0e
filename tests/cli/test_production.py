"""update, compact and --no-rows."""

from pathlib import Path


def test_update_then_compact_then_predict(gpudpc, table, columns):
    header, *lines = Path("points.csv").read_text().splitlines(keepends=True)
    Path("old.csv").write_text("".join([header, *lines[:80]]))
    Path("new.csv").write_text("".join([header, *lines[80:]]))
    gpudpc("cluster old.csv -o model --no-report")
    before = columns("model/labels.csv")["label"]
    assert "2 kept, 1 new" in gpudpc("update model new.csv -o model --force")
    after = columns("model/labels.csv")
    assert (after["id"], after["label"]) == (table.ids, before + ["2"] * 40)
    assert after["input_label"] == table.labels
    assert columns("model/changes.csv")["change"] == ["kept", "kept", "new"]

    whole = Path("model/model.npz").read_bytes()
    Path("bad.csv").write_text("id,a\nx,1\ny,2\n")
    gpudpc("update model bad.csv -o model --force", status=2)
    gpudpc("compact model -o model --force", status=2)
    assert Path("model/model.npz").read_bytes() == whole

    gpudpc("compact model -o small")
    assert b"doc-" not in Path("small/model.npz").read_bytes()
    gpudpc("predict small points.csv -o predicted")
    assert columns("predicted/labels.csv")["label"] == after["label"]
    assert min(map(float, columns("predicted/labels.csv")["outlier_score"])) > 0
    assert "compact model" in gpudpc("recut small -k 2 -o other", status=2)


def test_update_reads_weights(gpudpc, table):
    gpudpc("cluster points.csv -o model --no-report")
    Path("new.csv").write_text("id,a,b,times\nx,0.5,0.25,1\ny,-500,-500,90\n")
    printed = gpudpc("update model new.csv -o later --no-report --weight-column times")
    assert "3 kept, 1 new" in printed


def test_no_rows_holds_no_text(gpudpc, table):
    gpudpc("cluster points.csv -o with --no-report")
    gpudpc("cluster points.csv -o without --no-report --no-rows")
    assert b"note 7" in Path("with/model.npz").read_bytes()
    assert b"note 7" not in Path("without/model.npz").read_bytes()
